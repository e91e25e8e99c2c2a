fs_sources += files(
  'chart.c',
  'eff.c',
  'energy.c',
  'export.c',
  'group_advice.c',
  'recent.c',
  'report.c',
  'usage.c',
  'usage_json.c',
  'view.c',
  'warnings.c',
)

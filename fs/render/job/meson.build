fs_sources += files(
  'advice.c',
  'billing.c',
  'columns.c',
  'describe.c',
  'eff.c',
  'energy.c',
  'info.c',
  'runs.c',
)

cache_sources += files(
  'facts.c',
  'ranking.c',
  'sreport.c',
  'tables.c',
  'timeline.c',
  'totals.c',
  'usage.c',
)

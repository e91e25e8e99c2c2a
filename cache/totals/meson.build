cache_sources += files(
  'counter.c',
  'facts.c',
  'ranking.c',
  'sreport.c',
  'subtotal.c',
  'subtotals.c',
  'tables.c',
  'tally.c',
  'timeline.c',
  'totals.c',
  'usage.c',
)

cache_sources += files('cache.c')

subdir('store')
subdir('query')
subdir('totals')
subdir('samples')
subdir('sync')

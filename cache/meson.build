cache_sources += files()

subdir('store')
subdir('query')
subdir('totals')
subdir('samples')
subdir('sync')

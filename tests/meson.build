cmocka = dependency('cmocka', required: false, disabler: true)

subdir('bench')
subdir('cache')
subdir('history')
subdir('unit')

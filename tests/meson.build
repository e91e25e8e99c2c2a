cmocka = dependency('cmocka', required: false, disabler: true)

subdir('bench')
subdir('history')
subdir('unit')

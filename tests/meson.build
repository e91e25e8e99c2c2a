cmocka = dependency('cmocka', required: false, disabler: true)

subdir('history')
subdir('unit')

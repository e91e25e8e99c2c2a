cmocka = dependency('cmocka', required: false, disabler: true)

subdir('bench')
subdir('cache')
subdir('fuzz')
subdir('history')
subdir('clock')
subdir('node')
subdir('unit')

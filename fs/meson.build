fs_sources += files()

subdir('render')
subdir('cli')

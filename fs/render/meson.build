fs_sources += files('render.c')

subdir('job')
subdir('view')
subdir('site')
subdir('node')

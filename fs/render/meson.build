fs_sources += files('format.c', 'json.c', 'links.c', 'render.c', 'table.c', 'text.c')

subdir('job')
subdir('view')
subdir('site')
subdir('node')

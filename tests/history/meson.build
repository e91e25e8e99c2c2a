executable('generate-history', 'generate.c', 'kinds.c', 'rows.c', dependencies: [glib, math],
           include_directories: '../..')

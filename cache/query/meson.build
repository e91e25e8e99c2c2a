cache_sources += files('summary.c')

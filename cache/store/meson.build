cache_sources += files()

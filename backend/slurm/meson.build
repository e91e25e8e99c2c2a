fetch_sources += files()

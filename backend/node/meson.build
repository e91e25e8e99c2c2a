node_sources += files()

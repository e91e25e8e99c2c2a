backend_sources += files('reader.c', 'sample.c', 'spool.c', 'writer.c')

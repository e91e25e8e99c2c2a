cache_sources += files(
  'db.c',
  'folder.c',
  'ingest.c',
  'jobs.c',
  'labels.c',
  'names.c',
  'pages.c',
  'shelves.c',
  'store.c',
  'table.c',
  'txn.c',
  'verify.c',
)

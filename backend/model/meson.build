backend_sources += files(
  'arena.c',
  'codec.c',
  'error.c',
  'frame.c',
  'job.c',
  'measured.c',
  'tres.c',
)

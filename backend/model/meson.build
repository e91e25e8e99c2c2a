backend_sources += files(
  'arena.c',
  'codec.c',
  'error.c',
  'frame.c',
  'job.c',
  'job_name.c',
  'measured.c',
  'nodeset.c',
  'tres.c',
)

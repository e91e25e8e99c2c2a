cli_sources += files(
  'arguments.c',
  'log.c',
  'main.c',
  'mount.c',
  'mountpoint.c',
  'sync.c',
)

fs_sources += files(
  'access.c',
  'attributes.c',
  'changes.c',
  'contents.c',
  'file.c',
  'fs.c',
  'lanes.c',
  'links.c',
  'list.c',
  'list_jobs.c',
  'lookup.c',
  'negotiate.c',
  'node.c',
  'notifier.c',
  'operations.c',
  'page.c',
  'places.c',
  'request.c',
  'tree.c',
  'waking.c',
  'workers.c',
)

subdir('render')
subdir('cli')

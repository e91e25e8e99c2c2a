# Puts the wrappers of glib.c in front of GLib, for every program that links it.
wrap = '-Wl'
foreach name : [
  'g_async_queue_pop',
  'g_async_queue_push',
  'g_async_queue_push_front',
  'g_async_queue_timeout_pop',
  'g_bytes_unref',
  'g_cond_wait',
  'g_cond_wait_until',
  'g_mutex_clear',
  'g_mutex_lock',
  'g_mutex_trylock',
  'g_mutex_unlock',
  'g_once_init_enter',
  'g_once_init_leave',
]
  wrap += ',--wrap=' + name
endforeach

glib = declare_dependency(
  link_with: static_library('tsan-glib', 'glib.c', dependencies: glib),
  link_args: wrap,
  dependencies: glib,
)

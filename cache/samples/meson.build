cache_sources += files(
  'digest.c',
  'follower.c',
  'intake.c',
  'pass.c',
  'settle.c',
  'stay.c',
  'timeline.c',
  'watts.c',
)

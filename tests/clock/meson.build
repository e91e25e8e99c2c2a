shared_module('step-clock', 'step-clock.c', name_prefix: '', override_options: ['b_sanitize=none'])

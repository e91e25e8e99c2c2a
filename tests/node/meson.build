shared_library('nvidia-ml', 'nvml.c', soversion: '1', gnu_symbol_visibility: 'default')
executable('listen', 'listen.c')

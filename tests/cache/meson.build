executable('alter-cache', 'alter.c', dependencies: layers['cache'])

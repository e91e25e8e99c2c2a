executable('bare-fetch', 'bare_fetch.c', dependencies: [glib, slurm])
executable('many-nodes', 'many_nodes.c', dependencies: layers['backend'])

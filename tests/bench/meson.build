executable('bare-fetch', 'bare_fetch.c', dependencies: [glib, slurm])

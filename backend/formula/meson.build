backend_sources += files('charge.c', 'efficiency.c', 'energy.c', 'slurm_energy.c', 'weights.c')

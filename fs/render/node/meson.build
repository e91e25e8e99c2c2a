fs_sources += files('cluster_energy.c', 'nodes.c', 'per_node.c', 'top.c')

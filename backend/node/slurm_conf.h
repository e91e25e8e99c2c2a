/* What the sampler needs of slurm.conf and gres.conf, so that it starts without slurmctld. */
#pragma once

#include "backend/model/arena.h"

#include <stdint.h>

/* How slurmd numbers the node's GPUs. */
enum gpu_order {
    GPUS_AS_LISTED, /* in gres.conf */
    GPUS_BY_DRIVER, /* AutoDetect=nvml, rsmi or oneapi */
    GPUS_BY_DEVICE  /* AutoDetect=nvidia: by the device's name */
};

struct slurm_conf {
    const char *cluster;
    const char *energy_plugins; /* AcctGatherEnergyType; "" if none */
    enum gpu_order gpu_order;
    const char **gpu_devices; /* "nvidia0" */
    uint32_t n_gpu_devices;
};

/* Where Slurm's own commands would look. NULL if there is none. */
const char *slurm_conf_find(void);

/* Reads `path`, and the gres.conf beside it if there is one. The texts live in `arena`. */
int slurm_conf_read(const char *path, const char *node, struct arena *arena,
                    struct slurm_conf *ret_conf, GError **error);

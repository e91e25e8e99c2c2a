/* The energy that Slurm recorded for a finished run's whole nodes, whoever else was on them. */
#pragma once

#include "backend/model/job.h"

struct slurm_energy {
    uint64_t recorded_j; /* figure: the job's own, else that of its steps */
    uint64_t nodes_j;    /* figure: the same, or from the steps where that is far off */
    double coverage;     /* of the run's node-time */
    bool impossible;     /* a figure was set aside */
};

struct slurm_energy run_slurm_energy(const struct run *run);

/* A figure: unknown without a reading, or if the reading is physically impossible. */
uint64_t step_energy_j(const struct step *step);

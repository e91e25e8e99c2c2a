/* A job's energy and CO2, by the best method that its records allow. */
#pragma once

#include "backend/formula/charge.h"

#define JOULES_PER_KWH 3.6e6

/* Best first. */
enum method {
    METHOD_MEASURED,
    METHOD_SLURM,
    METHOD_SLURM_SHARE,
    METHOD_MODEL,
    METHOD_NONE,
    METHOD_COUNT,
};

enum level {
    LEVEL_CPU,
    LEVEL_GPU,
    LEVEL_NODE,
    LEVEL_OVERALL,
    LEVEL_COUNT
};

const char *method_name(enum method method);
const char *level_name(enum level level);

/* Whether any carbon intensity is configured. */
bool site_has_carbon(const struct site *site);

struct energy {
    enum method method;
    uint64_t joules[LEVEL_COUNT];   /* figures */
    const char *error[LEVEL_COUNT]; /* static text: why it is unknown or doubtful, else "" */
    double co2_g;
    double coverage;
    uint64_t slurm_j; /* figure: Slurm's own, unscaled */
};

/* All the job's runs, clipped to the period: the joules of adjacent periods add up exactly. */
struct energy job_energy(const struct job *job, const struct site *site, struct period period,
                         int64_t as_of);

/*
 * Most runs have a method and joules that no configuration changes, spent evenly over their time.
 * A summary keeps these, so that totals need not read the job.
 */
struct flat_energy {
    enum method
        method;      /* METHOD_SLURM, METHOD_SLURM_SHARE, or METHOD_NONE where a model may help */
    uint64_t node_j; /* figure */
    bool has_gpus;
};

/* False for a run that is active or has samples. */
bool run_flat_energy(const struct run *run, struct flat_energy *ret_flat);

/*
 * What job_energy() gives for a job of that one run, but for `error`, `coverage` and `slurm_j`;
 * unless the method is METHOD_NONE and watts are configured.
 */
struct energy flat_energy_clip(struct flat_energy flat, struct tenure tenure,
                               const struct site *site, struct period period);

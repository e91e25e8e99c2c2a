/* Shares out each slice of time among its jobs, and adds the slices up into a sample. */
#pragma once

#include "backend/node/hardware.h"
#include "backend/node/tenant.h"

/* The time between two looks at the node, in which no job came or went. */
struct slice {
    int64_t to_wall_ms;
    uint64_t length_ms;
    struct draw draw;
    struct gpu_reading gpus[NODE_MAX_GPUS];
    struct look look;
    bool closes_sample;
};

struct tally {
    const struct hardware *hardware;
    struct power_model model;

    struct arena arena;
    struct sample sample;
    GArray *uses;       /* of struct job_use */
    GPtrArray *tenants; /* a reference for each use */
};

void tally_init(struct tally *tally, const struct hardware *hardware);
void tally_clear(struct tally *tally);

void tally_add(struct tally *tally, const struct slice *slice);

/* The sum of the slices so far. It lives until tally_restart(). */
struct sample *tally_sample(struct tally *tally);
void tally_restart(struct tally *tally);

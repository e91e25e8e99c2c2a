/*
 * Threads for work that would hold up a FUSE worker. Each kind of work has its own lane, so that a
 * silent slurmctld delays no totals and an export delays no listing. Within a lane users take
 * turns.
 */
#pragma once

#include <stdint.h>

enum lane {
    LANE_WORKER, /* no lane: done at once, by the worker that read the request */
    LANE_WAKING, /* waits for a resting sync, then goes on as a worker would; so it closes first */
    LANE_SCAN,   /* reads the summaries of a view */
    LANE_EXPORT, /* reads every job of a view; runs at a low priority */
    LANE_MISS,   /* waits for slurmdbd */
    LANE_LIVE,   /* waits for slurmctld */
    LANE_NAMES,  /* waits for the name service */
    LANE_COUNT,
};

enum {
    LANE_MAX_TASKS_PER_USER = 256
};

struct lanes;
typedef void lane_task(void *data);

struct lanes *lanes_new(void);
/* Runs what is queued, first. */
void lanes_free(struct lanes *lanes);

/* -EBUSY if that user has too much waiting in that lane. */
int lanes_push(struct lanes *lanes, enum lane lane, uint32_t uid, lane_task *run, void *data);

/*
 * Threads for requests that would block a FUSE worker.
 *
 * Each kind of work has its own queue, so a silent slurmctld delays no totals, and an export delays
 * no listing. Within a queue, users take turns, and none gets all of its threads.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum work_kind {
    WORK_INLINE, /* has no queue: the worker that read the request answers it */
    WORK_WAKEUP, /* waits for an idle sync; it feeds the other queues, so it is freed first */
    WORK_PAUSE,  /* waits a moment for evictions; it feeds those below too */
    WORK_SCAN,   /* reads the summaries of a view; at a low priority if its user has more queued */
    WORK_EXPORT, /* reads every job of a view, always at a low priority */
    WORK_JOB,    /* reads one job that has hundreds of steps or nodes, likewise */
    WORK_TABLE,  /* computes a table that was too long for WORK_SCAN, likewise */
    WORK_DBD,    /* waits for slurmdbd */
    WORK_CTLD,   /* waits for slurmctld */
    WORK_NSS,    /* waits for the name service */
    WORK_AHEAD,  /* renders jobs before a reader asks for them, at a low priority */
    WORK_KINDS,
};

enum {
    WORK_MAX_QUEUED_PER_USER = 256
};

typedef void work_function(void *data);

struct work_queue *work_queue_new(enum work_kind kind);
/* Runs what is still queued, and then ends the threads. */
void work_queue_free(struct work_queue *queue);

/* Returns -EBUSY if that user has too much queued. */
int work_queue_push(struct work_queue *queue, uint32_t uid, work_function *run, void *data);
/* Takes back the user's work on `data`. Returns false if it is not queued, or has begun. */
bool work_queue_withdraw(struct work_queue *queue, uint32_t uid, const void *data);
/* Makes the user's work on `data` the next of that user's, if it is queued. */
void work_queue_hurry(struct work_queue *queue, uint32_t uid, const void *data);

/* From slurmdbd's rows into the store. A finished run never gets there without its steps. */
#pragma once

#include "cache/sync/sync.h"

/* Enough of a run to find it in the store, and to ask for it. */
struct run_ref {
    const char *cluster; /* interned */
    uint32_t id;
    int64_t submit;
    struct job_selector selector;
};

struct run_ref run_ref_of(const struct run *run);

/* Stands for a run in a GHashTable of pointers. */
void *run_key(const char *cluster, uint32_t id, int64_t submit);

/* Stores runs that came with their steps. */
int ingest_runs(struct sync_lane *lane, const struct reply *reply, GError **error);

/*
 * Compares rows that came without steps with the store, and fetches in full those that differ.
 * Adds the key of every row to `seen`, unless that is NULL.
 */
int ingest_rows(struct sync_lane *lane, const struct reply *reply, GHashTable *seen,
                GError **error);

/* Fetches and stores the runs of an array of struct run_ref, which it reorders. `seen` as above. */
int ingest_again(struct sync_lane *lane, GArray *refs, GHashTable *seen, GError **error);

/* Whether a finished run has a step whose use has not reached slurmdbd. */
bool run_awaits_usage(const struct run *run);

/* A run that has just ended. Its last step, and its energy, may reach slurmdbd after its end. */
struct settling {
    struct run_ref ref;
    int64_t due_us;
    uint32_t looks;
};

enum {
    /* How long after its end a run is still looked at. */
    SETTLING_S = 10 * MINUTE_S
};

/*
 * Lets readers ask a sync thread for something and wait briefly for the answer. Callers with the
 * same key share one request. A request stays queued after its callers have given up.
 */
#pragma once

#include "cache/sync/sync_threads.h"

struct on_demand_rules {
    enum thread_id thread;
    size_t key_bytes;    /* keys are compared as bytes, so clear their padding */
    int64_t overdue_us;  /* nobody begins to wait once Slurm has kept the thread this long */
    bool gives_up_early; /* a wait also ends when the thread is overdue, or its last round failed */
    uint32_t max_pending;          /* requests without an answer */
    uint32_t max_keys;             /* with or without one; the oldest answer makes room */
    uint32_t max_pending_per_user; /* 0 for no limit */
    uint32_t burst;      /* this many of a user's new requests pass at once; 0 for no rate limit */
    int64_t interval_us; /* and then one per interval */
};

struct on_demand *on_demand_new(struct sync_threads *threads, struct on_demand_rules rules);
void on_demand_free(struct on_demand *requests);

/*
 * Returns the answer's result, and a copy of its frames in `reply` unless that is NULL. Returns
 * -EHOSTDOWN if a limit refuses the request, or if there is no answer by the deadline.
 */
int on_demand_ask_as(struct on_demand *requests, const void *key, uint32_t uid, int64_t deadline_us,
                     struct reply *reply);
/* The same for a few fixed keys, which no user can multiply. */
int on_demand_ask(struct on_demand *requests, const void *key, int64_t deadline_us,
                  struct reply *reply);

/* Copies the key of the oldest request that has no answer. False if there is none. */
bool on_demand_next(struct on_demand *requests, void *ret_key);

/* Answers those who wait for `key` or ask within `keep_us`. `reply` may be NULL. */
void on_demand_answer(struct on_demand *requests, const void *key, int result,
                      const struct reply *reply, int64_t keep_us);

/* Expires the answers whose keys match. */
void on_demand_expire(struct on_demand *requests,
                      bool (*matches)(const void *key, const void *data), const void *data);

/*
 * A thread of the sync, with a fetcher of its own, so that no kind of question waits behind
 * another. Each lane is a loop of lane_wait(), some work, and lane_done().
 */
#pragma once

#include "backend/slurm/fetcher.h"

enum lane_id {
    LANE_ENDINGS,
    LANE_QUEUE,
    LANE_HISTORY,
    LANE_LOOKUPS,
    LANE_ROLLUPS,
    LANE_CONTROLLER,
    LANE_HOST, /* asks nothing of Slurm */
    LANE_COUNT,
};

#define SECOND_US ((int64_t)G_USEC_PER_SEC)
#define UNTIL_WOKEN (DAY_S * SECOND_US)

struct sync_lane {
    struct cache *cache;
    enum lane_id id;
    GThread *thread;
    struct fetcher *fetcher;
    struct period asked_period;

    /* Under the cache's lock. Times are on the monotonic clock. */
    bool woken;
    char *error;       /* NULL if its last round went well */
    uint32_t failures; /* in a row */
    int64_t began_us;  /* its present round */
    int64_t good_us;   /* when its last good round began; 0 if there was none */
    int64_t asking_us; /* since when it has waited for an answer; 0 if it does not */
    uint64_t calls;
};

void lanes_start(struct cache *cache);
void lanes_join(struct cache *cache);
const char *lane_purpose(enum lane_id id);

/*
 * Waits that long, or until it is woken; less after a failure; and for as long as the cache is
 * idle. False once the cache stops.
 */
bool lane_wait(struct sync_lane *lane, int64_t rest_us);

/* Ends a round. `error` is NULL if it went well. */
void lane_done(struct sync_lane *lane, const GError *error);

/* Both under the cache's lock. */
void lane_wake(struct cache *cache, enum lane_id id);
bool lane_is_overdue(const struct sync_lane *lane, int64_t patience_us);

/*
 * As fetcher_send() and fetcher_receive(). A request marked `narrowed` is narrowed to the accounts
 * that this cache mirrors, if it does not mirror all. After -ERANGE the cache knows a shorter
 * `max_range_s`, and the round is tried again at once.
 */
int lane_send(struct sync_lane *lane, struct request request, GError **error);
int lane_receive(struct sync_lane *lane, struct reply *reply, GError **error);
int lane_ask(struct sync_lane *lane, struct request request, struct reply *reply, GError **error);

/* Lets `burst` things pass at once, and then one per `interval_us`. `*clock_us` begins as 0. */
bool ration_allows(int64_t *clock_us, int64_t interval_us, uint32_t burst);

/* The loops. */
typedef void lane_loop(struct sync_lane *lane);
lane_loop follow_endings, follow_queue, follow_history, serve_lookups, follow_rollups,
    follow_controller, follow_host;

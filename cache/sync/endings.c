/* The frequent, cheap poll: what has just ended. */
#include "cache/sync/ingest.h"

enum {
    INTERVAL_S = 2,
    /* How much of the past each poll looks at again. */
    OVERLAP_S = 30,
    /* A longer time without a poll, or a step of the clock, is left to the history lane. */
    MAX_GAP_S = 5 * MINUTE_S,
    SAVE_INTERVAL_S = MINUTE_S,
    MAX_SETTLING_AT_ONCE = 4 * MAX_SELECTORS,
};

/* The waits between looks at a run that awaits its usage. Any other gets one last look. */
static const uint32_t settling_waits_ms[] = {200,  400,  800,   1600,  2000,  2000,
                                             4000, 8000, 16000, 32000, 64000, 128000};
enum {
    LAST_LOOK_MS = 2000,
    LAST_LOOK = G_N_ELEMENTS(settling_waits_ms),
};

struct frontier {
    int64_t newest_end;
    int64_t moved_us;
};

/*
 * Where Slurm's records have got to, which lags our clock while slurmctld sends a backlog or the
 * clocks differ. Rows do not arrive in order, so the overlap applies here too, but only for a
 * while: an idle cluster is not asked for its last jobs for ever.
 */
static int64_t follow_frontier(struct frontier *frontier, int64_t newest_end)
{
    const int64_t now_us = g_get_monotonic_time();
    if (newest_end != frontier->newest_end)
        *frontier = (struct frontier){newest_end, now_us};
    const bool is_fresh = now_us - frontier->moved_us < OVERLAP_S * SECOND_US;
    return is_fresh ? MAX(newest_end - OVERLAP_S, 1) : newest_end + 1;
}

/* The end times to ask for. What lies between them and the last poll becomes a hole. */
static struct period plan_poll(struct cache *cache, struct frontier *frontier, int64_t now,
                               bool is_first)
{
    HOLD_LOCK(cache);
    const struct logbook *logbook = &cache->logbook;
    const int64_t reach_s = cache->max_range_s / 2;
    int64_t from = MIN(logbook->as_of, now) - OVERLAP_S;
    if (is_first || ABS(now - logbook->as_of) > MIN(MAX_GAP_S, reach_s - OVERLAP_S))
        from = now - OVERLAP_S;
    else if (logbook->holes->len == 0)
        from = MIN(from, follow_frontier(frontier, logbook->newest_end));
    return (struct period){MAX(from, now - reach_s), cache_horizon(cache, now)};
}

static void note_poll(struct cache *cache, struct period polled, int64_t now, bool is_first)
{
    HOLD_LOCK(cache);
    const int64_t last = cache->logbook.as_of;
    if (last == 0) {
        cache_add_hole(cache, (struct period){1, now + 1});
    } else if (is_first || polled.from > last || last > now + OVERLAP_S) {
        /* Runs that were settling when we stopped are among these. */
        const int64_t from = MIN(last, now) - SETTLING_S;
        cache_add_hole(cache, (struct period){from, MAX(last, now) + 1});
        cache->suspect_since = MIN(cache->suspect_since, MAX(from, now - DAY_S));
    }
    cache->logbook.as_of = now;
}

static int poll_endings(struct sync_lane *lane, struct frontier *frontier, bool is_first,
                        GError **error)
{
    const int64_t now = wall_now();
    const struct period period = plan_poll(lane->cache, frontier, now, is_first);
    const struct request request = {
        .kind = FETCH_ENDED, .from = period.from, .to = period.to, .narrowed = true};
    g_auto(Reply) reply = {0};
    const int r = lane_ask(lane, request, &reply, error) ?: ingest_rows(lane, &reply, NULL, error);
    if (r == 0)
        note_poll(lane->cache, period, now, is_first);
    return r;
}

static bool awaits_usage(struct txn *txn, const struct run_ref *ref)
{
    g_auto(Arena) arena = {0};
    struct job job;
    struct run *run = NULL;
    return store_get_run(txn, ref->cluster, ref->id, ref->submit, &arena, &job, &run) < 0 ||
           run_awaits_usage(run);
}

/* Gives a time to the runs that have none, forgets those that are done, and returns the next. */
static int64_t schedule_settling(struct cache *cache)
{
    g_autoptr(Txn) txn = NULL;
    if (store_read(cache->store, &txn) < 0)
        return G_MAXINT64;
    g_mutex_lock(&cache->lock);
    g_autoptr(GList) all = g_hash_table_get_values(cache->unsettled);
    g_mutex_unlock(&cache->lock);

    /* Only this lane changes or removes an entry. */
    int64_t next_us = G_MAXINT64;
    for (const GList *each = all; each; each = each->next) {
        struct settling *settling = each->data;
        const struct run_ref ref = settling->ref;
        if (settling->due_us == 0 && settling->looks > LAST_LOOK) {
            HOLD_LOCK(cache);
            g_hash_table_remove(cache->unsettled, run_key(ref.cluster, ref.id, ref.submit));
            continue;
        }
        if (settling->due_us == 0) {
            if (!awaits_usage(txn, &ref))
                settling->looks = LAST_LOOK;
            const uint32_t wait_ms =
                settling->looks < LAST_LOOK ? settling_waits_ms[settling->looks] : LAST_LOOK_MS;
            settling->due_us = g_get_monotonic_time() + (int64_t)wait_ms * 1000;
            settling->looks++;
        }
        next_us = MIN(next_us, settling->due_us);
    }
    return next_us;
}

static int settle(struct sync_lane *lane, GError **error)
{
    struct cache *cache = lane->cache;
    g_mutex_lock(&cache->lock);
    g_autoptr(GList) all = g_hash_table_get_values(cache->unsettled);
    g_mutex_unlock(&cache->lock);

    /* Those that are nearly due share the call. */
    const int64_t soon_us = g_get_monotonic_time() + SECOND_US / 10;
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_autoptr(GArray) refs = g_array_new(false, false, sizeof(struct run_ref));
    for (const GList *each = all; each && due->len < MAX_SETTLING_AT_ONCE; each = each->next) {
        struct settling *settling = each->data;
        if (settling->due_us != 0 && settling->due_us <= soon_us) {
            g_ptr_array_add(due, settling);
            g_array_append_val(refs, settling->ref);
        }
    }
    const int r = ingest_again(lane, refs, NULL, error);
    for (uint32_t i = 0; r == 0 && i < due->len; i++)
        ((struct settling *)due->pdata[i])->due_us = 0;
    return r;
}

void follow_endings(struct sync_lane *lane)
{
    bool is_first = true;
    struct frontier frontier = {0};
    int64_t poll_due_us = 0;
    int64_t save_due_us = 0;
    for (int64_t due_us = 0; lane_wait(lane, due_us - g_get_monotonic_time());) {
        g_autoptr(GError) error = NULL;
        const int64_t now_us = g_get_monotonic_time();
        int r = 0;
        if (now_us >= poll_due_us) {
            r = poll_endings(lane, &frontier, is_first, &error);
            is_first &= r < 0;
            const int64_t interval_us = MIN(INTERVAL_S * SECOND_US, cache_poll_us(lane->cache));
            poll_due_us = r < 0 ? 0 : g_get_monotonic_time() + interval_us;
        }
        r = r ?: settle(lane, &error);
        if (r == 0 && now_us >= save_due_us && state_save_logbook(lane->cache, &error) == 0)
            save_due_us = now_us + SAVE_INTERVAL_S * SECOND_US;
        lane_done(lane, error);
        const int64_t settling_due_us = schedule_settling(lane->cache);
        due_us = MIN(poll_due_us, settling_due_us);
    }
}

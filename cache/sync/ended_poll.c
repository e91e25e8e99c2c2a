#include "cache/sync/job_sync.h"

enum {
    INTERVAL_S = 2,
    /* How much of the past each poll asks for again. */
    OVERLAP_S = 30,
    /* A longer time without a poll, or a step of the clock, is left to the history thread. */
    MAX_GAP_S = 5 * MINUTE_S,
    SAVE_INTERVAL_S = MINUTE_S,
    MAX_RECHECKS_AT_ONCE = 4 * MAX_SELECTORS,
};

/* The waits between fetches of a run that lacks its usage. Then every run gets a last one. */
static const uint32_t recheck_waits_ms[] = {200,  400,   800,   1600,  2000,   2000, 4000,
                                            8000, 16000, 32000, 64000, 128000, 2000};
enum {
    LAST_RECHECK = G_N_ELEMENTS(recheck_waits_ms) - 1
};

struct ended_poll {
    const struct sync_parts *sync;
    bool has_polled;
    int64_t poll_due_us, save_due_us;
    int64_t newest_end, newest_end_moved_us;
    GHashTable *rechecks; /* struct recheck, by run key */
};

/*
 * Slurm's newest end time lags our clock while slurmctld sends a backlog or the clocks differ. Rows
 * do not arrive in order, so the overlap applies to that time too. It does so only while the time
 * moves, so that an idle cluster is not asked for its last jobs for ever.
 */
static int64_t from_newest_end(struct ended_poll *poll, int64_t newest_end)
{
    const int64_t now_us = g_get_monotonic_time();
    if (newest_end != poll->newest_end)
        poll->newest_end_moved_us = now_us;
    poll->newest_end = newest_end;
    const bool is_fresh = now_us - poll->newest_end_moved_us < OVERLAP_S * SECOND_US;
    return is_fresh ? MAX(newest_end - OVERLAP_S, 1) : newest_end + 1;
}

/* The end times to ask for. */
static struct period plan_poll(struct ended_poll *poll, struct checkpoint_state state, int64_t now)
{
    const int64_t max_range_s = threads_status(poll->sync->threads, NULL).max_range_s;
    const int64_t reach_s = max_range_s / 2;
    int64_t from = MIN(state.as_of, now) - OVERLAP_S;
    if (!poll->has_polled || ABS(now - state.as_of) > MIN(MAX_GAP_S, reach_s - OVERLAP_S))
        from = now - OVERLAP_S;
    else if (state.complete)
        from = MIN(from, from_newest_end(poll, state.newest_end));
    return (struct period){MAX(from, now - reach_s), query_end(now, max_range_s)};
}

static int poll_ended(struct ended_poll *poll, GError **error)
{
    const struct sync_parts *sync = poll->sync;
    const int64_t now = wall_now();
    const struct checkpoint_state state = checkpoint_get(sync->checkpoint);
    const struct period period = plan_poll(poll, state, now);
    const struct fetch_request request = {
        .kind = FETCH_ENDED, .from = period.from, .to = period.to, .narrowed = true};
    g_auto(Reply) reply = {0};
    const int r = threads_ask(sync->threads, THREAD_ENDED, request, &reply, error)
                      ?: import_rows(sync, THREAD_ENDED, &reply, NULL, error);
    if (r < 0)
        return r;

    /* The time between the last poll and this one's period becomes a gap. */
    const int64_t last = state.as_of;
    struct period gap = {0};
    if (last == 0) {
        gap = (struct period){1, now + 1};
    } else if (!poll->has_polled || period.from > last || last > now + OVERLAP_S) {
        /* It includes the runs that were being rechecked at that time. */
        gap = (struct period){MIN(last, now) - RECHECK_S, MAX(last, now) + 1};
        checkpoint_add_hints(sync->checkpoint,
                             (struct sweep_hints){.late_since = MAX(gap.from, now - DAY_S)});
    }
    checkpoint_note_poll(sync->checkpoint, now, gap);
    poll->has_polled = true;
    return 0;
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
static int64_t schedule_rechecks(struct ended_poll *poll)
{
    int64_t next_us = G_MAXINT64;
    g_autoptr(Txn) txn = NULL;
    if (store_read(poll->sync->store, &txn) < 0)
        return next_us;
    GHashTableIter each;
    g_hash_table_iter_init(&each, poll->rechecks);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct recheck *recheck = value;
        if (recheck->due_us == 0 && recheck->count > LAST_RECHECK) {
            g_hash_table_iter_remove(&each);
            continue;
        }
        if (recheck->due_us == 0) {
            if (!awaits_usage(txn, &recheck->ref))
                recheck->count = LAST_RECHECK;
            recheck->due_us =
                g_get_monotonic_time() + (int64_t)recheck_waits_ms[recheck->count++] * 1000;
        }
        next_us = MIN(next_us, recheck->due_us);
    }
    return next_us;
}

static int fetch_rechecks(struct ended_poll *poll, GError **error)
{
    g_autoptr(GList) all = g_hash_table_get_values(poll->rechecks);
    /* Those that are nearly due share the request. */
    const int64_t soon_us = g_get_monotonic_time() + SECOND_US / 10;
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_autoptr(GArray) refs = g_array_new(false, false, sizeof(struct run_ref));
    for (const GList *each = all; each && due->len < MAX_RECHECKS_AT_ONCE; each = each->next) {
        struct recheck *recheck = each->data;
        if (recheck->due_us != 0 && recheck->due_us <= soon_us) {
            g_ptr_array_add(due, recheck);
            g_array_append_val(refs, recheck->ref);
        }
    }
    const int r = import_by_id(poll->sync, THREAD_ENDED, refs, NULL, error);
    for (uint32_t i = 0; r == 0 && i < due->len; i++)
        ((struct recheck *)due->pdata[i])->due_us = 0;
    return r;
}

static int64_t ended_poll_round(void *part, GError **error)
{
    struct ended_poll *poll = part;
    const int64_t now_us = g_get_monotonic_time();
    int r = 0;
    if (now_us >= poll->poll_due_us) {
        r = poll_ended(poll, error);
        const int64_t poll_us = threads_status(poll->sync->threads, NULL).poll_us;
        const int64_t interval_us = MIN(INTERVAL_S * SECOND_US, poll_us);
        /* When thousands of jobs end at once, a poll is slow. slurmdbd then rests half as long. */
        poll->poll_due_us =
            r < 0 ? 0 : MAX(now_us + interval_us, g_get_monotonic_time() + interval_us / 2);
    }
    r = r ?: fetch_rechecks(poll, error);
    if (r == 0 && now_us >= poll->save_due_us &&
        checkpoint_save(poll->sync->checkpoint, error) == 0)
        poll->save_due_us = now_us + SAVE_INTERVAL_S * SECOND_US;
    importer_move_rechecks(poll->sync->importer, poll->rechecks);
    const int64_t recheck_due_us = schedule_rechecks(poll);
    return MIN(poll->poll_due_us, recheck_due_us) - g_get_monotonic_time();
}

static void ended_poll_free(void *poll)
{
    g_hash_table_unref(((struct ended_poll *)poll)->rechecks);
    g_free(poll);
}

void ended_poll_add(const struct sync_parts *sync)
{
    struct ended_poll *poll = g_new(struct ended_poll, 1);
    *poll = (struct ended_poll){sync, .rechecks = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    threads_add(sync->threads, THREAD_ENDED, ended_poll_round, poll, ended_poll_free);
}

/*
 * The backfill, which fetches the logbook's holes; and when there are none the sweep, which
 * compares what ended earlier with slurmdbd again, since slurmdbd cannot say what has changed.
 */
#include "cache/sync/ingest.h"
#include "cache/sync/slices.h"

enum {
    /* The sweep reads from mark to mark. */
    MIN_ROWS_PER_MARK = SLICE_ROWS * 2 / 3,
    MAX_ROWS_PER_MARK = SLICE_ROWS * 2,
    /* In each poll. */
    NEWEST_WINDOWS = 2,
    OLDER_WINDOWS = 1,
    OLDER_WINDOWS_AFTER_EDIT = 8,
    /* A row does not show that its steps have changed, but steps cost eight times as much. */
    SWEEPS_PER_WINDOW_WITH_STEPS = 8,
    /* Late rows are looked for until this many sweeps have found none. */
    QUIET_SWEEPS = 2,
};

struct backfill {
    struct slicer slicer;
    uint64_t holes_added; /* when the slicer began */
    uint32_t unmarked_rows;
};

/* Begins again at the newest hole, if one was added or the last is filled. False if none is left.
 */
static bool plan_slice(struct cache *cache, struct backfill *backfill, struct slice *ret_slice)
{
    HOLD_LOCK(cache);
    const struct period hole = logbook_newest_hole(&cache->logbook);
    if (backfill->holes_added != cache->holes_added || backfill->slicer.left.to != hole.to)
        backfill->slicer = slicer_begin(hole);
    backfill->holes_added = cache->holes_added;
    return slicer_next(&backfill->slicer, cache->max_range_s, ret_slice);
}

static int send_slice(struct sync_lane *lane, struct slice slice, GError **error)
{
    struct request request = slice_request(slice);
    request.narrowed = true;
    return lane_send(lane, request, error);
}

/* False if a hole was added meanwhile, which may lie under the slice. */
static bool note_slice(struct cache *cache, struct backfill *backfill, struct slice slice,
                       uint32_t n_rows)
{
    HOLD_LOCK(cache);
    backfill->unmarked_rows += slice.is_probe ? 0 : n_rows;
    if (backfill->unmarked_rows >= MIN_ROWS_PER_MARK) {
        logbook_add_mark(&cache->logbook, slice.period.from);
        backfill->unmarked_rows = 0;
    }
    if (backfill->holes_added != cache->holes_added)
        return false;
    logbook_fill(&cache->logbook, (struct period){backfill->slicer.left.to, slice.period.to});
    return true;
}

static int64_t max_range_s(struct cache *cache)
{
    HOLD_LOCK(cache);
    return cache->max_range_s;
}

/* slurmdbd works on the next slice while this one is stored. */
static int fill_hole(struct sync_lane *lane, struct backfill *backfill, struct slice slice,
                     GError **error)
{
    struct cache *cache = lane->cache;
    int r = send_slice(lane, slice, error);
    for (bool goes_on = true; r == 0 && goes_on;) {
        g_auto(Reply) reply = {0};
        r = lane_receive(lane, &reply, error);
        if (r == -E2BIG || r == -ETIMEDOUT || r == -EPIPE)
            slicer_shrink(&backfill->slicer, slice);
        if (r < 0)
            return r;

        const struct slice done = slice;
        const bool has_runs = !done.is_probe && reply.n_runs > 0;
        slicer_advance(&backfill->slicer, done, reply.n_runs, reply.newest_end);
        goes_on = slicer_next(&backfill->slicer, max_range_s(cache), &slice);
        r = goes_on ? send_slice(lane, slice, error) : 0;
        if (r == 0 && has_runs)
            r = ingest_runs(lane, &reply, error);
        const bool stands = r == 0 && note_slice(cache, backfill, done, reply.n_runs);
        if (stands && (has_runs || !goes_on))
            r = state_save_logbook(cache, error);
        if (r < 0)
            fetcher_rest(lane->fetcher);
        else if (!stands && goes_on)
            return lane_receive(lane, &reply, error);
    }
    return r;
}

struct sweep {
    int64_t swept_us;
    int64_t older_to;        /* where the round over the older windows stands; 0 at its start */
    uint32_t hurried_rounds; /* so that all is seen once after an edit */
    int64_t suspect_since;   /* TIME_MAX if nothing is */
    uint32_t quiet_sweeps;
    uint32_t n_sweeps;
    int64_t steps_to; /* like `older_to`, for the round with steps */
};

/* Empty below the oldest. */
static struct period window_below(struct cache *cache, int64_t to)
{
    HOLD_LOCK(cache);
    if (cache->max_range_s != TIME_MAX && to < (logbook_oldest(&cache->logbook).end ?: wall_now()))
        return (struct period){to, to};
    return (struct period){MAX(logbook_mark_before(&cache->logbook, to), to - cache->max_range_s),
                           to};
}

static int by_time(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Cuts a window that has grown too large after every so many rows. */
static void divide_window(struct cache *cache, const struct reply *reply)
{
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(int64_t));
    g_auto(Arena) arena = {0};
    struct run row;
    for (size_t at = 0; reply_next(reply, &at, FRAME_RECORD, &run_schema, &arena, &row);
         arena_reset(&arena))
        g_array_append_val(ends, row.end);
    g_array_sort(ends, by_time);
    HOLD_LOCK(cache);
    for (uint32_t i = SLICE_ROWS; i + MIN_ROWS_PER_MARK < ends->len; i += SLICE_ROWS)
        logbook_add_mark(&cache->logbook, g_array_index(ends, int64_t, i));
}

/* Compares the window below *to, and moves *to down; to 0 after the oldest. */
static int sweep_window(struct sync_lane *lane, int64_t *to, bool with_steps, GError **error)
{
    const struct period window = window_below(lane->cache, *to);
    if (period_length_s(window) == 0) {
        *to = 0;
        return 0;
    }
    const struct request request = {.kind = FETCH_ENDED,
                                    .from = window.from,
                                    .to = window.to,
                                    .with_steps = with_steps,
                                    .narrowed = true};
    g_auto(Reply) reply = {0};
    int r = lane_ask(lane, request, &reply, error);
    if (r == 0)
        r = with_steps ? ingest_runs(lane, &reply, error) : ingest_rows(lane, &reply, NULL, error);
    if (r < 0)
        return r;
    if (reply.n_runs > MAX_ROWS_PER_MARK)
        divide_window(lane->cache, &reply);
    *to = window.from > 1 ? window.from : 0;
    return 0;
}

/* Takes what the other lanes have to tell, and returns the top of the newest window. */
static int64_t begin_sweep(struct cache *cache, struct sweep *sweep)
{
    HOLD_LOCK(cache);
    if (cache->suspect_since != TIME_MAX)
        sweep->quiet_sweeps = 0;
    else if (++sweep->quiet_sweeps >= QUIET_SWEEPS)
        sweep->suspect_since = TIME_MAX;
    sweep->suspect_since = MIN(sweep->suspect_since, cache->suspect_since);
    cache->suspect_since = TIME_MAX;
    sweep->hurried_rounds =
        cache->jobs_edited ? (sweep->older_to != 0 ? 2 : 1) : sweep->hurried_rounds;
    cache->jobs_edited = false;
    return cache_horizon(cache, wall_now());
}

static int sweep_once(struct sync_lane *lane, struct sweep *sweep, GError **error)
{
    const int64_t top = begin_sweep(lane->cache, sweep);
    int64_t to = top;
    int r = 0;
    for (uint32_t n = 0; r == 0 && to != 0 && (n < NEWEST_WINDOWS || to > sweep->suspect_since);
         n++)
        r = sweep_window(lane, &to, false, error);
    if (r < 0)
        return r;

    if (sweep->older_to == 0 || sweep->older_to > to)
        sweep->older_to = to;
    const uint32_t n_older = sweep->hurried_rounds > 0 ? OLDER_WINDOWS_AFTER_EDIT : OLDER_WINDOWS;
    for (uint32_t n = 0; r == 0 && sweep->older_to != 0 && n < n_older; n++)
        r = sweep_window(lane, &sweep->older_to, false, error);
    if (sweep->older_to == 0 && sweep->hurried_rounds > 0)
        sweep->hurried_rounds--;

    if (r < 0 || ++sweep->n_sweeps % SWEEPS_PER_WINDOW_WITH_STEPS != 0 ||
        !cache_progress(lane->cache).complete)
        return r;
    sweep->steps_to = sweep->steps_to ?: top;
    return sweep_window(lane, &sweep->steps_to, true, error);
}

void follow_history(struct sync_lane *lane)
{
    struct cache *cache = lane->cache;
    struct backfill backfill = {0};
    struct sweep sweep = {.swept_us = g_get_monotonic_time(), .suspect_since = TIME_MAX};
    for (int64_t rest_us = 0; lane_wait(lane, rest_us);) {
        g_autoptr(GError) error = NULL;
        struct slice slice;
        rest_us = 0;
        if (plan_slice(cache, &backfill, &slice)) {
            fill_hole(lane, &backfill, slice, &error);
            HOLD_LOCK(cache);
            lane_wake(cache, LANE_ROLLUPS);
        } else {
            const int64_t poll_us = cache_poll_us(cache);
            const int64_t now_us = g_get_monotonic_time();
            if (now_us - sweep.swept_us >= poll_us &&
                (!cache_progress(cache).complete || sweep_once(lane, &sweep, &error) == 0))
                sweep.swept_us = now_us;
            rest_us = MAX(sweep.swept_us + poll_us - g_get_monotonic_time(), poll_us / 2);
        }
        lane_done(lane, error);
    }
}

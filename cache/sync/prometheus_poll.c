#include "cache/sync/prometheus_poll.h"

#include "backend/base/period_set.h"
#include "cache/sync/prometheus_fetch.h"
#include "cache/sync/saved_state.h"

#include <inttypes.h>
#include <time.h>
#include <xxhash.h>

enum {
    QUERY_TIMEOUT_S = 60,
    SLOW_S = 5,
    START_LAG_S = 5,             /* until slurmdbd knows that a job has started */
    LIVE_FIRST_S = 2 * MINUTE_S, /* how far back a poll goes after an outage */
    LIVE_MAX_S = 15 * MINUTE_S,  /* a longer time without samples is an outage */
    LIVE_REST_PER_CPU_TIME = 15, /* so polls take at most 1/16 of a core */
    HISTORY_REST_PER_TIME = 4,   /* and the gaps at most 1/5 of the server's time, or of ours */
    HISTORY_ROUNDS_PER_POLL = 6, /* with six exporters, 84 queries a minute */
    HISTORY_MAX_REST_S = 5,
    HISTORY_TARGET_SAMPLES = 3000000,
    WIDTH_FIRST_S = 15 * MINUTE_S,
    WIDTH_MIN_S = MINUTE_S,
    WIDTH_MAX_S = 30 * DAY_S,
    WIDTH_MAX_FACTOR = 4,
};

/* It is saved after the samples that it describes. */
struct prometheus_progress {
    uint64_t server;  /* a digest of the settings that say who is asked */
    uint64_t meaning; /* and of those that say how series are read */
    uint32_t generation;
    uint32_t exporters; /* a bit for each that has had series */
    int64_t reaches;
    int64_t oldest_sample;
    struct period_set gaps; /* what is still to fetch before `reaches` */
};

static const struct codec_field progress_fields[] = {
    CODEC_UINT(1, struct prometheus_progress, server),
    CODEC_UINT(2, struct prometheus_progress, meaning),
    CODEC_UINT(3, struct prometheus_progress, generation),
    CODEC_UINT(4, struct prometheus_progress, exporters),
    CODEC_INT(5, struct prometheus_progress, reaches),
    CODEC_INT(6, struct prometheus_progress, oldest_sample),
    CODEC_RECORD(7, struct prometheus_progress, gaps, period_set_schema),
};
static const struct schema progress_schema =
    CODEC_SCHEMA(struct prometheus_progress, progress_fields);

enum fetch_kind {
    FOR_LIVE,
    FOR_HISTORY,
    FOR_COUNT
};

struct prometheus_poll {
    struct prometheus_fetch fetch;
    struct site *site; /* of the last round */
    int64_t due_us[FOR_COUNT];
    int64_t width_s; /* of the next period of history */

    _Atomic bool is_off; /* no URL is configured */

    GMutex lock; /* guards all below */
    struct arena late_arena;
    struct period_set late; /* the times of runs that were stored since the last round */
    char *errors[FOR_COUNT];
    char *unknown_nodes;
    struct prometheus_progress shown; /* without its gaps */
    int64_t reaches_back;
};

struct poll_round {
    struct prometheus_poll *poll;
    const struct config *config;
    struct arena *arena;
    struct prometheus_progress progress;
    int64_t until;      /* later samples may not have reached the server */
    int64_t runs_known; /* later runs may not have reached the store */
};

static bool had_started(const struct job *before, const struct run *run)
{
    for (uint32_t i = 0; before && i < before->n_runs; i++)
        if (before->runs[i].submit == run->submit && before->runs[i].start == run->start)
            return true;
    return false;
}

void prometheus_poll_note(struct prometheus_poll *poll, const struct job_change *changes,
                          size_t n_changes)
{
    if (poll->is_off)
        return;
    g_auto(Arena) arena = {0};
    HOLD_LOCK(poll);
    struct period_set late = poll->late;
    for (const struct job_change *change = changes; change < changes + n_changes; change++)
        for (uint32_t i = 0; change->after && i < change->after->n_runs; i++) {
            const struct run *run = &change->after->runs[i];
            const int64_t end = run_is_active(run) ? TIME_MAX : MIN(run->end, TIME_MAX - DAY_S);
            if (run->start > 0 && !had_started(change->before, run))
                period_set_add(&late, (struct period){run->start, MIN(end + TRACK_GAP_S, TIME_MAX)},
                               &arena);
        }
    if (late.periods == poll->late.periods)
        return;
    arena_reset(&poll->late_arena);
    codec_copy(&period_set_schema, &late, &poll->late_arena, &poll->late);
}

static void take_late(struct poll_round *round)
{
    struct prometheus_poll *poll = round->poll;
    struct prometheus_progress *progress = &round->progress;
    HOLD_LOCK(poll);
    for (uint32_t i = 0; i < poll->late.n_periods; i++)
        period_set_add(
            &progress->gaps,
            period_intersect(poll->late.periods[i], (struct period){0, progress->reaches}),
            round->arena);
    poll->late.n_periods = 0;
}

static uint64_t digest(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

/* Another server may reach further back. Other names may show what the old ones missed. */
static void follow_settings(struct poll_round *round)
{
    const struct prometheus_settings *settings = &round->config->prometheus;
    struct prometheus_progress *progress = &round->progress;
    struct arena *arena = round->arena;
    g_autofree char *renames = g_strjoinv(" ", (char **)settings->renames);
    const uint64_t server =
        digest(arena_printf(arena, "%s\n%s", settings->url, settings->tenant ?: ""));
    const uint64_t meaning =
        digest(arena_printf(arena, "%" PRIu32 "\n%s\n%s\n%s", settings->exporters, renames,
                            settings->labels ?: "", settings->node_pattern ?: ""));
    if (server == progress->server && meaning == progress->meaning)
        return;
    period_set_add(&progress->gaps, (struct period){0, progress->reaches}, arena);
    progress->generation += meaning != progress->meaning;
    progress->server = server;
    progress->meaning = meaning;
    progress->exporters = 0;
}

static void note_found(struct poll_round *round, const struct node_series *all)
{
    struct prometheus_progress *progress = &round->progress;
    g_autoptr(GString) unknown_nodes = g_string_new(NULL);
    for (enum exporter_id id = 0; id < EXPORTER_COUNT; id++) {
        const struct exporter_facts *facts = &all->of[id];
        progress->exporters |= (uint32_t)(facts->matched > 0) << id;
        if (facts->series > 0 && !(progress->exporters >> id & 1))
            g_string_append_printf(
                unknown_nodes, "%s%s (\"%s\")", unknown_nodes->len ? ", " : "", exporters[id].name,
                http_api_quote(round->poll->fetch.api, facts->unknown_node, round->arena));
    }
    if (all->newest_ms != 0)
        progress->oldest_sample =
            MIN(progress->oldest_sample ?: TIME_MAX, all->oldest_ms / MS_PER_S);
    if (all->samples == 0)
        return;
    HOLD_LOCK(round->poll);
    g_free(round->poll->unknown_nodes);
    round->poll->unknown_nodes = unknown_nodes->len ? g_strdup(unknown_nodes->str) : NULL;
}

/*
 * A time is stored once the scrape after it is there. A server without new samples may only be
 * behind, so that time stays open for LIVE_MAX_S. It then gets one more try, as a gap.
 */
static int fetch_live(struct poll_round *round, GError **error)
{
    struct prometheus_fetch *fetch = &round->poll->fetch;
    struct prometheus_progress *progress = &round->progress;
    const int64_t limit = MIN(round->until, round->runs_known);
    if (llabs(limit - progress->reaches) > LIVE_MAX_S) {
        period_set_add(&progress->gaps, (struct period){progress->reaches, limit - LIVE_FIRST_S},
                       round->arena);
        progress->reaches = limit - LIVE_FIRST_S;
        /* The clock may have gone back. */
        period_set_remove(&progress->gaps, (struct period){progress->reaches, TIME_MAX},
                          round->arena);
    }
    if (limit <= progress->reaches)
        return 0;

    const int64_t margin_s =
        fetch->scrape_s ? CLAMP(3 * fetch->scrape_s, MINUTE_S, TRACK_GAP_S) : TRACK_GAP_S;
    g_autoptr(NodeSeries) all =
        node_series_new((struct period){progress->reaches - margin_s, round->until});
    const int r = prometheus_fetch_series(fetch, round->poll->site, all, error);
    if (r < 0)
        return r;
    note_found(round, all);
    fetch->scrape_s =
        MIN((all->scrape_ms * 6 / 5 + MS_PER_S - 1) / MS_PER_S, TRACK_GAP_S) ?: fetch->scrape_s;
    const int64_t newest = r > 0 ? (all->newest_ms + MS_PER_S - 1) / MS_PER_S : TIME_MAX;
    const int64_t to = MIN(MIN(limit, newest), round->until - fetch->scrape_s);
    const struct period period = {progress->reaches, MAX(to, progress->reaches)};
    if (prometheus_fetch_store(fetch, round->config, all, period, progress->generation, true,
                               error) < 0)
        return -EIO;
    progress->reaches = period.to;
    return 0;
}

/* The period's width follows the number of samples, so times without any pass quickly. */
static int fetch_history(struct poll_round *round, GError **error)
{
    struct prometheus_poll *poll = round->poll;
    struct period_set *gaps = &round->progress.gaps;
    struct period period = gaps->periods[gaps->n_periods - 1];
    period.from = MAX(period.from, period.to - poll->width_s);
    const int64_t width_s = period.to - period.from;
    g_autoptr(NodeSeries) all = node_series_new(
        (struct period){period.from - TRACK_GAP_S, MIN(period.to + TRACK_GAP_S, round->until)});
    int r = prometheus_fetch_series(&poll->fetch, poll->site, all, error);
    if (r < 0) {
        poll->width_s = MAX(width_s / (2 * (int64_t)WIDTH_MAX_FACTOR), WIDTH_MIN_S);
        if (r != -E2BIG || width_s <= WIDTH_MIN_S)
            return r;
        g_clear_error(error);
        return 0;
    }
    note_found(round, all);
    r = prometheus_fetch_store(&poll->fetch, round->config, all, period, round->progress.generation,
                               false, error);
    if (r < 0)
        return r;
    period_set_remove(gaps, period, round->arena);
    const int64_t fitting_s = width_s * HISTORY_TARGET_SAMPLES / (int64_t)MAX(all->samples, 1);
    poll->width_s = CLAMP(MIN(fitting_s, MAX(poll->width_s, width_s * WIDTH_MAX_FACTOR)),
                          WIDTH_MIN_S, WIDTH_MAX_S);
    return 0;
}

static void note_result(struct prometheus_poll *poll, enum fetch_kind kind, const GError *error)
{
    if (error && error->code == ECANCELED)
        return;
    HOLD_LOCK(poll);
    if (error && !poll->errors[kind])
        g_message("Prometheus: %s", error->message);
    else if (!error && poll->errors[kind])
        g_message("Prometheus: answering again");
    g_free(poll->errors[kind]);
    poll->errors[kind] = error ? g_strdup(error->message) : NULL;
}

static int64_t thread_cpu_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND_US + time.tv_nsec / 1000;
}

/* Does the one fetch that is due, and sets when the next of its kind is. */
static void fetch_due(struct poll_round *round, bool has_history, enum fetch_kind *kind,
                      GError **error)
{
    struct prometheus_poll *poll = round->poll;
    const int64_t poll_us = round->config->poll_s * SECOND_US;
    const int64_t began_us = g_get_monotonic_time();
    const int64_t began_cpu_us = thread_cpu_us();
    if (began_us >= poll->due_us[FOR_LIVE]) {
        *kind = FOR_LIVE;
        const int r = fetch_live(round, error);
        poll->due_us[FOR_LIVE] =
            MAX(began_us + poll_us,
                g_get_monotonic_time() + LIVE_REST_PER_CPU_TIME * (thread_cpu_us() - began_cpu_us));
        if (r < 0)
            poll->due_us[FOR_HISTORY] = poll->due_us[FOR_LIVE];
    } else if (has_history && began_us >= poll->due_us[FOR_HISTORY]) {
        *kind = FOR_HISTORY;
        const int r = fetch_history(round, error);
        const int64_t now_us = g_get_monotonic_time();
        const int64_t rest_us =
            r < 0 ? poll_us
                  : MIN(poll_us / HISTORY_ROUNDS_PER_POLL, HISTORY_MAX_REST_S * SECOND_US);
        poll->due_us[FOR_HISTORY] =
            now_us + MAX(rest_us, HISTORY_REST_PER_TIME * (now_us - began_us));
    }
}

static void show_progress(struct prometheus_poll *poll, const struct prometheus_progress *progress)
{
    const struct period_set *gaps = &progress->gaps;
    HOLD_LOCK(poll);
    poll->shown = *progress;
    poll->shown.gaps = (struct period_set){0};
    poll->reaches_back = gaps->n_periods ? gaps->periods[gaps->n_periods - 1].to : 0;
}

static bool keeps_waiting(void *data)
{
    const struct prometheus_poll *poll = data;
    g_autoptr(Site) site = publisher_site(poll->fetch.sync->publisher);
    return site->config == poll->site->config &&
           !threads_status(poll->fetch.sync->threads, NULL).stopping;
}

/* After a reload, whatever was learnt under the old settings is forgotten. */
static void take_site(struct prometheus_poll *poll)
{
    g_autoptr(Site) before = poll->site;
    poll->site = publisher_site(poll->fetch.sync->publisher);
    if (before && before->config == poll->site->config)
        return;
    g_clear_pointer(&poll->fetch.api, http_api_free);
    poll->fetch.api = http_api_new(QUERY_TIMEOUT_S, keeps_waiting, poll);
    prometheus_fetch_forget(&poll->fetch);
    poll->width_s = WIDTH_FIRST_S;
    HOLD_LOCK(poll);
    g_clear_pointer(&poll->unknown_nodes, g_free);
    for (enum fetch_kind kind = 0; kind < FOR_COUNT; kind++) {
        poll->due_us[kind] = 0;
        g_clear_pointer(&poll->errors[kind], g_free);
    }
}

/* Series are matched with runs and with nodes' sizes, so Slurm must have been asked for both. */
static bool slurm_was_asked(const struct sync_status *status)
{
    const struct thread_status *of = status->of;
    return of[THREAD_QUEUE].good_us >= status->woke_us &&
           of[THREAD_ENDED].good_us >= status->woke_us &&
           (of[THREAD_CTLD].good_us != 0 || of[THREAD_CTLD].error);
}

/* It keeps its errors to itself, since they do not make the mount stale. */
static int64_t prometheus_round(void *part, G_GNUC_UNUSED GError **sync_error)
{
    struct prometheus_poll *poll = part;
    const struct sync_parts *sync = poll->fetch.sync;
    take_site(poll);
    const struct config *config = poll->site->config;
    const struct sync_status status = threads_status(sync->threads, NULL);
    poll->is_off = !config->prometheus.url;
    if (poll->is_off)
        return DAY_S * SECOND_US;
    if (!slurm_was_asked(&status))
        return SECOND_US;

    g_auto(Arena) arena = {0};
    const struct checkpoint_state jobs = checkpoint_get(sync->checkpoint);
    const int64_t queue_age_s =
        (g_get_monotonic_time() - status.of[THREAD_QUEUE].good_us) / SECOND_US;
    struct poll_round round = {poll, config, &arena,
                               .until = MIN(wall_now() - config->prometheus.delay_s, jobs.as_of),
                               .runs_known = wall_now() - queue_age_s - START_LAG_S};
    struct prometheus_progress *progress = &round.progress;
    const struct key key = key_named("prometheus");
    saved_get(sync->store, TABLE_STATE, key, &progress_schema, &arena, progress);
    const struct prometheus_progress before = *progress;
    follow_settings(&round);
    take_late(&round);
    if (jobs.complete)
        period_set_remove(&progress->gaps, (struct period){0, jobs.oldest_submit ?: TIME_MAX},
                          &arena);

    g_autoptr(GError) error = NULL;
    enum fetch_kind kind = FOR_COUNT;
    show_progress(poll, progress);
    fetch_due(&round, jobs.complete && progress->gaps.n_periods > 0, &kind, &error);
    if (!codec_equal(&progress_schema, &before, progress))
        saved_put(sync->store, TABLE_STATE, key, &progress_schema, progress, error ? NULL : &error);
    show_progress(poll, progress);
    if (kind != FOR_COUNT)
        note_result(poll, kind, error);
    if (progress->gaps.n_periods == 0)
        note_result(poll, FOR_HISTORY, NULL);

    const bool has_history = jobs.complete && progress->gaps.n_periods > 0;
    return MIN(poll->due_us[FOR_LIVE], has_history ? poll->due_us[FOR_HISTORY] : INT64_MAX) -
           g_get_monotonic_time();
}

static void prometheus_poll_free(void *part)
{
    struct prometheus_poll *poll = part;
    g_clear_pointer(&poll->fetch.api, http_api_free);
    g_hash_table_unref(poll->fetch.models);
    g_clear_pointer(&poll->site, site_unref);
    arena_clear(&poll->late_arena);
    for (enum fetch_kind kind = 0; kind < FOR_COUNT; kind++)
        g_free(poll->errors[kind]);
    g_free(poll->unknown_nodes);
    g_mutex_clear(&poll->lock);
    g_free(poll);
}

struct prometheus_poll *prometheus_poll_add(const struct sync_parts *sync)
{
    struct prometheus_poll *poll = g_new0(struct prometheus_poll, 1);
    poll->fetch.sync = sync;
    poll->fetch.models = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&poll->lock);
    threads_add(sync->threads, THREAD_PROMETHEUS, prometheus_round, poll, prometheus_poll_free);
    return poll;
}

struct prometheus_health prometheus_poll_health(struct prometheus_poll *poll, struct arena *arena)
{
    HOLD_LOCK(poll);
    const char *error = poll->errors[FOR_LIVE] ?: poll->errors[FOR_HISTORY];
    const int64_t asking_us = poll->fetch.asking_us;
    if (!error && asking_us != 0 && g_get_monotonic_time() - asking_us > SLOW_S * SECOND_US)
        error = arena_printf(arena, "it is slow: no answer for over %d s", SLOW_S);
    struct prometheus_health health = {
        .error = error ? arena_strdup(arena, error) : NULL,
        .unknown_nodes = poll->unknown_nodes ? arena_strdup(arena, poll->unknown_nodes) : NULL,
        .reaches = poll->shown.reaches,
        .reaches_back = poll->reaches_back,
        .oldest_sample = poll->shown.oldest_sample,
        .queries = poll->fetch.queries,
    };
    for (enum exporter_id id = 0; id < EXPORTER_COUNT; id++)
        if (poll->shown.exporters >> id & 1)
            health.exporters = health.exporters ? arena_printf(arena, "%s, %s", health.exporters,
                                                               exporters[id].name)
                                                : exporters[id].name;
    return health;
}

#include "cache/cache.h"

#include "backend/config/timed_call.h"
#include "cache/sync/job_sync.h"

#include <string.h>

/* The reader who wakes an idle mount waits this long, which is usually enough to catch up. */
#define WAKING_US (SECOND_US / 2)
/* How long a poll may wait for a reply before the data counts as stale. */
#define POLL_OVERDUE_US (5 * SECOND_US)
#define QUEUE_OVERDUE_US (MINUTE_S * SECOND_US)
/* The same for a whole poll, with all that it then waits for on this host. */
#define POLL_STUCK_US (20 * SECOND_US)
#define QUEUE_STUCK_US (3 * QUEUE_OVERDUE_US)

struct cache {
    struct sync_parts sync;
    struct job_lookup *lookup;
    struct rollup_copy *rollups;
    struct prometheus_poll *prometheus;
    struct usage_counters counters;
    struct cache_events events;
    const char *_Atomic reload_error; /* a literal, or NULL */
    GMutex lock; /* held to change `follower`, and to use it from another thread */
    struct follower *follower;
};

static int open_parts(struct cache *cache, const struct config *config, GError **error)
{
    struct sync_parts *sync = &cache->sync;
    sync->threads = threads_new((struct fetcher_calls){fetcher_send, fetcher_receive});
    if (!sync->threads)
        return failure(error, EMFILE, "cannot start the sync: %s", g_strerror(EMFILE));
    g_autoptr(Fetcher) fetcher = fetcher_new(-1);
    g_auto(Reply) hello = {0};
    g_autoptr(GError) no_slurm = NULL;
    const int started = fetcher_start(fetcher, &hello, &no_slurm);
    /* A configless node may get its slurm.conf later. Until then the cache names the cluster. */
    if (started < 0 && started != -EHOSTDOWN && started != -ETIMEDOUT)
        return failure(error, -started, "%s", no_slurm->message);
    int r = store_open(config->cache_dir, &sync->store, error);
    if (r < 0)
        return r;

    g_auto(Arena) arena = {0};
    struct slurm_facts facts;
    reply_record(&hello, &slurm_facts_schema, &arena, &facts);
    sync->checkpoint = checkpoint_load(sync);
    sync->importer = importer_new();
    sync->ctld = ctld_poll_add(sync);
    ended_poll_add(sync);
    queue_poll_add(sync);
    history_add(sync);
    cache->lookup = job_lookup_add(sync);
    cache->rollups = rollup_copy_add(sync);
    cache->prometheus = prometheus_poll_add(sync);
    r = publisher_add(sync, config, facts.cluster, error);
    g_autoptr(Site) site = r == 0 ? cache_site(cache) : NULL;
    if (site && started < 0 && !*site->entities->local_cluster)
        return failure(error, -started, "%s", no_slurm->message);
    return r;
}

int cache_open(const struct config *config, struct cache **ret_cache, GError **error)
{
    struct cache *cache = g_new0(struct cache, 1);
    g_mutex_init(&cache->lock);
    g_mutex_init(&cache->counters.counting);
    const int r = open_parts(cache, config, error);
    if (r < 0)
        cache_close(cache);
    else
        *ret_cache = cache;
    return r;
}

static void note_changes(void *data, const struct job_change *changes, size_t n_changes)
{
    const struct cache *cache = data;
    prometheus_poll_note(cache->prometheus, changes, n_changes);
    if (cache->events.jobs_changed)
        cache->events.jobs_changed(cache->events.data, changes, n_changes);
}

void cache_start(struct cache *cache, const struct cache_events *events)
{
    const struct sync_parts *sync = &cache->sync;
    g_autoptr(Site) site = cache_site(cache);
    publisher_watch(sync->publisher, events->site_changed, events->data);
    cache->events = *events;
    store_watch(sync->store, note_changes, cache);
    struct follower *follower = follower_start(sync->store, site->config);
    g_mutex_lock(&cache->lock);
    cache->follower = follower;
    g_mutex_unlock(&cache->lock);
    threads_start(sync->threads);
}

void cache_stop(struct cache *cache)
{
    g_mutex_lock(&cache->lock);
    struct follower *follower = g_steal_pointer(&cache->follower);
    g_mutex_unlock(&cache->lock);
    if (cache->sync.threads)
        threads_stop(cache->sync.threads);
    if (!follower)
        return;
    follower_stop(follower);
    store_watch(cache->sync.store, NULL, NULL);
    publisher_watch(cache->sync.publisher, NULL, NULL);
    /* If this fails, the next start only fetches a little more. */
    checkpoint_save(cache->sync.checkpoint, NULL);
}

void cache_close(struct cache *cache)
{
    if (!cache)
        return;
    cache_stop(cache);
    g_clear_pointer(&cache->sync.threads, threads_free);
    g_clear_pointer(&cache->sync.importer, importer_free);
    g_clear_pointer(&cache->sync.checkpoint, checkpoint_free);
    g_clear_pointer(&cache->sync.store, store_close);
    g_mutex_clear(&cache->counters.counting);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

int cache_reload(struct cache *cache, GError **error)
{
    g_autoptr(Site) site = cache_site(cache);
    g_autoptr(Config) config = NULL;
    int r = config_reload(site->config, &config, error);
    if (r == 0 && strcmp(config->cache_dir, site->config->cache_dir) != 0)
        r = failure(error, EINVAL, "cache_dir cannot change while mounted");
    cache->reload_error = r == 0 ? NULL : r == -ETIMEDOUT ? HUNG_CAUSE : "see the log";
    if (r < 0)
        return r;
    publisher_take_config(cache->sync.publisher, config);
    /* This waits for the follower's commit, so it holds no lock. Only this thread replaces it. */
    if (cache->follower)
        follower_reconfigure(cache->follower, config);
    for (enum thread_id id = 0; id < THREAD_COUNT; id++)
        threads_wake(cache->sync.threads, id);
    return 0;
}

struct store *cache_store(struct cache *cache)
{
    return cache->sync.store;
}

struct site *cache_site(struct cache *cache)
{
    return publisher_site(cache->sync.publisher);
}

int cache_fetch_job(struct cache *cache, const struct job_name *name, uint32_t uid)
{
    return job_lookup_ask(cache->lookup, name, uid);
}

int cache_live_cluster(struct cache *cache, struct arena *arena, struct live_cluster *ret_cluster)
{
    return ctld_poll_ask(cache->sync.ctld, FETCH_CLUSTER, &live_cluster_schema, arena, ret_cluster);
}

int cache_live_shares(struct cache *cache, struct arena *arena, struct live_shares *ret_shares)
{
    return ctld_poll_ask(cache->sync.ctld, FETCH_SHARES, &live_shares_schema, arena, ret_shares);
}

bool cache_refresh_pending(struct cache *cache, bool waits)
{
    return pending_jobs_refresh(ctld_poll_pending(cache->sync.ctld), waits);
}

int cache_pending_job(struct cache *cache, const struct site *site, const struct run *run,
                      struct arena *arena, struct pending_job *ret_job)
{
    return pending_jobs_get(ctld_poll_pending(cache->sync.ctld), run,
                            site->visibility == VISIBILITY_PRIVATE, arena, ret_job);
}

int cache_usage_counters(struct cache *cache, struct arena *arena, struct counter_table *ret_table)
{
    const struct checkpoint_state jobs = checkpoint_get(cache->sync.checkpoint);
    g_autoptr(Site) site = cache_site(cache);
    return usage_counters_get(&cache->counters, cache->sync.store, site,
                              jobs.complete ? jobs.as_of : 0, arena, ret_table);
}

struct rollup_copy *cache_rollups(struct cache *cache)
{
    return cache->rollups;
}

/* Why jobs cannot be synced; NULL if they can. */
static const char *sync_error(const struct sync_status *status)
{
    const struct thread_status *of = status->of;
    if (of[THREAD_ENDED].waited_us > POLL_OVERDUE_US ||
        of[THREAD_QUEUE].waited_us > (status->has_entities ? QUEUE_OVERDUE_US : POLL_OVERDUE_US))
        return "slurmdbd does not answer: it or its database may be frozen, or munge";
    return of[THREAD_ENDED].error ?: of[THREAD_QUEUE].error ?: of[THREAD_HISTORY].error;
}

/* Read the checkpoint after `status`, so that it has any gap that those polls added. */
static bool has_polled(const struct sync_status *status)
{
    return !status->idle && status->of[THREAD_ENDED].good_us >= status->woke_us &&
           status->of[THREAD_QUEUE].good_us >= status->woke_us;
}

void cache_touch(struct cache *cache)
{
    const struct sync_parts *sync = &cache->sync;
    if (!threads_touch(sync->threads))
        return;
    const int64_t deadline_us = g_get_monotonic_time() + WAKING_US;
    for (uint64_t seen = 0; threads_await(sync->threads, &seen, deadline_us);) {
        const struct sync_status status = threads_status(sync->threads, NULL);
        if (sync_error(&status) ||
            (has_polled(&status) && checkpoint_get(sync->checkpoint).complete))
            break;
    }
}

static bool is_stuck(const struct sync_status *status)
{
    const int64_t now_us = g_get_monotonic_time();
    return now_us - status->of[THREAD_ENDED].good_us > POLL_STUCK_US ||
           now_us - status->of[THREAD_QUEUE].good_us > QUEUE_STUCK_US;
}

static const char *why_stale(const struct cache *cache, const struct sync_status *status,
                             bool complete)
{
    if (store_is_damaged(cache->sync.store))
        return "the cache is damaged";
    if (sync_error(status) || !complete)
        return sync_error(status);
    if (has_polled(status))
        return is_stuck(status) ? "the sync is behind: this host or its disk is too busy" : NULL;
    return "slurmdbd has not been asked since the mount started or was last read; it is being "
           "asked now";
}

struct progress cache_progress(struct cache *cache)
{
    const struct sync_status status = threads_status(cache->sync.threads, NULL);
    const struct checkpoint_state jobs = checkpoint_get(cache->sync.checkpoint);
    struct progress progress = {.state = SYNC_CURRENT,
                                .complete = jobs.complete,
                                .partial = status.is_limited,
                                .as_of = jobs.as_of,
                                .reaches_back = jobs.as_of != 0 ? jobs.newest_gap.to : wall_now()};
    if (why_stale(cache, &status, jobs.complete))
        progress.state = SYNC_STALE;
    else if (!jobs.complete || !rollup_copy_was_tried(cache->rollups, jobs.gaps_added))
        progress.state = SYNC_BACKFILLING;
    return progress;
}

struct health cache_health(struct cache *cache, struct arena *arena)
{
    const struct sync_status status = threads_status(cache->sync.threads, arena);
    const struct checkpoint_state jobs = checkpoint_get(cache->sync.checkpoint);
    const bool ctld_is_silent = status.of[THREAD_CTLD].waited_us > POLL_OVERDUE_US;
    struct health health = {
        .why_stale = why_stale(cache, &status, jobs.complete),
        .is_failing = sync_error(&status) || store_is_damaged(cache->sync.store),
        .history_begins = rollup_copy_oldest_usage(cache->rollups),
        .last_error = status.last_error,
        .last_error_at = status.last_error_at,
        .ctld_error = status.of[THREAD_CTLD].error
                          ?: ctld_is_silent ? "slurmctld does not answer"
                                            : NULL,
        .rollup_error = status.of[THREAD_ROLLUPS].error,
        .reload_error = cache->reload_error,
        .oldest_end = jobs.oldest_end,
        .lacks_details = !jobs.has_details,
        .details_since = jobs.details_since,
        .accounts = status.accounts,
        .n_accounts = status.n_accounts,
        .prometheus = prometheus_poll_health(cache->prometheus, arena),
        .calls = arena_new(arena, struct call_count, THREAD_HOST),
    };
    for (const struct thread_status *each = status.of; each < status.of + THREAD_HOST; each++)
        health.calls[health.n_calls++] = (struct call_count){each->name, each->calls};
    HOLD_LOCK(cache);
    if (cache->follower)
        health.spool = follower_health(cache->follower, arena);
    return health;
}

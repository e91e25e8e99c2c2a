/* Opens the store, and runs the threads that keep it in step with Slurm and the spool. */
#pragma once

#include "backend/model/live.h"
#include "backend/slurm/pending.h"
#include "cache/samples/follower.h"
#include "cache/sync/prometheus_poll.h"
#include "cache/sync/rollup_copy.h"
#include "cache/usage_counters.h"

struct cache;

/* These run on the cache's threads. They must not block, and may only read from the cache. */
struct cache_events {
    job_watcher *jobs_changed;
    void (*site_changed)(void *data, const struct site *before, const struct site *after);
    void *data;
};

/*
 * Opens the store and starts the fetcher, without waiting for slurmdbd. Fails for what would never
 * work: no slurm.conf, an unusable directory, a bad CSV file. Call it after any fork.
 */
int cache_open(const struct config *config, struct cache **ret_cache, GError **error);

/* Starts the sync. */
void cache_start(struct cache *cache, const struct cache_events *events);

/* No event is called once this returns. Calls that wait for Slurm fail from then on. */
void cache_stop(struct cache *cache);
void cache_close(struct cache *cache);

/* Reads the configuration again. Keeps the old one if it hangs, is bad, or needs a restart. */
int cache_reload(struct cache *cache, GError **error);

/* All that follows may be called from any thread, and returns at once unless it says otherwise. */

struct store *cache_store(struct cache *cache);

/* A reference to the current snapshot. */
struct site *cache_site(struct cache *cache);

enum sync_state {
    SYNC_BACKFILLING,
    SYNC_CURRENT,
    SYNC_STALE
};

struct progress {
    enum sync_state state;
    bool complete;        /* all of slurmdbd's history is here */
    bool partial;         /* this user may not be shown every job */
    int64_t as_of;        /* the last good sync, up to which active jobs count; 0 if none */
    int64_t reaches_back; /* no job that ended since then is missing */
};

struct progress cache_progress(struct cache *cache);

/*
 * Notes a reader. An ordinary user's mount polls only while it has readers. The call that wakes it
 * waits up to half a second for the first poll.
 */
void cache_touch(struct cache *cache);

/*
 * Asks slurmdbd for a job that is not in the store, and waits up to 300 ms. Returns 0 once it is
 * stored, -ENOENT if there is none, or -EHOSTDOWN. Does not wait if the fetcher is overdue, that
 * user asks too much, or the id was just missed.
 */
int cache_fetch_job(struct cache *cache, const struct job_name *name, uint32_t uid);

/*
 * Both ask slurmctld and wait up to two seconds, so hold no transaction. Callers share one answer
 * for a few seconds. The result lives in `arena`. -EHOSTDOWN if slurmctld does not answer, at once
 * if it has just failed to; -EACCES if its PrivateData hides the answer from this daemon.
 */
int cache_live_cluster(struct cache *cache, struct arena *arena, struct live_cluster *ret_cluster);
int cache_live_shares(struct cache *cache, struct arena *arena, struct live_shares *ret_shares);

/*
 * Has slurmctld asked for its pending jobs, unless the last list is only seconds old. If `waits`,
 * it waits up to half a second. Returns whether a new list is still on its way and worth waiting
 * for.
 */
bool cache_refresh_pending(struct cache *cache, bool waits);

/*
 * Finds a run of the local cluster in that list, or gives -ENOENT. -EHOSTDOWN if there is no list
 * from the last minute; -EACCES if the mount shows the job to users from whom slurmctld hides it.
 */
int cache_pending_job(struct cache *cache, const struct site *site, const struct run *run,
                      struct arena *arena, struct pending_job *ret_job);

/* Brings the counters up to date if history is complete. That is a scan, and a write to disk. */
int cache_usage_counters(struct cache *cache, struct arena *arena, struct counter_table *ret_table);

/* For rollup_copy_sum(). */
struct rollup_copy *cache_rollups(struct cache *cache);

/* How often a part of the sync has asked slurmdbd or slurmctld since the start. */
struct call_count {
    const char *purpose; /* "endings" */
    uint64_t calls;
};

/* What `status` says besides the progress. A text is NULL where there is nothing to say. */
struct health {
    const char *why_stale;
    bool is_failing;        /* false if it is only catching up */
    const char *last_error; /* it may be long over */
    int64_t last_error_at;
    const char *ctld_error;
    const char *rollup_error;
    const char *reload_error; /* why the last reload failed; it quotes nothing of the file */
    int64_t oldest_end;       /* of any job; 0 if none has ended */
    int64_t history_begins;   /* a guess, from slurmdbd's oldest usage; 0 if there is none */
    bool lacks_details;    /* they are being fetched for the runs that the first release stored */
    int64_t details_since; /* the end time that this has gone back to; 0 at first */
    const char **accounts; /* all that are synced, if the progress is partial */
    uint32_t n_accounts;
    struct call_count *calls;
    uint32_t n_calls;
    struct spool_health spool;
    struct prometheus_health prometheus;
};

/* The texts live in `arena`, and are not escaped. */
struct health cache_health(struct cache *cache, struct arena *arena);

#include "cache/sync/job_sync.h"

#include "cache/sync/on_demand.h"

#include <string.h>

#define TIMEOUT_US (SECOND_US * 3 / 10)
#define MISS_KEPT_US SECOND_US

static const struct on_demand_rules rules = {.thread = THREAD_LOOKUPS,
                                             .key_bytes = sizeof(struct job_name),
                                             .overdue_us = TIMEOUT_US,
                                             .max_pending = 32,
                                             .max_keys = 1024,
                                             .max_pending_per_user = 4,
                                             .burst = 500,
                                             .interval_us = SECOND_US / 50};

struct job_lookup {
    const struct sync_parts *sync;
    struct on_demand *requests;
    bool is_connected;
};

static int find_stored(struct store *store, const struct job_name *name)
{
    g_autoptr(Txn) txn = NULL;
    uint32_t number = 0;
    return store_read(store, &txn) ?: store_find_job(txn, name, &number);
}

static int look_up(const struct sync_parts *sync, const struct job_name *name, GError **error)
{
    g_autoptr(Site) site = publisher_site(sync->publisher);
    if (!entities_has_cluster(site->entities, name->cluster))
        return -ENOENT;

    /*
     * Do not ask for a job that is already here under another name. An array's bare id would bring
     * every task, and anyone can make up submit times.
     */
    struct job_name latest = *name;
    latest.kind = name->kind == JOB_NAME_PENDING_TASKS ? JOB_NAME_PLAIN : name->kind;
    latest.submit = 0;
    const bool may_be_older = name->submit != 0 && !checkpoint_get(sync->checkpoint).complete;
    if (!may_be_older && find_stored(sync->store, &latest) == 0)
        return find_stored(sync->store, name);

    struct job_selector selector = {name->id, name->kind == JOB_NAME_TASK ? name->index : UNKNOWN,
                                    name->kind == JOB_NAME_COMPONENT ? name->index : UNKNOWN};
    const struct fetch_request request = {.kind = FETCH_JOBS,
                                          .cluster = name->cluster,
                                          .selectors = &selector,
                                          .n_selectors = 1,
                                          .narrowed = true};
    g_auto(Reply) reply = {0};
    if (threads_ask(sync->threads, THREAD_LOOKUPS, request, &reply, error) < 0 ||
        import_runs(sync, THREAD_LOOKUPS, &reply, NULL, error) < 0)
        return -EHOSTDOWN;
    return find_stored(sync->store, name);
}

static int64_t job_lookup_round(void *part, GError **error)
{
    struct job_lookup *lookup = part;
    /* A request for no job starts the fetcher and connects, before any reader has to wait. */
    g_auto(Reply) reply = {0};
    if (!lookup->is_connected)
        threads_ask(lookup->sync->threads, THREAD_LOOKUPS,
                    (struct fetch_request){.kind = FETCH_JOBS}, &reply, error);
    for (struct job_name name; on_demand_next(lookup->requests, &name);) {
        const int r = *error ? -EHOSTDOWN : look_up(lookup->sync, &name, error);
        on_demand_answer(lookup->requests, &name, r, NULL, r == -ENOENT ? MISS_KEPT_US : 0);
    }
    lookup->is_connected = !*error;
    return DAY_S * SECOND_US;
}

static void job_lookup_free(void *lookup)
{
    on_demand_free(((struct job_lookup *)lookup)->requests);
    g_free(lookup);
}

struct job_lookup *job_lookup_add(const struct sync_parts *sync)
{
    struct job_lookup *lookup = g_new(struct job_lookup, 1);
    *lookup = (struct job_lookup){sync, on_demand_new(sync->threads, rules), false};
    threads_add(sync->threads, THREAD_LOOKUPS, job_lookup_round, lookup, job_lookup_free);
    return lookup;
}

int job_lookup_ask(struct job_lookup *lookup, const struct job_name *name, uint32_t uid)
{
    const int64_t deadline_us = g_get_monotonic_time() + TIMEOUT_US;
    const struct sync_status status = threads_status(lookup->sync->threads, NULL);
    const struct thread_status *queue = &status.of[THREAD_QUEUE];
    const bool is_down = status.has_entities ? status.of[THREAD_ENDED].error != NULL
                                             : queue->error || queue->waited_us > TIMEOUT_US;
    if (status.stopping || is_down || status.of[THREAD_LOOKUPS].waited_us > TIMEOUT_US)
        return -EHOSTDOWN;

    struct job_name key;
    memset(&key, 0, sizeof key);
    key.kind = name->kind;
    key.id = name->id;
    key.index = name->index;
    key.submit = name->submit;
    g_strlcpy(key.cluster, name->cluster, sizeof key.cluster);
    return on_demand_ask_as(lookup->requests, &key, uid, deadline_us, NULL);
}

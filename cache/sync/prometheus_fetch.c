#include "cache/sync/prometheus_fetch.h"

#include "cache/query/scan.h"
#include "cache/samples/replay_ingest.h"
#include "cache/sync/ctld_poll.h"
#include "cache/sync/saved_state.h"

#include <inttypes.h>

void prometheus_fetch_forget(struct prometheus_fetch *fetch)
{
    fetch->scrape_s = 0;
    for (enum exporter_id id = 0; id < EXPORTER_COUNT; id++)
        fetch->node_labels[id] = LABEL_COUNT;
}

struct run_lister {
    struct node_series *all;
    struct period period;
    uint32_t runs;
};

static int add_runs(void *data, const struct match *match)
{
    struct run_lister *lister = data;
    if (match->runs->start == 0 && match->n_runs == 1)
        return 0;
    const struct job *job = NULL;
    const int r = run_reader_job(match->reader, match->runs->number, &job);
    const struct run *first = NULL;
    for (uint32_t i = 0; r == 0 && i < job->n_runs; i++) {
        const struct run *run = &job->runs[i];
        if (i == 0 || run[-1].state != STATE_RESIZING || run[-1].start == 0)
            first = run;
        if (run->start > 0 && run->start <= lister->period.to &&
            (run_is_active(run) || run->end >= lister->period.from)) {
            node_series_add_run(lister->all, run, first);
            lister->runs++;
        }
    }
    return r == -EBADMSG ? 0 : r;
}

/* Returns how many runs there are. The sampler's textfile keeps a job for a while after its end. */
static int list_runs(struct store *store, const struct site *site, struct node_series *all)
{
    struct run_lister lister = {
        .all = all, .period = {MAX(all->fetched.from - TRACK_GAP_S, 1), all->fetched.to}};
    g_autofree char *selector =
        g_strdup_printf("@%" PRId64 "..@%" PRId64, lister.period.from, lister.period.to + 1);
    g_autoptr(Query) everything = query_new(ROOT_ALL, "");
    g_autoptr(Query) query = NULL;
    g_autoptr(Txn) txn = NULL;
    int r = query_narrow(everything, selector, &query) ?: store_read(store, &txn);
    const struct query_scope scope = {query, txn, site, wall_now(), .as_of = wall_now()};
    r = r ?: query_scan(&scope, COLUMN(number) | COLUMN(start), add_runs, &lister, NULL);
    return r < 0 ? r : (int)lister.runs;
}

static int list_nodes_and_runs(const struct sync_parts *sync, const struct site *site,
                               struct node_series *all)
{
    g_autoptr(GHashTable) sizes = ctld_poll_node_cpus(sync->ctld);
    GHashTableIter next;
    g_hash_table_iter_init(&next, sizes);
    for (void *name, *cpus; g_hash_table_iter_next(&next, &name, &cpus);)
        node_series_add_node(all, site->entities->local_cluster, name)->cpus =
            GPOINTER_TO_UINT(cpus);
    const int r = list_runs(sync->store, site, all);
    for (guint i = 0; i < all->nodes->len; i++) {
        struct series_node *node = all->nodes->pdata[i];
        const struct power *power = config_power(site->config, node->name);
        if (power && power->cpus > 0)
            node->cpus = power->cpus;
    }
    return r;
}

static int ask_exporter(struct prometheus_fetch *fetch, const struct prometheus_settings *settings,
                        enum exporter_id id, bool is_limited, struct node_series *all,
                        GError **error)
{
    const struct exporter_names names = promql_names(settings, id, &all->arena);
    const enum series_label label = names.labels[LABEL_HOST] ? fetch->node_labels[id] : LABEL_NODE;
    const char *nodes =
        is_limited && label != LABEL_COUNT ? node_series_matcher(all, names.labels[label]) : NULL;
    const char *query = arena_printf(&all->arena, "%s[%" PRIu64 "s]",
                                     promql_selector(settings, &names, nodes, &all->arena),
                                     MAX(period_length_s(all->fetched), 1));
    g_autoptr(GString) body = g_string_new(NULL);
    fetch->queries++;
    fetch->asking_us = g_get_monotonic_time();
    int r = http_api_query(fetch->api, settings, query, all->fetched.to, body, error);
    fetch->asking_us = 0;
    r = r ?: node_series_parse(all, settings, id, fetch->api, body, error);
    if (r == 0 && all->of[id].matched > 0)
        fetch->node_labels[id] = all->of[id].node_label;
    return r;
}

int prometheus_fetch_series(struct prometheus_fetch *fetch, const struct site *site,
                            struct node_series *all, GError **error)
{
    const struct prometheus_settings *settings = &site->config->prometheus;
    const bool is_limited = threads_status(fetch->sync->threads, NULL).is_limited;
    int r = list_nodes_and_runs(fetch->sync, site, all);
    if (r < 0)
        return failure(error, -r, "cannot read the cache: %s", g_strerror(-r));
    if (r == 0 && is_limited)
        return 0;
    for (enum exporter_id id = 0; id < EXPORTER_COUNT && r >= 0; id++)
        if (settings->exporters >> id & 1)
            r = ask_exporter(fetch, settings, id, is_limited, all, error);
    return r < 0 ? r : 1;
}

int prometheus_fetch_store(struct prometheus_fetch *fetch, const struct config *config,
                           const struct node_series *all, struct period period, uint32_t generation,
                           bool is_live, GError **error)
{
    const uint32_t late_s =
        config->prometheus.delay_s + 2 * (config->poll_s + (uint32_t)fetch->scrape_s);
    struct replay_ingest ingest = {
        {.store = fetch->sync->store, .poll_s = late_s, .now = wall_now()},
        config,
        generation,
        fetch->models,
    };
    int r = period_length_s(period) > 0 ? replay_ingest_store(&ingest, all, period) : 0;
    if (r == 0 && is_live)
        r = ingest_assign_rest(&ingest.ingest);
    ingest_clear(&ingest.ingest);
    return write_result(r, error);
}

#include "fs/render/view/utilization.h"

#include "backend/model/nodeset.h"
#include "fs/render/cluster/capacity.h"
#include "fs/render/view/use_grid.h"
#include "fs/render/view/view_totals.h"

#include <errno.h>
#include <stdlib.h>

static const char *const measured_names[MEASURED_COUNT] = {"cpu", "mem", "gres/gpu"};

const char *cluster_time_name(enum cluster_time time)
{
    static const char *const names[CLUSTER_TIME_COUNT] = {
        [CLUSTER_ALLOCATED] = "allocated",
        [CLUSTER_DOWN] = "down",
        [CLUSTER_PLANNED_DOWN] = "planned_down",
        [CLUSTER_PLANNED] = "planned",
        [CLUSTER_IDLE] = "idle",
    };
    return names[time];
}

static bool selects(const struct selector *selector, const char *field)
{
    return selector->kind == SELECT_FIELD && selector->field == field_named(field);
}

/* node=^ leaves out whole jobs, even their part on the other nodes, so no capacity fits it. */
enum capacity_source capacity_source_of(const struct query *query)
{
    enum capacity_source source = query_root(query) == ROOT_ALL ? CAPACITY_ROLLUPS : CAPACITY_NONE;
    for (uint32_t i = 0; i < query_depth(query) && source != CAPACITY_NONE; i++) {
        const struct selector *selector = query_selector(query, i);
        if (selects(selector, "partition") || (selects(selector, "node") && !selector->negated))
            source = CAPACITY_NODES;
        else if (selector->kind != SELECT_PERIOD && selector->kind != SELECT_SORT &&
                 !selects(selector, "cluster"))
            source = CAPACITY_NONE;
    }
    return source;
}

static struct field_filters filters_on(const struct render *render, const char *field)
{
    struct field_filters found = {0};
    for (uint32_t i = 0; i < query_depth(render->query); i++)
        if (selects(query_selector(render->query, i), field))
            found.filters[found.count++] =
                filter_of(query_selector(render->query, i), render->site, render->now);
    return found;
}

static void take_cell(struct utilization_row *row, enum capacity_source source,
                      const struct use_cell cells[static MEASURED_COUNT])
{
    for (enum measured_tres i = 0; i < MEASURED_COUNT; i++) {
        if (!g_str_equal(row->tres, measured_names[i]))
            continue;
        if (source == CAPACITY_NODES)
            row->seconds[CLUSTER_ALLOCATED] = cells[i].held_s;
        if (cells[i].measured_s > 0) {
            row->measured_s = cells[i].measured_s;
            row->used_s = cells[i].used_s;
        }
    }
}

static void lay_out(struct use_grid *grid, const struct utilization_table *cells,
                    struct time_axis *months, struct arena *arena)
{
    grid->first_month = time_axis_bucket(months, grid->period.from);
    grid->n_months = time_axis_bucket(months, grid->period.to - 1) - grid->first_month + 1;
    grid->clusters = arena_new(arena, const char *, cells->n_rows + 1);
    for (uint32_t i = 0; i < cells->n_rows; i++)
        if (!g_strv_contains(grid->clusters, cells->rows[i].cluster))
            grid->clusters[grid->n_clusters++] = cells->rows[i].cluster;
}

/* Adds what the view's jobs held and used to the cells. `starts` has a time in each one's month. */
static int add_jobs(struct render *render, struct use_grid *grid, const int64_t *starts,
                    struct utilization *utilization)
{
    struct utilization_table *cells = &utilization->cells;
    g_auto(TimeAxis) months = time_axis_new(grid->zone, UNIT_MONTHS);
    lay_out(grid, cells, &months, render->arena);
    g_autoptr(GBytes) bytes = NULL;
    const int r = use_grid_sum(render, grid, &bytes);
    if (r < 0)
        return r;

    const struct use_sums *sums = g_bytes_get_data(bytes, NULL);
    for (uint32_t i = 0; i < cells->n_rows; i++) {
        struct utilization_row *row = &cells->rows[i];
        const uint32_t month = time_axis_bucket(&months, starts[i]);
        row->month =
            time_axis_name(UNIT_MONTHS, month, arena_new(render->arena, char, BUCKET_NAME_BYTES));
        take_cell(row, utilization->source,
                  &sums->cells[use_grid_index(grid, row->cluster, month)]);
    }
    utilization->warnings = scan_warnings(render, sums->doubts);
    return 0;
}

static bool holds_cluster(const struct render *render, const char *cluster)
{
    return query_holds_owner(render->query, render->site, cluster, "", "");
}

static const char *why_no_rollups(const struct render *render, int r)
{
    if (r < 0)
        return r == -EAGAIN ? "Slurm's usage for this period is not copied yet"
                            : "the copy of Slurm's usage cannot be read; run acctfs check";
    return render->site->entities->no_rollups ? "slurmdbd.conf has DisableRollups"
                                              : "slurmdbd has rolled up nothing for this period";
}

static int from_rollups(struct render *render, struct utilization *utilization)
{
    struct cluster_rollups rollups = {.period = utilization->period};
    const int r = rollup_copy_clusters(cache_rollups(render->cache), render->uid, rollups.period,
                                       render->arena, &rollups);
    struct utilization_table *cells = &utilization->cells;
    int64_t *starts = arena_new(render->arena, int64_t, rollups.n_rows);
    cells->rows = arena_new(render->arena, struct utilization_row, rollups.n_rows);
    for (uint32_t i = 0; i < rollups.n_rows; i++) {
        const struct cluster_usage *usage = &rollups.rows[i];
        if (!holds_cluster(render, usage->cluster))
            continue;
        starts[cells->n_rows] = CLAMP(usage->start, rollups.covered.from, rollups.covered.to - 1);
        struct utilization_row *row = &cells->rows[cells->n_rows++];
        *row = (struct utilization_row){usage->cluster, .tres = usage->tres, .measured_s = UNKNOWN,
                                        .used_s = UNKNOWN};
        for (enum cluster_time time = 0; time < CLUSTER_TIME_COUNT; time++)
            row->reported_s += row->seconds[time] = usage->seconds[time];
    }
    utilization->period = rollups.period;
    if (cells->n_rows == 0) {
        utilization->error = why_no_rollups(render, r);
        return 0;
    }

    utilization->reported_until = rollups.covered.to;
    if (rollups.period.from <= TIME_MIN)
        utilization->period.from = rollups.covered.from;
    if (rollups.period.to >= TIME_MAX)
        utilization->period.to = rollups.covered.to;
    g_autoptr(GTimeZone) machine_zone = g_time_zone_new_local();
    return add_jobs(render, &(struct use_grid){machine_zone, .period = rollups.covered}, starts,
                    utilization);
}

static bool add_name(const char *node, void *names)
{
    g_hash_table_add(names, g_strdup(node));
    return true;
}

/* Adds the chosen nodes to `chosen`, whose names then point into `cluster`. */
static struct capacity choose_nodes(const struct render *render, const struct live_cluster *cluster,
                                    GHashTable *chosen)
{
    const struct owner nobody = {0, render->site->entities->local_cluster, "", ""};
    const struct run_reader reader = {.site = render->site, .owner = &nobody};
    const struct field_filters partitions = filters_on(render, "partition");
    const struct field_filters nodes = filters_on(render, "node");
    g_autoptr(GHashTable) members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < cluster->n_partitions && partitions.count > 0; i++)
        if (filters_hold(&partitions, &reader,
                         &(struct summary){.partition = cluster->partitions[i].name}))
            nodeset_each(cluster->partitions[i].nodes, add_name, members);

    struct capacity sum = {0};
    for (uint32_t i = 0; i < cluster->n_nodes; i++) {
        const struct live_node *node = &cluster->nodes[i];
        if ((partitions.count == 0 || g_hash_table_contains(members, node->name)) &&
            filters_hold(&nodes, &reader, &(struct summary){.nodelist = node->name})) {
            g_hash_table_add(chosen, (void *)node->name);
            capacity_add(&sum, usable_capacity(node));
        }
    }
    return sum;
}

/* Returns why today's nodes are not known, or NULL. */
static const char *ask_for_nodes(struct render *render, struct live_cluster *ret_cluster)
{
    const struct site *site = render->site;
    const bool is_private =
        site->entities->private_nodes ||
        (site->entities->private_partitions && filters_on(render, "partition").count > 0);
    /* Unless the mount is open, only operators read this view, and they may see the nodes. */
    if (is_private && site->visibility == VISIBILITY_OPEN)
        return "PrivateData hides the nodes from some readers of this view";
    if (!holds_cluster(render, site->entities->local_cluster))
        return "only the local cluster's nodes are known";
    const int r = cache_live_cluster(render->cache, render->arena, ret_cluster);
    return r == 0 ? NULL : r == -EACCES ? "slurmctld hides the nodes" : "slurmctld does not answer";
}

/* Gives the part of the period that has passed. An open one begins with the view's first job. */
static int find_past(struct render *render, struct period *period)
{
    period->to = MIN(period->to, render->progress.as_of);
    if (period->from > TIME_MIN)
        return 0;
    struct totals_request request = view_request(render, render->query);
    request.with_stats = true;
    totals_add_table(&request, "", 0);
    g_autoptr(Totals) totals = NULL;
    const int r = view_totals(render, "span", &request, &totals);
    if (r == 0)
        period->from = totals->stats.first_submit ?: period->to;
    return r;
}

/* Makes the cells, and returns the start of each. */
static int64_t *add_capacity(struct render *render, struct capacity capacity, struct period past,
                             struct utilization_table *cells)
{
    const uint64_t counts[MEASURED_COUNT] = {capacity.cpus, capacity.mem_mib, capacity.gpus};
    g_auto(TimeAxis) months = time_axis_new(render->site->zone, UNIT_MONTHS);
    const uint32_t first = time_axis_bucket(&months, past.from);
    const uint32_t end = time_axis_bucket(&months, past.to - 1) + 1;
    const size_t most = (size_t)(end - first) * MEASURED_COUNT;
    int64_t *starts = arena_new(render->arena, int64_t, most);
    cells->rows = arena_new(render->arena, struct utilization_row, most);
    for (uint32_t month = first; month < end; month++) {
        const struct period part = period_intersect(past, time_axis_period(&months, month));
        for (enum measured_tres i = 0; i < MEASURED_COUNT; i++) {
            if (counts[i] == 0)
                continue;
            starts[cells->n_rows] = part.from;
            cells->rows[cells->n_rows++] = (struct utilization_row){
                .cluster = render->site->entities->local_cluster,
                .tres = measured_names[i],
                .seconds = {0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
                .reported_s = counts[i] * period_length_s(part),
                .measured_s = UNKNOWN,
                .used_s = UNKNOWN,
            };
        }
    }
    return starts;
}

static int from_nodes(struct render *render, struct utilization *utilization)
{
    struct live_cluster cluster;
    struct period past = utilization->period;
    utilization->error = ask_for_nodes(render, &cluster);
    const int r = utilization->error ? 0 : find_past(render, &past);
    if (r < 0 || utilization->error)
        return r;

    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    const struct capacity capacity = choose_nodes(render, &cluster, nodes);
    utilization->n_nodes = g_hash_table_size(nodes);
    if (capacity.cpus == 0 || period_length_s(past) == 0) {
        utilization->error = capacity.cpus == 0
                                 ? "none of today's nodes matches"
                                 : "the period has not begun, or has no jobs to begin with";
        return 0;
    }
    utilization->period.from = past.from;
    if (utilization->period.to >= TIME_MAX)
        utilization->period.to = past.to;
    utilization->reported_until = past.to;
    struct use_grid grid = {render->site->zone, past, .partitions = filters_on(render, "partition"),
                            .nodes = filters_on(render, "node").count > 0 ? nodes : NULL};
    return add_jobs(render, &grid, add_capacity(render, capacity, past, &utilization->cells),
                    utilization);
}

int get_utilization(struct render *render, struct utilization *ret_utilization)
{
    struct utilization utilization = {
        .source = capacity_source_of(render->query),
        .period = query_period(render->query, render->site, render->now),
        .warnings = scan_warnings(render, (struct scan_doubts){0}),
    };
    const int r =
        (utilization.source == CAPACITY_NODES ? from_nodes : from_rollups)(render, &utilization);
    if (utilization.period.from <= TIME_MIN)
        utilization.period.from = 0;
    if (utilization.period.to >= TIME_MAX)
        utilization.period.to = 0;
    *ret_utilization = utilization;
    return r;
}

const char *utilization_label(const struct utilization_row *row, enum utilization_key key)
{
    return key == UTILIZATION_BY_CLUSTER ? row->cluster
           : key == UTILIZATION_BY_MONTH ? row->month
                                         : "";
}

static int by_label_and_tres(const void *left, const void *right, void *key)
{
    const struct utilization_row *a = left, *b = right;
    return strcmp(utilization_label(a, *(enum utilization_key *)key),
                  utilization_label(b, *(enum utilization_key *)key))
           ?: g_str_equal(b->tres, "cpu") - g_str_equal(a->tres, "cpu") ?: strcmp(a->tres, b->tres);
}

struct utilization_table utilization_by(const struct utilization *utilization,
                                        enum utilization_key key, struct arena *arena)
{
    const uint32_t n_cells = utilization->cells.n_rows;
    if (n_cells == 0)
        return utilization->cells;
    struct utilization_row *rows =
        arena_copy(arena, utilization->cells.rows, n_cells * sizeof(*rows));
    qsort_r(rows, n_cells, sizeof(*rows), by_label_and_tres, &key);
    struct utilization_row *sum = rows;
    for (const struct utilization_row *more = rows + 1; more < rows + n_cells; more++) {
        if (by_label_and_tres(sum, more, &key) != 0) {
            *++sum = *more;
            continue;
        }
        for (enum cluster_time time = 0; time < CLUSTER_TIME_COUNT; time++)
            sum->seconds[time] = sum_known(sum->seconds[time], more->seconds[time]);
        sum->reported_s += more->reported_s;
        sum->measured_s = sum_known(sum->measured_s, more->measured_s);
        sum->used_s = sum_known(sum->used_s, more->used_s);
    }
    return (struct utilization_table){rows, (uint32_t)(sum - rows) + 1};
}

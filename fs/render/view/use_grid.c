#include "fs/render/view/use_grid.h"

#include "backend/model/nodeset.h"
#include "fs/render/view/view_totals.h"

#include <xxhash.h>

bool filters_hold(const struct field_filters *filters, const struct run_reader *reader,
                  const struct summary *run)
{
    for (uint32_t i = 0; i < filters->count; i++)
        if (!filter_holds(&filters->filters[i], reader, run, 1))
            return false;
    return true;
}

ssize_t use_grid_index(const struct use_grid *grid, const char *cluster, uint32_t month)
{
    for (ssize_t i = 0; i < grid->n_clusters; i++)
        if (strcmp(grid->clusters[i], cluster) == 0)
            return (i * grid->n_months + month - grid->first_month) * MEASURED_COUNT;
    return -1;
}

/* One thread's part of the scan. */
struct use_scan {
    const struct use_grid *grid;
    struct time_axis months;
    struct use_cell *cells;
    bool has_active_jobs;
};

struct node_count {
    GHashTable *wanted;
    uint64_t found, all;
};

static bool count_node(const char *node, void *data)
{
    struct node_count *count = data;
    count->found += g_hash_table_contains(count->wanted, node) ? 1 : 0;
    count->all++;
    return true;
}

/* A run holds and uses the same in each second, and on each of its nodes. */
static void add_run(struct use_scan *scan, const struct match *match, const struct summary *run)
{
    const struct use_grid *grid = scan->grid;
    scan->has_active_jobs |= run->end == 0;
    const struct run_time time = summary_run_time(run, match->reader->as_of);
    const struct period held = period_intersect(time.held, grid->period);
    const double percents[MEASURED_COUNT] = {known(run->cpu_idle_s) ? run->cpu_eff : NAN,
                                             run->mem_eff, run->gpu_eff};
    struct node_count nodes = {grid->nodes, !grid->nodes, !grid->nodes};
    if (grid->nodes)
        nodeset_each(run->nodelist, count_node, &nodes);

    for (int64_t from = held.from; from < held.to && nodes.found > 0;) {
        const ssize_t first =
            use_grid_index(grid, match->owner->cluster, time_axis_bucket(&scan->months, from));
        if (first < 0)
            return;
        struct use_cell *cells = &scan->cells[first];
        const struct period part = period_intersect(held, scan->months.last_period);
        const uint64_t seconds[MEASURED_COUNT] = {run->cpus * run_time_active_s(time, part),
                                                  run->mem_mib * period_length_s(part),
                                                  run->gpus * period_length_s(part)};
        for (enum measured_tres i = 0; i < MEASURED_COUNT; i++) {
            const uint64_t held_s = seconds[i] / nodes.all * nodes.found +
                                    seconds[i] % nodes.all * nodes.found / nodes.all;
            cells[i].held_s += held_s;
            if (isnan(percents[i]))
                continue;
            cells[i].measured_s += held_s;
            cells[i].used_s += (uint64_t)llround((double)held_s * MIN(percents[i], 100) / 100);
        }
        from = part.to;
    }
}

static int add_job(void *data, const struct match *match)
{
    struct use_scan *scan = data;
    for (const struct summary *run = match->runs; run < match->runs + match->n_runs; run++)
        if (!(run->flags & SUMMARY_IMPOSSIBLE) &&
            filters_hold(&scan->grid->partitions, match->reader, run))
            add_run(scan, match, run);
    return 0;
}

/* Of what the rollups or today's nodes decide. The rest follows from the query and the site. */
static uint64_t hash_grid(const struct use_grid *grid)
{
    uint64_t hash = XXH3_64bits(&grid->period, sizeof(grid->period));
    for (uint32_t i = 0; i < grid->n_clusters; i++)
        hash = XXH3_64bits_withSeed(grid->clusters[i], strlen(grid->clusters[i]), hash);
    g_autoptr(GList) nodes = grid->nodes ? g_hash_table_get_keys(grid->nodes) : NULL;
    for (const GList *node = nodes; node; node = node->next)
        hash += XXH3_64bits(node->data, strlen(node->data));
    return hash;
}

int use_grid_sum(struct render *render, const struct use_grid *grid, GBytes **ret_sums)
{
    const struct query_scope scope = view_scope(render, render->query);
    const struct sum_key key = sum_key_of(render, "use", &scope, hash_grid(grid));
    *ret_sums = find_kept_sum(render, &key);
    if (*ret_sums)
        return 0;

    const size_t n_cells = (size_t)grid->n_clusters * grid->n_months * MEASURED_COUNT;
    struct use_scan scans[SCAN_THREADS];
    void *data[SCAN_THREADS];
    for (uint32_t i = 0; i < SCAN_THREADS; i++) {
        scans[i] = (struct use_scan){grid, time_axis_new(grid->zone, UNIT_MONTHS),
                                     .cells = arena_new(render->arena, struct use_cell, n_cells)};
        data[i] = &scans[i];
    }
    const column_set columns = WITH_USE | COLUMNS(flags, gpus) |
                               (grid->partitions.count > 0 ? COLUMN(partition) : 0) |
                               (grid->nodes ? COLUMN(nodelist) : 0);
    const size_t size_bytes = sizeof(struct use_sums) + n_cells * sizeof(struct use_cell);
    g_autofree struct use_sums *sums = g_malloc0(size_bytes);
    const int r = query_scan_in_parallel(&scope, columns, add_job, data, &sums->doubts);

    bool has_active_jobs = false;
    for (struct use_scan *scan = scans; scan < scans + SCAN_THREADS; scan++) {
        for (size_t i = 0; i < n_cells; i++) {
            sums->cells[i].held_s += scan->cells[i].held_s;
            sums->cells[i].measured_s += scan->cells[i].measured_s;
            sums->cells[i].used_s += scan->cells[i].used_s;
        }
        has_active_jobs |= scan->has_active_jobs;
        time_axis_clear(&scan->months);
    }
    if (r < 0)
        return r;
    *ret_sums = g_bytes_new_take(g_steal_pointer(&sums), size_bytes);
    keep_sum(render, &key, (struct result){.bytes = *ret_sums}, has_active_jobs);
    return 0;
}

#include "fs/render/view/usage_tables.h"

#include "backend/base/order.h"
#include "cache/query/pricing.h"

#include <errno.h>
#include <stdlib.h>

enum usage_table {
    OF_OWNERS,
    OF_MONTHS,
    OF_PARTITIONS_AND_SIZES
};

void usage_tables_clear(struct usage_tables *tables)
{
    g_clear_pointer(&tables->totals, totals_unref);
}

static int read_rollups(void *data, struct period period, association_filter *chosen,
                        void *chosen_data, struct arena *arena, struct rollups *ret_rollups)
{
    const struct render *render = data;
    return rollup_copy_sum(cache_rollups(render->cache), render->uid, render->site, period, chosen,
                           chosen_data, arena, ret_rollups);
}

static bool choose_none(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const struct association *unused)
{
    return false;
}

static struct totals_request request_for(struct render *render)
{
    struct rollups rollups;
    if (read_rollups(render, (struct period){0, 0}, choose_none, NULL, render->arena, &rollups) < 0)
        rollups = (struct rollups){0};
    struct totals_request request = view_request(render, render->query);
    request.with_stats = true;
    request.clusters = rollups.clusters;
    request.n_clusters = rollups.n_clusters;
    totals_add_table(&request, OWNER_KEYS,
                     MEASURE_TRES | (query_is_by_owner(render->query) ? MEASURE_EVIDENCE : 0));
    totals_add_table(&request, "month", MEASURE_TRES);
    struct grouping *of_jobs = totals_add_table(&request, "partition", MEASURE_TRES);
    of_jobs->keys[0].of_last_run = true;
    of_jobs->keys[of_jobs->n_keys++] = (struct group_key){"size", KEY_SIZE, .of_last_run = true};
    return request;
}

/* Returns why the totals cannot be compared with sreport, or NULL. */
static const char *compare(struct render *render, const struct totals_request *request,
                           const struct totals *totals, struct sreport_comparison *ret_comparison)
{
    if (!query_is_by_owner(render->query))
        return "sreport has no filter but user, account and cluster";
    if (!sreport_counts_period(totals->period, render->site->zone))
        return "sreport counts whole hours only";
    if (!history_reaches(&render->progress, totals->period.from))
        return "the jobs of this period are still being fetched";

    const int r =
        sreport_compare(request, totals, read_rollups, render, render->arena, ret_comparison);
    if (r == -EAGAIN)
        return "Slurm's usage for this period is not mirrored yet";
    if (r == -EACCES)
        return "slurmdbd hides usage from this mount's user";
    if (r < 0)
        return "the mirror of Slurm's usage cannot be read; run acctfs check";
    if (render->site->entities->no_rollups &&
        tres_seconds_get(&ret_comparison->differences[CAUSE_NOT_ROLLED_UP], COLUMN_NODE) != 0)
        return "sreport lacks jobs of this period, since slurmdbd.conf has DisableRollups";
    return NULL;
}

/* The child of the view root's account that contains the row's account; else the row's own. */
static const char *branch_of(const void *data, const struct tally *row)
{
    const struct render *render = data;
    const char *account = row->labels[BY_ACCOUNT];
    if (query_root(render->query) == ROOT_USER)
        return account;
    const char *top =
        query_root(render->query) == ROOT_ALL ? "root" : query_root_name(render->query);
    for (int depth = 0; account && depth < MAX_ACCOUNT_DEPTH; depth++) {
        const char *parent =
            entities_parent(render->site->entities, row->labels[BY_CLUSTER], account);
        if (g_strcmp0(parent, top) == 0)
            return account;
        account = parent;
    }
    return row->labels[BY_ACCOUNT];
}

struct tally_table by_branch(const struct render *render, const struct tally_table *owners)
{
    return tally_table_regroup(owners, branch_of, render, render->arena);
}

static struct tally_table split_gpu_time(const struct totals *totals, struct arena *arena)
{
    const struct tres_columns *columns = &totals->columns;
    struct tally_table table = {.rows = arena_new(arena, struct tally *, columns->n_names + 1)};
    uint64_t untyped_s = totals->all->amounts.gpu_s;
    for (uint32_t i = 0; i <= columns->n_names; i++) {
        const bool is_rest = i == columns->n_names;
        const char *type = is_rest ? "" : tres_gpu_type(columns->names[i]);
        const uint64_t gpu_s =
            is_rest ? untyped_s : (uint64_t)tres_seconds_get(&totals->all->tres, i);
        if (!type || gpu_s == 0)
            continue;
        table.rows[table.n_rows] = tally_new(arena, type);
        table.rows[table.n_rows++]->amounts.gpu_s = gpu_s;
        untyped_s -= MIN(untyped_s, gpu_s);
    }
    tally_table_sort(&table);
    return table;
}

struct tally_table fill_gaps(const struct tally_table *table, enum time_unit unit,
                             struct arena *arena)
{
    if (table->n_rows == 0)
        return *table;
    const uint64_t first = table->rows[0]->values[0];
    struct tally_table filled = {
        .n_rows = (uint32_t)(table->rows[table->n_rows - 1]->values[0] - first + 1)};
    filled.rows = arena_new(arena, struct tally *, filled.n_rows);
    for (uint32_t i = 0; i < table->n_rows; i++)
        filled.rows[table->rows[i]->values[0] - first] = table->rows[i];
    for (uint32_t i = 0; i < filled.n_rows; i++) {
        if (filled.rows[i])
            continue;
        const union value bucket = {.count = first + i};
        filled.rows[i] = tally_new(
            arena, key_label(&(struct group_key){.kind = KEY_TIME, .unit = unit}, bucket, arena));
        filled.rows[i]->values[0] = bucket.count;
    }
    return filled;
}

static int smallest_first(const void *a, const void *b)
{
    return COMPARE(g_ascii_strtoull((*(struct tally *const *)a)->labels[0], NULL, 10),
                   g_ascii_strtoull((*(struct tally *const *)b)->labels[0], NULL, 10));
}

int get_usage_tables(struct render *render, struct usage_tables *tables)
{
    struct arena *arena = render->arena;
    const struct totals_request request = request_for(render);
    const int r = view_totals(render, "usage", &request, &tables->totals);
    if (r < 0)
        return r;
    const struct tally_table *made = tables->totals->tables;
    tables->users = tally_table_by_key(&made[OF_OWNERS], BY_USER, arena);
    tables->accounts = by_branch(render, &made[OF_OWNERS]);
    tables->clusters = tally_table_by_key(&made[OF_OWNERS], BY_CLUSTER, arena);
    tables->partitions = tally_table_by_key(&made[OF_PARTITIONS_AND_SIZES], 0, arena);
    tables->gpu_types = split_gpu_time(tables->totals, arena);
    tables->months = fill_gaps(&made[OF_MONTHS], UNIT_MONTHS, arena);
    for (uint32_t i = 0; i < tables->months.n_rows; i++)
        if (tables->months.rows[i]->jobs == 0)
            tables->months.rows[i]->amounts.has_cost = has_prices(render->site->config);
    tables->sizes = tally_table_by_key(&made[OF_PARTITIONS_AND_SIZES], 1, arena);
    qsort(tables->sizes.rows, tables->sizes.n_rows, sizeof(struct tally *), smallest_first);
    tables->sreport_error = compare(render, &request, tables->totals, &tables->sreport);
    return 0;
}

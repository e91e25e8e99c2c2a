#include "cache/sync/rollup_table.h"

#include <string.h>

/* The state of one rollup_copy_sum(). */
struct rollup_sum {
    struct rollup_copy *copy;
    struct txn *txn;
    struct arena *arena;
    struct period period;
    struct rollups *rollups;
    GArray *months;    /* struct rollup_month: those that the period touches */
    GArray *part_days; /* struct period: what the table cannot answer */
};

static int take_month(void *data, const void *record)
{
    struct rollup_sum *sum = data;
    const struct rollup_month *month = record;
    if (period_length_s(period_intersect(sum->period, (struct period){month->from, month->to})) >
        0) {
        struct rollup_month copy;
        codec_copy(&rollup_month_schema, month, sum->arena, &copy);
        g_array_append_val(sum->months, copy);
    }
    return 0;
}

/* Adds the spans that begin within `days`. */
static int add_copied(struct rollup_sum *sum, enum rollup_kind kind, int64_t month_start,
                      struct period days)
{
    g_auto(Arena) scratch = {0};
    for (uint32_t i = 0; i < sum->rollups->n_associations; i++, arena_reset(&scratch)) {
        struct rolled_association *each = &sum->rollups->associations[i];
        const struct key key =
            rollup_key(kind, month_start, each->association->cluster, each->association->id);
        struct rolled_usage usage;
        const int r =
            table_get(sum->txn, TABLE_ROLLUPS, &key, &rolled_usage_schema, &scratch, &usage);
        if (r < 0 && r != -ENOENT)
            return r;
        for (uint32_t s = 0; r == 0 && s < usage.n_spans; s++)
            if (period_contains(days, usage.spans[s].start))
                tres_add_all(&each->seconds, &usage.spans[s].seconds, sum->arena);
    }
    return 0;
}

static int add_month(struct rollup_sum *sum, const struct rollup_month *month, bool by_months)
{
    struct period days = period_intersect(sum->period, (struct period){month->from, month->to});
    if (days.from >= month->copied_at)
        return 0;
    if (days.to > month->copied_at)
        days.to = month->to;
    if (days.from == month->from && days.to == month->to)
        return add_copied(sum, by_months ? ROLLUP_MONTH_ROW : ROLLUP_DAYS_SUM, month->from, days);

    struct period ends[2];
    days = rollup_whole_days(month, days, ends);
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
        if (period_length_s(ends[i]) > 0)
            g_array_append_val(sum->part_days, ends[i]);
    return period_length_s(days) > 0 ? add_copied(sum, ROLLUP_DAYS, month->from, days) : 0;
}

static int add_months(struct rollup_sum *sum)
{
    const struct key all = rollup_key(ROLLUP_MONTH, 0, NULL, 0);
    int r = table_each(sum->txn, TABLE_ROLLUPS, &all, &all, &rollup_month_schema, take_month, sum);
    if (r < 0 || sum->months->len == 0)
        return r;

    /* As slurmdbd chooses: its months serve only a period of whole months that are over. */
    const struct rollup_month *months = (const struct rollup_month *)sum->months->data;
    const struct rollup_month *last = &months[sum->months->len - 1];
    const bool by_months = sum->period.from <= months[0].from && sum->period.to == last->to &&
                           last->to <= last->copied_at;
    for (const struct rollup_month *month = months; r == 0 && month <= last; month++)
        r = add_month(sum, month, by_months);
    return r;
}

static int add_part_days(struct rollup_sum *sum, uint32_t uid)
{
    const struct rollups *rollups = sum->rollups;
    const int64_t deadline_us = g_get_monotonic_time() + PART_DAY_TIMEOUT_US;
    for (uint32_t p = 0; p < sum->part_days->len; p++) {
        const struct part_day part = {g_array_index(sum->part_days, struct period, p), FETCH_USAGE};
        g_auto(Reply) reply = {0};
        if (on_demand_ask_as(sum->copy->part_days, &part, uid, deadline_us, &reply) < 0)
            return -EAGAIN;
        g_auto(Arena) scratch = {0};
        struct rolled_usage usage;
        for (size_t at = 0; next_record(&reply, &at, &rolled_usage_schema, &scratch, &usage);) {
            for (uint32_t i = 0; i < rollups->n_associations; i++) {
                struct rolled_association *each = &rollups->associations[i];
                if (each->association->id == usage.association &&
                    strcmp(each->association->cluster, usage.cluster) == 0)
                    tres_add_all(&each->seconds, &usage.spans[0].seconds, sum->arena);
            }
        }
    }
    return 0;
}

static int add_reservations(struct rollup_sum *sum)
{
    const struct key key = rollup_key(ROLLUP_RESERVATIONS, 0, NULL, 0);
    struct reservations all;
    const int r = table_get(sum->txn, TABLE_ROLLUPS, &key, &reservations_schema, sum->arena, &all);
    if (r < 0)
        return r;
    struct rollups *rollups = sum->rollups;
    rollups->reservations = all.rows;
    for (uint32_t i = 0; i < all.n_rows; i++)
        if (all.rows[i].start < sum->period.to && all.rows[i].end > sum->period.from)
            rollups->reservations[rollups->n_reservations++] = all.rows[i];
    return 0;
}

static void list_clusters(struct checkpoint *checkpoint, const struct entities *entities,
                          const struct rollup_extent *extent, struct arena *arena,
                          struct rollups *rollups)
{
    rollups->n_clusters = entities->n_clusters;
    rollups->clusters = arena_new(arena, struct rolled_cluster, entities->n_clusters);
    for (uint32_t c = 0; c < entities->n_clusters; c++) {
        struct rolled_cluster *cluster = &rollups->clusters[c];
        cluster->name = entities->clusters[c];
        for (uint32_t i = 0; i < extent->n_clusters; i++)
            if (strcmp(extent->clusters[i].cluster, cluster->name) == 0)
                cluster->rolled_until = extent->clusters[i].until;
        cluster->oldest_end = checkpoint_oldest_end(checkpoint, cluster->name);
    }
}

static void drop_uncharged(struct rollups *rollups)
{
    uint32_t n_charged = 0;
    for (uint32_t i = 0; i < rollups->n_associations; i++) {
        const struct tres *used = &rollups->associations[i].seconds;
        if (used->cpus || used->mem_mib || used->nodes || used->billing || used->n_others)
            rollups->associations[n_charged++] = rollups->associations[i];
    }
    rollups->n_associations = n_charged;
}

int rollup_copy_sum(struct rollup_copy *copy, uint32_t uid, const struct site *site,
                    struct period period, association_filter *chosen, void *data,
                    struct arena *arena, struct rollups *ret_rollups)
{
    g_autoptr(Txn) txn = NULL;
    int r = store_read(copy->sync->store, &txn);
    if (r < 0)
        return r;
    const struct entities *entities = site->entities;
    const struct key key = rollup_key(ROLLUP_EXTENT, 0, NULL, 0);
    struct rollup_extent extent;
    const bool is_whole =
        table_get(txn, TABLE_ROLLUPS, &key, &rollup_extent_schema, arena, &extent) == 0;
    *ret_rollups = (struct rollups){0};
    list_clusters(copy->sync->checkpoint, entities, is_whole ? &extent : &(struct rollup_extent){0},
                  arena, ret_rollups);
    if (period_length_s(period) == 0)
        return 0;
    if (rollups_are_hidden(site))
        return -EACCES;
    if (!is_whole)
        return -EAGAIN;

    ret_rollups->associations =
        arena_new(arena, struct rolled_association, entities->n_associations);
    for (uint32_t i = 0; i < entities->n_associations; i++)
        if (chosen(data, &entities->associations[i]))
            ret_rollups->associations[ret_rollups->n_associations++].association =
                &entities->associations[i];

    g_autoptr(GArray) months = g_array_new(false, false, sizeof(struct rollup_month));
    g_autoptr(GArray) part_days = g_array_new(false, false, sizeof(struct period));
    struct rollup_sum sum = {copy, txn, arena, period, ret_rollups, months, part_days};
    r = add_reservations(&sum) ?: add_months(&sum);
    g_clear_pointer(&txn, txn_abort);
    r = r ?: add_part_days(&sum, uid);
    drop_uncharged(ret_rollups);
    return r;
}

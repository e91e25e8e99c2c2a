/* Stores the clusters' own usage, and adds it up as `sreport cluster utilization` does. */
#include "cache/sync/rollup_table.h"
#include "cache/sync/saved_state.h"

#include <string.h>

static const struct codec_field month_fields[] = {
    CODEC_RECORD(1, struct cluster_month, calendar, rollup_month_schema),
    CODEC_INT(2, struct cluster_month, hours_from),
    CODEC_LIST(3, struct cluster_month, spans, cluster_usage_schema),
    CODEC_LIST(4, struct cluster_month, totals, cluster_usage_schema),
};
static const struct schema month_schema = CODEC_SCHEMA(struct cluster_month, month_fields);

static struct key key_at(int64_t time)
{
    return rollup_key(ROLLUP_CLUSTERS, MAX(time, 1), NULL, 0);
}

static bool is_stored(struct store *store, const struct cluster_month *month)
{
    g_auto(Arena) arena = {0};
    struct cluster_month stored;
    return saved_get(store, TABLE_ROLLUPS, key_at(month->calendar.from), &month_schema, &arena,
                     &stored) == 0 &&
           codec_equal(&month_schema, &stored, month);
}

/* Also removes a month of another time zone that begins within this one, or after today's. */
static int replace_month(struct txn *txn, const struct cluster_month *month)
{
    const struct rollup_month *calendar = &month->calendar;
    const struct key first = key_at(calendar->from);
    const struct key last = key_at(month->hours_from < calendar->to ? TIME_MAX : calendar->to - 1);
    return table_remove(txn, TABLE_ROLLUPS, &first, &last)
               ?: table_put(txn, TABLE_ROLLUPS, &first, &month_schema, month);
}

int rollup_store_clusters(struct rollup_copy *copy, const struct cluster_month *months,
                          uint32_t n_months, GError **error)
{
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    for (uint32_t i = 0; i < n_months; i++)
        if (!is_stored(copy->sync->store, &months[i]))
            g_ptr_array_add(changed, (void *)&months[i]);
    if (changed->len == 0)
        return 0;

    g_autoptr(Txn) txn = NULL;
    int r = store_write(copy->sync->store, &txn);
    for (uint32_t i = 0; r == 0 && i < changed->len; i++)
        r = replace_month(txn, changed->pdata[i]);
    r = r ?: txn_commit(g_steal_pointer(&txn));
    for (uint32_t i = 0; i < changed->len; i++)
        rollup_expire_part_days(copy, &((const struct cluster_month *)changed->pdata[i])->calendar);
    return write_result(r, error);
}

/* The state of one rollup_copy_clusters(). */
struct cluster_sum {
    struct rollup_copy *copy;
    uint32_t uid;
    struct arena *arena;
    struct cluster_rollups *rollups;
    int64_t deadline_us;
    GArray *months; /* struct cluster_month: those that the period touches, oldest first */
    GArray *rows;   /* struct cluster_usage */
};

static int take_month(void *data, const void *record)
{
    struct cluster_sum *sum = data;
    struct cluster_month month;
    if (((const struct cluster_month *)record)->calendar.to > sum->rollups->period.from) {
        codec_copy(&month_schema, record, sum->arena, &month);
        g_array_append_val(sum->months, month);
    }
    return 0;
}

static int stop(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const void *record)
{
    return 1;
}

/* All months are stored together at first, so any of them shows that there is a copy. */
static int read_months(struct cluster_sum *sum)
{
    const struct period period = sum->rollups->period;
    const struct key all = rollup_key(ROLLUP_CLUSTERS, 0, NULL, 0);
    const struct key first = key_at(period.from - (int64_t)32 * DAY_S);
    const struct key last = key_at(period.to - 1);
    g_autoptr(Txn) txn = NULL;
    const int r = store_read(sum->copy->sync->store, &txn)
                      ?: table_each(txn, TABLE_ROLLUPS, &all, &all, &month_schema, stop, NULL);
    if (r <= 0)
        return r ?: -EAGAIN;
    if (period_length_s(period) == 0)
        return 0;
    return table_each(txn, TABLE_ROLLUPS, &first, &last, &month_schema, take_month, sum);
}

/* slurmdbd's hours are those of its zone, which may begin at half past. */
static struct period hour_around(const struct rollup_month *month, int64_t time)
{
    const struct period day = rollup_day_around(month, time);
    const int64_t from = time - (time - day.from) % HOUR_S;
    return (struct period){from, MIN(from + HOUR_S, day.to)};
}

static struct period whole_hours(struct period period, const struct rollup_month *first,
                                 const struct rollup_month *last)
{
    if (period.from > first->from)
        period.from = hour_around(first, period.from).from;
    if (period.to < last->to)
        period.to = hour_around(last, period.to - 1).to;
    return period;
}

/* The rows of the month that is being added are the last. */
static struct cluster_usage *row_for(struct cluster_sum *sum, int64_t month_start,
                                     const struct cluster_usage *usage)
{
    for (uint32_t i = sum->rows->len; i-- > 0;) {
        struct cluster_usage *row = &g_array_index(sum->rows, struct cluster_usage, i);
        if (row->start != month_start)
            break;
        if (strcmp(row->tres, usage->tres) == 0 && strcmp(row->cluster, usage->cluster) == 0)
            return row;
    }
    const struct cluster_usage added = {arena_strdup(sum->arena, usage->cluster),
                                        arena_strdup(sum->arena, usage->tres),
                                        .start = month_start};
    g_array_append_val(sum->rows, added);
    return &g_array_index(sum->rows, struct cluster_usage, sum->rows->len - 1);
}

static void add_usage(struct cluster_sum *sum, const struct rollup_month *month,
                      const struct cluster_usage *usage, int64_t end)
{
    static const uint64_t nothing[CLUSTER_TIME_COUNT];
    if (!*usage->tres || strcmp(usage->tres, "energy") == 0 ||
        memcmp(usage->seconds, nothing, sizeof(nothing)) == 0)
        return;
    struct cluster_usage *row = row_for(sum, month->from, usage);
    for (enum cluster_time time = 0; time < CLUSTER_TIME_COUNT; time++)
        row->seconds[time] += usage->seconds[time];

    struct period *covered = &sum->rollups->covered;
    *covered = (struct period){MIN(covered->from, usage->start), MAX(covered->to, end)};
}

static int add_part_day(struct cluster_sum *sum, const struct rollup_month *month,
                        struct period hours)
{
    if (period_length_s(hours) == 0)
        return 0;
    g_auto(Reply) reply = {0};
    const struct part_day part = {hours, FETCH_CLUSTER_USAGE};
    if (on_demand_ask_as(sum->copy->part_days, &part, sum->uid, sum->deadline_us, &reply) < 0)
        return -EAGAIN;
    g_auto(Arena) scratch = {0};
    struct cluster_usage usage;
    for (size_t at = 0; next_record(&reply, &at, &cluster_usage_schema, &scratch, &usage);)
        add_usage(sum, month, &usage, hour_around(month, usage.start).to);
    return 0;
}

static int add_spans(struct cluster_sum *sum, const struct cluster_month *month)
{
    const struct rollup_month *calendar = &month->calendar;
    const struct period period = sum->rollups->period;
    const struct period past =
        period_intersect(period, (struct period){calendar->from, month->hours_from});
    const struct period today =
        period_intersect(period, (struct period){month->hours_from, calendar->to});
    struct period days = {0}, ends[2] = {0};
    if (period_length_s(past) > 0)
        days = rollup_whole_days(calendar, past, ends);

    for (uint32_t i = 0; i < month->n_spans; i++) {
        const struct cluster_usage *span = &month->spans[i];
        if (period_contains(days, span->start))
            add_usage(sum, calendar, span, rollup_day_around(calendar, span->start).to);
        else if (period_contains(today, span->start))
            add_usage(sum, calendar, span, hour_around(calendar, span->start).to);
    }
    return add_part_day(sum, calendar, ends[0]) ?: add_part_day(sum, calendar, ends[1]);
}

static int add_months(struct cluster_sum *sum)
{
    const struct cluster_month *first = (const struct cluster_month *)sum->months->data;
    const struct cluster_month *last = first + sum->months->len - 1;
    const struct period period = sum->rollups->period =
        whole_hours(sum->rollups->period, &first->calendar, &last->calendar);

    /* As slurmdbd chooses: its months serve only a period of whole months that are over. */
    const bool by_months = period.from <= first->calendar.from && period.to == last->calendar.to &&
                           last->hours_from == last->calendar.to;
    int r = 0;
    for (const struct cluster_month *month = first; r == 0 && month <= last; month++) {
        for (uint32_t i = 0; by_months && i < month->n_totals; i++)
            add_usage(sum, &month->calendar, &month->totals[i], month->calendar.to);
        r = by_months ? 0 : add_spans(sum, month);
    }
    return r;
}

int rollup_copy_clusters(struct rollup_copy *copy, uint32_t uid, struct period period,
                         struct arena *arena, struct cluster_rollups *ret_rollups)
{
    g_autoptr(GArray) months = g_array_new(false, false, sizeof(struct cluster_month));
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct cluster_usage));
    struct cluster_rollups rollups = {period, .covered = {TIME_MAX, TIME_MIN}};
    const int64_t deadline_us = g_get_monotonic_time() + PART_DAY_TIMEOUT_US;
    struct cluster_sum sum = {copy, uid, arena, &rollups, deadline_us, months, rows};
    const int r = read_months(&sum) ?: months->len > 0 ? add_months(&sum) : 0;
    if (r < 0)
        return r;
    rollups.n_rows = rows->len;
    if (rows->len > 0)
        rollups.rows = arena_copy(arena, rows->data, rows->len * sizeof(struct cluster_usage));
    *ret_rollups = rollups;
    return 0;
}

#include "backend/base/order.h"
#include "backend/config/calendar.h"
#include "cache/sync/rollup_table.h"
#include "cache/sync/saved_state.h"
#include "cache/sync/slicer.h"

#include <string.h>
#include <xxhash.h>

enum {
    /* A pass that finds nothing new is followed by a sleep this many times as long. */
    SLEEP_PER_WORK = 20,
    MAX_SLEEP_POLLS = 5,
    /* Months whose marks are unchanged take turns at being compared, for this long in each pass. */
    COMPARING_MS = 50,
    DAYS_PER_QUERY = 16,
    MAX_MONTH_DAYS = 31,
    MAX_PART_DAYS = 64,
};

static const struct codec_field month_fields[] = {
    CODEC_INT(1, struct rollup_month, from),
    CODEC_INT(2, struct rollup_month, to),
    CODEC_LIST(3, struct rollup_month, days, bound_schema),
    CODEC_INT(4, struct rollup_month, copied_at),
    CODEC_UINT(5, struct rollup_month, marks),
    CODEC_UINT(6, struct rollup_month, content),
};
const struct schema rollup_month_schema = CODEC_SCHEMA(struct rollup_month, month_fields);

static const struct codec_field mark_fields[] = {
    CODEC_TEXT(1, struct rolled_mark, cluster),
    CODEC_INT(2, struct rolled_mark, until),
};
static const struct schema mark_schema = CODEC_SCHEMA(struct rolled_mark, mark_fields);

static const struct codec_field extent_fields[] = {
    CODEC_LIST(1, struct rollup_extent, clusters, mark_schema),
};
const struct schema rollup_extent_schema = CODEC_SCHEMA(struct rollup_extent, extent_fields);

struct key rollup_key(enum rollup_kind kind, int64_t month_start, const char *cluster,
                      uint32_t association)
{
    struct key key = {0};
    key_add_u32(&key, kind);
    if (month_start != 0)
        key_add_time(&key, month_start);
    if (cluster) {
        key_add_text(&key, cluster);
        key_add_u32(&key, association);
    }
    return key;
}

struct period rollup_day_around(const struct rollup_month *month, int64_t time)
{
    struct period day = {month->from, month->to};
    for (uint32_t i = 0; i < month->n_days; i++) {
        if (month->days[i].time > time)
            return (struct period){day.from, month->days[i].time};
        day.from = month->days[i].time;
    }
    return day;
}

struct period rollup_whole_days(const struct rollup_month *month, struct period period,
                                struct period ret_ends[static 2])
{
    const struct period first = rollup_day_around(month, period.from);
    const struct period last = rollup_day_around(month, period.to - 1);
    struct period days = period;
    if (first.from < period.from)
        days.from = MIN(first.to, period.to);
    if (last.to > period.to)
        days.to = MAX(last.from, days.from);
    ret_ends[0] = (struct period){period.from, days.from};
    ret_ends[1] = (struct period){days.to, period.to};
    return days;
}

static bool begins_within(const void *part_day, const void *period)
{
    return period_contains(*(const struct period *)period,
                           ((const struct part_day *)part_day)->hours.from);
}

void rollup_expire_part_days(struct rollup_copy *copy, const struct rollup_month *month)
{
    on_demand_expire(copy->part_days, begins_within, &(struct period){month->from, month->to});
}

bool rollups_are_hidden(const struct site *site)
{
    const struct entities *entities = site->entities;
    return known(entities->asked_by) && !entities->sees_everything &&
           (entities->dbd_privacy ?: site->config->dbd_privacy) != PRIVACY_NONE;
}

bool rollup_copy_was_tried(const struct rollup_copy *copy, uint64_t gaps_added)
{
    return copy->tried_at == gaps_added;
}

int64_t rollup_copy_oldest_usage(const struct rollup_copy *copy)
{
    return copy->oldest_usage;
}

/* One check of all of slurmdbd's rollups. */
typedef struct rollup_pass {
    struct rollup_copy *copy;
    struct arena arena;
    GTimeZone *zone;
    int64_t now;
    struct period today;
    GArray *months;   /* struct rollup_month, newest first, back to SLURMDBD_EPOCH */
    GArray *clusters; /* struct rolled_mark */
    GArray *totals;   /* struct cluster_usage, of months */
    GArray *spans;    /* struct cluster_usage, of days and of today's hours */
    int64_t oldest;   /* of any usage or job */
} RollupPass;

static void pass_clear(struct rollup_pass *pass)
{
    arena_clear(&pass->arena);
    g_time_zone_unref(pass->zone);
    g_array_unref(pass->months);
    g_array_unref(pass->clusters);
    g_array_unref(pass->totals);
    g_array_unref(pass->spans);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RollupPass, pass_clear)

static struct rollup_month month_around(struct rollup_pass *pass, int64_t time)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, pass->zone);
    int year, number;
    g_date_time_get_ymd(local, &year, &number, NULL);
    g_autoptr(GDateTime) first = g_date_time_new_utc(year, number, 1, 0, 0, 0);
    const int64_t wall_s = g_date_time_to_unix(first);
    const uint32_t length = g_date_get_days_in_month((GDateMonth)number, (GDateYear)year);

    struct rollup_month month = {
        .from = instant_of_wall_time(pass->zone, wall_s),
        .to = instant_of_wall_time(pass->zone, wall_s + (int64_t)length * DAY_S),
        .days = arena_new(&pass->arena, struct bound, length - 1),
        .n_days = length - 1,
        .copied_at = pass->now};
    for (uint32_t i = 0; i < month.n_days; i++)
        month.days[i].time = instant_of_wall_time(pass->zone, wall_s + (int64_t)(i + 1) * DAY_S);
    return month;
}

static struct rollup_month *month_at(const struct rollup_pass *pass, uint32_t index)
{
    return &g_array_index(pass->months, struct rollup_month, index);
}

static struct rollup_pass pass_begin(struct rollup_copy *copy)
{
    struct rollup_pass pass = {.copy = copy,
                               .zone = g_time_zone_new_local(),
                               .now = MAX(wall_now(), SLURMDBD_EPOCH + 2 * MAX_MONTH_DAYS * DAY_S),
                               .months = g_array_new(false, false, sizeof(struct rollup_month)),
                               .clusters = g_array_new(false, false, sizeof(struct rolled_mark)),
                               .totals = g_array_new(false, false, sizeof(struct cluster_usage)),
                               .spans = g_array_new(false, false, sizeof(struct cluster_usage))};
    const struct checkpoint_state jobs = checkpoint_get(copy->sync->checkpoint);
    pass.oldest = jobs.oldest_submit ?: pass.now;

    for (int64_t time = pass.now; time >= SLURMDBD_EPOCH;) {
        struct rollup_month month = month_around(&pass, time);
        month.marks = jobs.scope;
        g_array_append_val(pass.months, month);
        time = MIN(month.from, time) - 1;
    }
    pass.today = rollup_day_around(month_at(&pass, 0), pass.now);
    month_at(&pass, 0)->marks += (uint64_t)pass.today.from;
    return pass;
}

static void note_rolled_until(struct rollup_pass *pass, const char *cluster, int64_t until)
{
    for (uint32_t i = 0; i < pass->clusters->len; i++) {
        struct rolled_mark *noted = &g_array_index(pass->clusters, struct rolled_mark, i);
        if (strcmp(noted->cluster, cluster) == 0) {
            noted->until = MAX(noted->until, until);
            return;
        }
    }
    const struct rolled_mark added = {arena_strdup(&pass->arena, cluster), until};
    g_array_append_val(pass->clusters, added);
}

static int fetch_cluster_usage(struct rollup_copy *copy, struct period period, struct reply *reply,
                               GError **error)
{
    const struct fetch_request request = {
        .kind = FETCH_CLUSTER_USAGE, .from = period.from, .to = period.to};
    return threads_ask(copy->sync->threads, THREAD_ROLLUPS, request, reply, error);
}

/* It changes when the usage of associations is likely to have changed. */
static uint64_t digest_of(const struct cluster_usage *usage)
{
    const uint64_t numbers[] = {usage->seconds[CLUSTER_ALLOCATED],
                                usage->seconds[CLUSTER_PLANNED_DOWN], usage->overcommitted_s,
                                (uint64_t)usage->start, g_str_hash(usage->tres)};
    return XXH3_64bits(numbers, sizeof(numbers));
}

/* `span_s` is about how long each row lasts; 0 for months, which do not count as progress. */
static int take_clusters(struct rollup_pass *pass, struct period period, int64_t span_s,
                         GError **error)
{
    g_auto(Reply) reply = {0};
    const int r = fetch_cluster_usage(pass->copy, period, &reply, error);
    struct cluster_usage usage;
    for (size_t at = 0; r == 0 && reply_next(&reply, &at, FRAME_RECORD, &cluster_usage_schema,
                                             &pass->arena, &usage);) {
        uint32_t i = 0;
        while (i + 1 < pass->months->len && month_at(pass, i)->from > usage.start)
            i++;
        month_at(pass, i)->marks += digest_of(&usage);
        pass->oldest = MIN(pass->oldest, usage.start);
        if (span_s > 0)
            note_rolled_until(pass, usage.cluster, MIN(usage.start + span_s, period.to));
        if (span_s != HOUR_S || usage.start >= pass->today.from)
            g_array_append_val(span_s > 0 ? pass->spans : pass->totals, usage);
    }
    return r;
}

/* slurmdbd answers from its months, days or hours, as the bounds of the period suggest. */
static int take_all_clusters(struct rollup_pass *pass, GError **error)
{
    const struct rollup_month *first = month_at(pass, pass->months->len - 1);
    const struct period months = {first->from, month_at(pass, 0)->from};
    const struct period days = {first->days[0].time, pass->today.from};
    const struct period hours = {pass->today.from - HOUR_S, pass->today.to + HOUR_S};
    return take_clusters(pass, months, 0, error) ?: take_clusters(pass, days, DAY_S, error)
           ?: take_clusters(pass, hours, HOUR_S, error);
}

static int by_newest_start(const void *a, const void *b)
{
    return COMPARE(((const struct cluster_usage *)b)->start,
                   ((const struct cluster_usage *)a)->start);
}

/* Gives the rows from *next on that begin at `from` or later, and moves *next past them. */
static struct cluster_usage *rows_since(GArray *rows, int64_t from, uint32_t *next,
                                        uint32_t *ret_count)
{
    const uint32_t first = *next;
    while (*next < rows->len && g_array_index(rows, struct cluster_usage, *next).start >= from)
        ++*next;
    *ret_count = *next - first;
    return *ret_count > 0 ? &g_array_index(rows, struct cluster_usage, first) : NULL;
}

static int copy_clusters(struct rollup_pass *pass, GError **error)
{
    struct cluster_month *months = arena_new(&pass->arena, struct cluster_month, pass->months->len);
    g_array_sort(pass->spans, by_newest_start);
    g_array_sort(pass->totals, by_newest_start);
    for (uint32_t i = 0, span = 0, total = 0; i < pass->months->len; i++) {
        const struct rollup_month *month = month_at(pass, i);
        months[i].calendar = (struct rollup_month){month->from, month->to, .days = month->days,
                                                   .n_days = month->n_days};
        months[i].hours_from = MIN(month->to, pass->today.from);
        months[i].spans = rows_since(pass->spans, month->from, &span, &months[i].n_spans);
        months[i].totals = rows_since(pass->totals, month->from, &total, &months[i].n_totals);
    }
    return rollup_store_clusters(pass->copy, months, pass->months->len, error);
}

/* Appends the frames of one reply: a span for each day of `by_days`, or one if that is NULL. */
static int fetch_usage(struct rollup_copy *copy, struct period period,
                       const struct rollup_month *by_days, GString *frames, GError **error)
{
    if (period_length_s(period) == 0)
        return 0;
    struct bound bounds[MAX_MONTH_DAYS];
    struct fetch_request request = {.kind = FETCH_USAGE,
                                    .from = period.from,
                                    .to = period.to,
                                    .narrowed = true,
                                    .bounds = bounds};
    for (uint32_t i = 0; by_days && i < by_days->n_days; i++)
        if (by_days->days[i].time > period.from && by_days->days[i].time < period.to)
            bounds[request.n_bounds++] = by_days->days[i];
    g_auto(Reply) reply = {0};
    const int r = threads_ask(copy->sync->threads, THREAD_ROLLUPS, request, &reply, error);
    if (r == 0)
        g_string_append_len(frames, reply.frames->str, (gssize)reply.frames->len);
    return r;
}

/* Adds the spans of `usage` to what the month has of its association so far. */
static int put_days(struct txn *txn, int64_t month_start, const struct rolled_usage *usage,
                    struct arena *arena)
{
    struct key key = rollup_key(ROLLUP_DAYS, month_start, usage->cluster, usage->association);
    struct rolled_usage earlier;
    if (table_get(txn, TABLE_ROLLUPS, &key, &rolled_usage_schema, arena, &earlier) < 0)
        earlier.n_spans = 0;
    struct rolled_usage days = {.n_spans = earlier.n_spans + usage->n_spans};
    struct rolled_span sum = {.start = month_start};
    days.spans = arena_new(arena, struct rolled_span, days.n_spans);
    for (uint32_t i = 0; i < days.n_spans; i++) {
        days.spans[i] = i < earlier.n_spans ? earlier.spans[i] : usage->spans[i - earlier.n_spans];
        tres_add_all(&sum.seconds, &days.spans[i].seconds, arena);
    }
    const int r = table_put(txn, TABLE_ROLLUPS, &key, &rolled_usage_schema, &days);
    key = rollup_key(ROLLUP_DAYS_SUM, month_start, usage->cluster, usage->association);
    return r
               ?: table_put(txn, TABLE_ROLLUPS, &key, &rolled_usage_schema,
                            &(struct rolled_usage){.spans = &sum, .n_spans = 1});
}

static int put_month(struct txn *txn, int64_t month_start, const struct reply *days,
                     const struct reply *row)
{
    int r = 0;
    for (enum rollup_kind kind = ROLLUP_DAYS; r == 0 && kind <= ROLLUP_MONTH_ROW; kind++) {
        const struct key all = rollup_key(kind, month_start, NULL, 0);
        r = table_remove(txn, TABLE_ROLLUPS, &all, &all);
    }
    g_auto(Arena) arena = {0};
    struct rolled_usage usage;
    for (size_t at = 0; r == 0 && next_record(days, &at, &rolled_usage_schema, &arena, &usage);)
        r = put_days(txn, month_start, &usage, &arena);
    for (size_t at = 0; r == 0 && next_record(row, &at, &rolled_usage_schema, &arena, &usage);) {
        const struct key key =
            rollup_key(ROLLUP_MONTH_ROW, month_start, usage.cluster, usage.association);
        r = table_put(txn, TABLE_ROLLUPS, &key, &rolled_usage_schema, &usage);
    }
    return r;
}

/* Fetches a month, and writes it if it differs from `stored`, which may be NULL. */
static int copy_month(struct rollup_pass *pass, struct rollup_month *month,
                      const struct rollup_month *stored, GError **error)
{
    struct rollup_copy *copy = pass->copy;
    g_auto(Reply) days = {.frames = g_string_new(NULL)};
    g_auto(Reply) row = {.frames = g_string_new(NULL)};
    /* A whole month would be answered from the months, and today from the hours. */
    const struct period whole = {month->from, month->to};
    const int64_t until = MIN(month->to, pass->today.from);
    const int64_t middle = MIN(month->days[DAYS_PER_QUERY - 1].time, until);
    int r = fetch_usage(copy, (struct period){month->from, middle}, month, days.frames, error)
            ?: fetch_usage(copy, (struct period){middle, until}, month, days.frames, error)
            ?: fetch_usage(copy, period_intersect(whole, pass->today), NULL, days.frames, error)
            ?: fetch_usage(copy, until == month->to ? whole : (struct period){0}, NULL, row.frames, error);
    if (r < 0)
        return r;

    month->content = XXH3_64bits_withSeed(row.frames->str, row.frames->len,
                                          XXH3_64bits(days.frames->str, days.frames->len));
    if (stored && stored->content == month->content && stored->marks == month->marks)
        return 0;
    g_autoptr(Txn) txn = NULL;
    const struct key key = rollup_key(ROLLUP_MONTH, month->from, NULL, 0);
    r = store_write(copy->sync->store, &txn) ?: put_month(txn, month->from, &days, &row)
        ?: table_put(txn, TABLE_ROLLUPS, &key, &rollup_month_schema, month) ?: txn_commit(g_steal_pointer(&txn));
    rollup_expire_part_days(copy, month);
    return write_result(r, error);
}

/*
 * An answer is kept until its month changes, or until it makes room for another. Requests that keep
 * coming must not hold up a pass; each has woken the thread, so the next round takes them.
 */
static int fetch_part_days(struct rollup_copy *copy, GError **error)
{
    struct part_day part;
    for (uint32_t n = 0; n < MAX_PART_DAYS && on_demand_next(copy->part_days, &part); n++) {
        g_auto(Reply) reply = {.frames = g_string_new(NULL)};
        const int r = part.kind == FETCH_USAGE
                          ? fetch_usage(copy, part.hours, NULL, reply.frames, error)
                          : fetch_cluster_usage(copy, part.hours, &reply, error);
        if (r < 0)
            return r;
        on_demand_answer(copy->part_days, &part, 0, &reply, TIME_MAX);
    }
    return 0;
}

static int put_if_changed(struct rollup_pass *pass, enum rollup_kind kind,
                          const struct schema *schema, const void *record, GError **error)
{
    struct store *store = pass->copy->sync->store;
    const struct key key = rollup_key(kind, 0, NULL, 0);
    void *stored = arena_alloc(&pass->arena, 1, schema->size_bytes);
    if (saved_get(store, TABLE_ROLLUPS, key, schema, &pass->arena, stored) == 0 &&
        codec_equal(schema, stored, record))
        return 0;
    return saved_put(store, TABLE_ROLLUPS, key, schema, record, error);
}

static int copy_reservations(struct rollup_pass *pass, GError **error)
{
    g_auto(Reply) reply = {0};
    const int r = threads_ask(pass->copy->sync->threads, THREAD_ROLLUPS,
                              (struct fetch_request){.kind = FETCH_RESERVATIONS}, &reply, error);
    if (r < 0 && r != -EACCES)
        return r;
    g_clear_error(error);
    struct reservations all;
    reply_record(&reply, &reservations_schema, &pass->arena, &all);
    return put_if_changed(pass, ROLLUP_RESERVATIONS, &reservations_schema, &all, error);
}

/* Stops at a stored month that the calendar does not have; else notes how old it is. */
static int check_stored_month(void *data, const void *record)
{
    struct rollup_pass *pass = data;
    const struct rollup_month *stored = record;
    pass->oldest = MIN(pass->oldest, stored->from);
    for (uint32_t i = 0; i < pass->months->len; i++)
        if (month_at(pass, i)->from == stored->from && month_at(pass, i)->to == stored->to)
            return 0;
    return 1;
}

/* After a change of zone, a step of the clock or damage, the copy starts over. */
static int drop_if_foreign(struct rollup_pass *pass, GError **error)
{
    struct store *store = pass->copy->sync->store;
    const struct key months = rollup_key(ROLLUP_MONTH, 0, NULL, 0);
    g_autoptr(Txn) txn = NULL;
    if (store_read(store, &txn) < 0 ||
        table_each(txn, TABLE_ROLLUPS, &months, &months, &rollup_month_schema, check_stored_month,
                   pass) == 0)
        return 0;
    g_clear_pointer(&txn, txn_abort);
    const struct key first = rollup_key(ROLLUP_EXTENT, 0, NULL, 0);
    const struct key last = rollup_key(ROLLUP_MONTH_ROW, 0, NULL, 0);
    return write_result(store_write(store, &txn) ?: table_remove(txn, TABLE_ROLLUPS, &first, &last)
                        ?: txn_commit(g_steal_pointer(&txn)), error);
}

/* Fetches a month if its marks have changed, or in any case if `compares` is set. */
static int refresh_month(struct rollup_pass *pass, uint32_t index, bool compares, GError **error)
{
    struct rollup_month *month = month_at(pass, index);
    struct rollup_month stored;
    const struct key key = rollup_key(ROLLUP_MONTH, month->from, NULL, 0);
    const bool is_stored = saved_get(pass->copy->sync->store, TABLE_ROLLUPS, key,
                                     &rollup_month_schema, &pass->arena, &stored) == 0;
    if (is_stored && stored.marks == month->marks && !compares)
        return 0;
    return copy_month(pass, month, is_stored ? &stored : NULL, error)
               ?: fetch_part_days(pass->copy, error);
}

/* Returns in *ret_cost_us what a pass costs when nothing has changed. */
static int run_pass(struct rollup_copy *copy, const struct site *site, int64_t *ret_cost_us,
                    GError **error)
{
    g_auto(RollupPass) pass = pass_begin(copy);
    int64_t began_us = g_get_monotonic_time();
    int r = take_all_clusters(&pass, error) ?: copy_clusters(&pass, error);
    /* PrivateData hides the usage of associations, but never that of a cluster. */
    const bool is_hidden = rollups_are_hidden(site);
    r = r ?: is_hidden ? 0 : copy_reservations(&pass, error);
    *ret_cost_us = g_get_monotonic_time() - began_us;
    if (is_hidden)
        return r;
    r = r ?: drop_if_foreign(&pass, error);

    uint32_t n_months = 1;
    while (n_months < pass.months->len && month_at(&pass, n_months)->to > pass.oldest)
        n_months++;
    for (uint32_t i = 0; r == 0 && i < n_months; i++)
        r = refresh_month(&pass, i, false, error);
    const struct rollup_extent extent = {(struct rolled_mark *)pass.clusters->data,
                                         pass.clusters->len};
    r = r ?: put_if_changed(&pass, ROLLUP_EXTENT, &rollup_extent_schema, &extent, error);

    /* Usage can move between associations, or lack a cluster's, without a change of marks. */
    began_us = g_get_monotonic_time();
    for (uint32_t n = 0;
         r == 0 && n < n_months && g_get_monotonic_time() - began_us < (int64_t)COMPARING_MS * 1000;
         n++)
        r = refresh_month(&pass, copy->turn++ % n_months, true, error);
    *ret_cost_us += g_get_monotonic_time() - began_us;
    return r;
}

/* For the progress bar, which has nothing else to measure the backfill against. */
static void find_oldest_usage(struct rollup_copy *copy)
{
    g_auto(RollupPass) pass = pass_begin(copy);
    pass.oldest = TIME_MAX;
    if (take_all_clusters(&pass, NULL) == 0 && pass.oldest != TIME_MAX)
        copy->oldest_usage = pass.oldest;
}

static int64_t rollup_copy_round(void *part, GError **error)
{
    struct rollup_copy *copy = part;
    g_autoptr(Site) site = publisher_site(copy->sync->publisher);
    /* The oldest job says how far back the copy must reach, so the history comes first. */
    const struct checkpoint_state jobs = checkpoint_get(copy->sync->checkpoint);
    const bool is_due = jobs.complete && (copy->tried_at != jobs.gaps_added ||
                                          g_get_monotonic_time() >= copy->due_us);
    if (!jobs.complete && !copy->has_run)
        find_oldest_usage(copy);
    copy->has_run = true;

    int r = fetch_part_days(copy, error);
    int64_t cost_us = 0;
    if (r == 0 && is_due)
        r = run_pass(copy, site, &cost_us, error);
    const int64_t poll_us = threads_status(copy->sync->threads, NULL).poll_us;
    if (r == 0 && is_due)
        copy->due_us = g_get_monotonic_time() +
                       CLAMP(cost_us * SLEEP_PER_WORK, poll_us, MAX_SLEEP_POLLS * poll_us);
    if (is_due)
        copy->tried_at = jobs.gaps_added;
    return MAX(copy->due_us - g_get_monotonic_time(), SECOND_US);
}

static void rollup_copy_free(void *copy)
{
    on_demand_free(((struct rollup_copy *)copy)->part_days);
    g_free(copy);
}

struct rollup_copy *rollup_copy_add(const struct sync_parts *sync)
{
    const struct on_demand_rules rules = {.thread = THREAD_ROLLUPS,
                                          .key_bytes = sizeof(struct part_day),
                                          .overdue_us = PART_DAY_TIMEOUT_US,
                                          .gives_up_early = true,
                                          .max_pending = MAX_PART_DAYS,
                                          .max_keys = MAX_PART_DAYS,
                                          .max_pending_per_user = 8,
                                          .burst = 200,
                                          .interval_us = SECOND_US / 2};
    struct rollup_copy *copy = g_new(struct rollup_copy, 1);
    *copy = (struct rollup_copy){sync, on_demand_new(sync->threads, rules), .tried_at = UNKNOWN};
    threads_add(sync->threads, THREAD_ROLLUPS, rollup_copy_round, copy, rollup_copy_free);
    return copy;
}

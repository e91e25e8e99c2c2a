#include "cache/totals/totals.h"

#include "backend/base/order.h"
#include "cache/query/filter.h"
#include "cache/query/pricing.h"
#include "cache/totals/grouper.h"

#include <errno.h>

enum {
    ARENA_BYTES = 16 * 1024 /* the least that an arena takes */
};

/* What one thread has added up. */
struct adder {
    const struct totals_request *request;
    struct totals *totals; /* `lock` guards its TRES columns and its unended jobs */
    GMutex *lock;
    struct arena *arena;
    struct grouper *groupers[MAX_GROUPINGS];
    uint32_t measures; /* of all groupings */
    bool has_detail_key;

    const struct owner *owner;
    struct text_memo tres_memo;
    GHashTable *tres_lists; /* by their text */
    struct added_run *runs;
    uint32_t runs_capacity;

    struct tally counts;
    struct job_stats stats;
    struct waste_finder *waste;
    struct scan_doubts doubts;
    uint64_t impossible_jobs;
    bool has_active_jobs;
};

bool grouping_parse(const char *keys, struct grouping *ret_grouping)
{
    g_auto(GStrv) names = g_strsplit(keys, ",", MAX_KEYS + 1);
    *ret_grouping = (struct grouping){.n_keys = g_strv_length(names)};
    for (uint32_t i = 0; i < ret_grouping->n_keys; i++)
        if (i == MAX_KEYS || g_strv_contains((const char *const *)names + i + 1, names[i]) ||
            !key_parse(names[i], &ret_grouping->keys[i]))
            return false;
    return true;
}

struct grouping *totals_add_table(struct totals_request *request, const char *keys,
                                  uint32_t measures)
{
    struct grouping *grouping = &request->groupings[request->n_groupings++];
    if (!grouping_parse(keys, grouping))
        g_error("%s are no keys", keys);
    grouping->measures = measures;
    return grouping;
}

size_t totals_bytes(const struct totals *totals)
{
    size_t n_rows = 0;
    for (size_t i = 0; i < MAX_GROUPINGS; i++)
        n_rows += totals->tables[i].n_rows;
    return 2 * sizeof(struct tally) * n_rows + G_N_ELEMENTS(totals->arenas) * ARENA_BYTES;
}

struct totals *totals_ref(const struct totals *totals)
{
    refs_take(&totals->refs);
    return (struct totals *)totals;
}

void totals_unref(struct totals *totals)
{
    if (!totals || !refs_drop(&totals->refs))
        return;
    for (size_t i = 0; i < MAX_GROUPINGS; i++)
        for (uint32_t row = 0; row < totals->tables[i].n_rows; row++)
            tally_clear(totals->tables[i].rows[row]);
    tally_clear(totals->all);
    g_array_unref(totals->unended_jobs);
    for (size_t i = 0; i < G_N_ELEMENTS(totals->arenas); i++)
        arena_clear(&totals->arenas[i]);
    g_free(totals);
}

static struct adder *adder_new(const struct totals_request *request, struct totals *totals,
                               GMutex *lock, struct arena *arena, uint64_t seed)
{
    struct adder *adder = g_new0(struct adder, 1);
    adder->request = request;
    adder->totals = totals;
    adder->lock = lock;
    adder->arena = arena;
    adder->tres_lists = g_hash_table_new(g_str_hash, g_str_equal);
    adder->stats = job_stats_empty();
    adder->waste = request->with_waste ? waste_finder_new() : NULL;
    adder->measures = request->with_waste ? MEASURE_USE : 0;
    for (uint32_t i = 0; i < request->n_groupings; i++) {
        const struct grouping *grouping = &request->groupings[i];
        adder->groupers[i] =
            grouper_new(grouping, totals->period, request->scope.site->zone, seed, arena);
        adder->measures |= grouping->measures;
        for (const struct group_key *key = grouping->keys; key < grouping->keys + grouping->n_keys;
             key++)
            adder->has_detail_key |= key->field && key->field->flags & FIELD_IS_DETAIL;
    }
    return adder;
}

static void adder_free(struct adder *adder)
{
    for (uint32_t i = 0; i < adder->request->n_groupings; i++)
        grouper_free(adder->groupers[i]);
    g_hash_table_unref(adder->tres_lists);
    g_free(adder->waste);
    g_free(adder->runs);
    g_free(adder);
}

static column_set columns_needed(const struct adder *adder)
{
    const struct totals_request *request = adder->request;
    column_set columns =
        PART_COLUMNS | pricing_columns(request->scope.site->config) | COLUMN(state);
    columns |= adder->measures & MEASURE_TRES ? COLUMN(other_tres) : 0;
    columns |= adder->measures & (MEASURE_USE | MEASURE_QUANTILES) ? WITH_USE : 0;
    columns |= adder->waste ? WASTE_COLUMNS : 0;
    for (uint32_t i = 0; i < request->n_groupings; i++)
        for (uint32_t key = 0; key < request->groupings[i].n_keys; key++)
            columns |= key_columns(&request->groupings[i].keys[key]) & ~WITH_OWNER;
    return columns;
}

static void enter_owner(struct adder *adder, const struct owner *owner)
{
    const struct totals_request *request = adder->request;
    if (!adder->owner || !g_str_equal(adder->owner->user, owner->user)) {
        adder->counts.users++;
        if (adder->waste)
            waste_finder_next_user(adder->waste);
    }
    adder->owner = owner;
    const struct rollup_periods rollup =
        rollup_periods(request->clusters, request->n_clusters, owner->cluster,
                       adder->totals->period, request->scope.site->zone);
    for (uint32_t i = 0; i < request->n_groupings; i++)
        grouper_enter(adder->groupers[i], owner, &rollup);
}

static const struct tres_list *parse_tres(struct adder *adder, const char *text)
{
    struct tres_list *list = g_hash_table_lookup(adder->tres_lists, text);
    if (list)
        return list;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(adder->lock);
    list = tres_list_parse(text, &adder->totals->columns, &adder->totals->arenas[SCAN_THREADS]);
    g_hash_table_insert(adder->tres_lists, arena_strdup(adder->arena, text), list);
    return list;
}

static inline const struct tres_list *other_tres_of(struct adder *adder,
                                                    const struct added_run *added)
{
    bool is_new;
    struct memo_entry *entry =
        text_memo_find(&adder->tres_memo, added->reader, added->run->other_tres, &is_new);
    if (is_new)
        entry->pointer = parse_tres(adder, added->run->other_tres);
    return entry->pointer;
}

/* A run is in each period in which it waited or ran, and in the one that begins as it ends. */
static inline struct period life_of(const struct summary *run, int64_t as_of)
{
    const struct period span = run_span(run);
    return (struct period){span.from,
                           (run->end ? span.to : MAX(MAX(run->submit, run->start), as_of)) + 1};
}

static int read_runs(struct adder *adder, const struct match *match)
{
    if (match->n_runs > adder->runs_capacity) {
        adder->runs_capacity = match->n_runs;
        adder->runs = g_renew(struct added_run, adder->runs, match->n_runs);
    }
    const struct period period = adder->totals->period;
    bool has_life = false;
    for (uint32_t i = 0; i < match->n_runs; i++) {
        struct added_run *added = &adder->runs[i];
        added->reader = match->reader;
        added->run = &match->runs[i];
        added->last = match_last_run(match);
        added->life = period_intersect(life_of(added->run, match->reader->as_of), period);
        has_life |= period_length_s(added->life) > 0;
        const int r = run_part(match->reader, added->run, period, &added->part);
        if (r < 0)
            return r;
        if (adder->measures & MEASURE_TRES)
            added->other_tres = other_tres_of(adder, added);
        if (adder->measures & MEASURE_USE)
            run_scores(added->run, added->scores);
    }
    /* The job is in the view, so it must be in a row, although the period lies between its runs. */
    if (!has_life) {
        struct period *life = &adder->runs[match->n_runs - 1].life;
        life->from = MAX(MIN(life->from, period.to - 1), period.from);
        life->to = life->from + 1;
    }
    return 0;
}

static void note_unended(struct adder *adder, const struct summary *run)
{
    adder->has_active_jobs = true;
    if (run->start == 0 || run->state <= STATE_SUSPENDED || run->state == STATE_UNKNOWN)
        return;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(adder->lock);
    g_array_append_vals(adder->totals->unended_jobs, &(uint32_t){(uint32_t)run->number}, 1);
}

static int add_runs(struct adder *adder, const struct match *match)
{
    const struct period period = adder->totals->period;
    bool has_price = true;
    bool has_unended = false;
    int r = 0;
    for (struct added_run *added = adder->runs; added < adder->runs + match->n_runs; added++) {
        const struct summary *run = added->run;
        if (period_length_s(added->life) == 0)
            continue;
        added->user = (uint32_t)adder->counts.users;
        adder->counts.runs++;
        has_price &= added->part.amounts.has_cost;
        for (uint32_t i = 0; i < adder->request->n_groupings; i++)
            r |= grouper_add(adder->groupers[i], added);
        if (run->end == 0 && !has_unended) {
            has_unended = true;
            note_unended(adder, run);
        } else if (adder->waste && run->end != 0 && period_contains(period, run->end)) {
            waste_finder_add(adder->waste, match, run);
        }
    }
    adder->has_active_jobs |= match_last_run(match)->end == 0;
    adder->counts.jobs++;
    adder->counts.unpriced_jobs += !has_price;
    return r;
}

static void add_to_stats(struct adder *adder, const struct match *match)
{
    struct energy_amounts energy = adder->runs->part.energy;
    for (uint32_t i = 1; i < match->n_runs; i++)
        energy_amounts_add(&energy, &adder->runs[i].part.energy);
    job_stats_add_job(&adder->stats, match, &energy);
}

static int add_job(void *data, const struct match *match)
{
    struct adder *adder = data;
    const uint64_t flags = match_last_run(match)->flags;
    const int r = flags & SUMMARY_IMPOSSIBLE ? -ERANGE : read_runs(adder, match);
    adder->impossible_jobs += r == -ERANGE;
    adder->doubts.damaged_jobs += r == -EBADMSG;
    if (r < 0)
        return r == -ERANGE || r == -EBADMSG ? 0 : r;

    if (match->owner != adder->owner)
        enter_owner(adder, match->owner);
    adder->doubts.undetailed_jobs += adder->has_detail_key && !(flags & SUMMARY_HAS_DETAILS);
    if (adder->request->with_stats)
        add_to_stats(adder, match);
    return add_runs(adder, match);
}

static int merge(struct adder *adder, struct adder *other)
{
    tally_add(&adder->counts, adder->arena, &other->counts);
    job_stats_add(&adder->stats, &other->stats);
    adder->doubts.damaged_jobs += other->doubts.damaged_jobs;
    adder->doubts.undetailed_jobs += other->doubts.undetailed_jobs;
    adder->impossible_jobs += other->impossible_jobs;
    adder->has_active_jobs |= other->has_active_jobs;
    if (adder->waste)
        waste_finder_merge(adder->waste, other->waste);
    int r = 0;
    for (uint32_t i = 0; i < adder->request->n_groupings && r == 0; i++)
        r = grouper_merge(adder->groupers[i], other->groupers[i]);
    return r;
}

static void finish(struct adder *adder)
{
    struct totals *totals = adder->totals;
    for (uint32_t i = 0; i < adder->request->n_groupings; i++)
        totals->tables[i] = grouper_finish(adder->groupers[i]);
    for (uint32_t i = 0; i < totals->tables[0].n_rows; i++)
        tally_add(totals->all, adder->arena, totals->tables[0].rows[i]);
    totals->all->jobs = adder->counts.jobs;
    totals->all->runs = adder->counts.runs;
    totals->all->users = adder->counts.users;
    totals->all->unpriced_jobs = adder->counts.unpriced_jobs;
    /* No jobs cost nothing, wherever jobs have a price. */
    totals->all->amounts.has_cost |=
        totals->all->jobs == 0 && has_prices(adder->request->scope.site->config);

    totals->stats = adder->stats;
    if (adder->waste)
        totals->waste = waste_finder_finish(adder->waste);
    totals->has_active_jobs = adder->has_active_jobs;
    totals->doubts.damaged_jobs += adder->doubts.damaged_jobs;
    totals->doubts.undetailed_jobs =
        MAX(totals->doubts.undetailed_jobs, adder->doubts.undetailed_jobs);
    totals->impossible_jobs = adder->impossible_jobs;
    g_array_sort(totals->unended_jobs, compare_u32);
}

int totals_compute(const struct totals_request *request, struct totals **ret_totals)
{
    const struct query_scope *scope = &request->scope;
    g_autoptr(Totals) totals = g_new0(struct totals, 1);
    totals->period = query_period(scope->query, scope->site, scope->now);
    totals->all = tally_new(&totals->arenas[SCAN_THREADS], "");
    totals->columns = columns_new(&totals->arenas[SCAN_THREADS]);
    totals->unended_jobs = g_array_new(false, false, sizeof(uint32_t));

    GMutex lock;
    g_mutex_init(&lock);
    const uint64_t seed = (uint64_t)g_random_int() << 32 | g_random_int();
    void *adders[SCAN_THREADS];
    for (size_t i = 0; i < SCAN_THREADS; i++)
        adders[i] = adder_new(request, totals, &lock, &totals->arenas[i], seed);

    const column_set columns = columns_needed(adders[0]);
    int r = request->on_one_thread
                ? query_scan(scope, columns, add_job, adders[0], &totals->doubts)
                : query_scan_in_parallel(scope, columns, add_job, adders, &totals->doubts);
    for (size_t i = 1; i < SCAN_THREADS && r == 0; i++)
        r = merge(adders[0], adders[i]);
    if (r == 0)
        finish(adders[0]);
    for (size_t i = 0; i < SCAN_THREADS; i++)
        adder_free(adders[i]);
    g_mutex_clear(&lock);
    if (r == 0)
        *ret_totals = g_steal_pointer(&totals);
    return r;
}

#include "cache/totals/totals.h"

#include "cache/totals/tables.h"

#include <errno.h>
#include <string.h>

/* sreport's classes of job size. */
static const struct {
    uint64_t min_cpus;
    const char *name;
} size_classes[] = {
    {0, "0-49"}, {50, "50-249"}, {250, "250-499"}, {500, "500-999"}, {1000, "1000+"},
};

typedef struct scan {
    const struct totals_request *request;
    struct totals *totals;
    struct arena *arena;
    struct facts_reader reader;
    struct timeline timeline;

    GPtrArray *owners;
    GPtrArray *partitions; /* by label */
    struct usage *sizes[G_N_ELEMENTS(size_classes)];
    struct usage **slots;
    struct group_votes votes;

    /* The owner whose jobs are coming. */
    struct owner_usage *owner;
    struct rollup_reach reach;
    struct amounts *owner_slots; /* good where `jobs` is not 0 */
    uint32_t first_owner_slot;
    uint32_t end_owner_slot;

    struct usage job;         /* the job at hand */
    struct spending spending; /* and its energy */
    struct tres_seconds room; /* for its TRES; most jobs need only the first few columns */
} Scan;

static void scan_free(struct scan *scan)
{
    facts_reader_clear(&scan->reader);
    timeline_clear(&scan->timeline);
    g_ptr_array_unref(scan->owners);
    g_ptr_array_unref(scan->partitions);
    g_free(scan->slots);
    g_free(scan->owner_slots);
    g_free(scan);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

static struct scan *scan_new(const struct totals_request *request, struct txn *txn,
                             struct totals *totals)
{
    struct scan *scan = g_new0(struct scan, 1);
    scan->request = request;
    scan->totals = totals;
    scan->arena = &totals->arena;
    scan->reader = (struct facts_reader){
        .txn = txn,
        .site = request->site,
        .as_of = request->as_of,
        .period = totals->period,
        .timeline = &scan->timeline,
        .distrusts_summaries = request->distrusts_summaries,
        .columns = &totals->columns,
        .arena = &totals->arena,
    };
    scan->timeline = timeline_new(request->site->zone, request->unit);
    scan->owners = g_ptr_array_new();
    scan->partitions = g_ptr_array_new();
    scan->slots = g_new0(struct usage *, scan->timeline.n_slots);
    scan->owner_slots = g_new0(struct amounts, scan->timeline.n_slots);
    return scan;
}

static void end_owner(struct scan *scan)
{
    struct owner_usage *owner = scan->owner;
    if (!owner)
        return;
    uint32_t n_slots = 0;
    for (uint32_t slot = scan->first_owner_slot; slot < scan->end_owner_slot; slot++)
        n_slots += scan->owner_slots[slot].jobs > 0;
    owner->slots = arena_new(scan->arena, struct owner_slot, n_slots);
    for (uint32_t slot = scan->first_owner_slot; slot < scan->end_owner_slot; slot++) {
        if (scan->owner_slots[slot].jobs > 0)
            owner->slots[owner->n_slots++] = (struct owner_slot){slot, scan->owner_slots[slot]};
        scan->owner_slots[slot].jobs = 0;
    }
}

static void begin_owner(struct scan *scan, const struct match *match)
{
    scan->owner = arena_new(scan->arena, struct owner_usage, 1);
    *scan->owner = (struct owner_usage){
        .id = match->owner,
        .cluster = arena_strdup(scan->arena, match->cluster),
        .account = arena_strdup(scan->arena, match->account),
        .usage = {.name = arena_strdup(scan->arena, match->user), .amounts = NO_AMOUNTS},
    };
    g_ptr_array_add(scan->owners, scan->owner);
    scan->reach = rollup_reach(scan->request->clusters, scan->request->n_clusters, match->cluster,
                               scan->totals->period, scan->request->site->zone);
    scan->first_owner_slot = scan->timeline.n_slots;
    scan->end_owner_slot = 0;
}

static struct usage *partition_row(struct scan *scan, uint32_t label)
{
    if (label >= scan->partitions->len)
        g_ptr_array_set_size(scan->partitions, (int)label + 1);
    if (!scan->partitions->pdata[label]) {
        const char *name = store_label_text(scan->reader.txn, label);
        scan->partitions->pdata[label] = usage_new(scan->arena, name);
    }
    return scan->partitions->pdata[label];
}

static struct usage *size_row(struct scan *scan, const struct facts *facts)
{
    const uint64_t cpus = facts->holdings[facts->n_holdings - 1].fixed[COLUMN_CPU];
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(size_classes) && cpus >= size_classes[i + 1].min_cpus)
        i++;
    if (!scan->sizes[i])
        scan->sizes[i] = usage_new(scan->arena, size_classes[i].name);
    return scan->sizes[i];
}

static struct usage *slot_row(struct scan *scan, uint32_t slot)
{
    char name[SLOT_NAME_BYTES];
    if (!scan->slots[slot])
        scan->slots[slot] = usage_new(scan->arena, timeline_name(scan->timeline.unit, slot, name));
    return scan->slots[slot];
}

/* Makes `scan->job` and `scan->spending` the job's part of a period. */
static void clip_job(struct scan *scan, const struct facts *facts, struct period period)
{
    const struct config *config = scan->request->site->config;
    struct tres_seconds *tres = &scan->job.tres;
    if (scan->room.n_columns < facts->n_columns)
        tres_seconds_widen(&scan->room, scan->arena, facts->n_columns);
    *tres = (struct tres_seconds){scan->room.columns, facts->n_columns};
    memset(tres->columns, 0, tres->n_columns * sizeof *tres->columns);

    uint64_t gpu_s = 0;
    double cost = config->n_prices > 0 ? 0 : NAN;
    for (uint32_t i = 0; i < facts->n_holdings; i++) {
        const struct holding *holding = &facts->holdings[i];
        holding_add_seconds(holding, period, scan->arena, tres);
        if (holding->gpus > 0)
            gpu_s += holding->gpus * tenure_held_s(holding->tenure, period);
        if (config->n_prices > 0)
            cost += tenure_cost(holding->tenure, holding->fixed[COLUMN_BILLING], period, config);
    }

    facts_spending(&scan->reader, facts, period, &scan->spending);
    scan->job.amounts = (struct amounts){
        .jobs = 1,
        .cpu_s = (uint64_t)tres->columns[COLUMN_CPU],
        .gpu_s = gpu_s,
        .billing_s = (uint64_t)tres->columns[COLUMN_BILLING],
        .energy_j = scan->spending.joules[LEVEL_NODE],
        .cost = cost,
        .co2_g = scan->spending.co2_g,
        .unpriced_jobs = (bool)isnan(cost),
    };
}

static inline void add_job_to(struct scan *scan, struct usage *row)
{
    amounts_add(&row->amounts, &scan->job.amounts);
    tres_seconds_add_all(&row->tres, scan->arena, &scan->job.tres);
}

static void add_job_to_slot(struct scan *scan, uint32_t slot)
{
    add_job_to(scan, slot_row(scan, slot));
    if (scan->owner_slots[slot].jobs == 0) {
        scan->owner_slots[slot] = NO_AMOUNTS;
        scan->first_owner_slot = MIN(scan->first_owner_slot, slot);
        scan->end_owner_slot = MAX(scan->end_owner_slot, slot + 1);
    }
    amounts_add(&scan->owner_slots[slot], &scan->job.amounts);
}

/* The periods that overlap this hold the job. It covers all its runs, however odd their times. */
static struct period lifetime(const struct scan *scan, const struct summary *summary,
                              const struct facts *facts)
{
    const int64_t end = summary->end ? summary->end : scan->request->as_of;
    struct period life = {summary->submit, MAX(end, summary->submit) + 1};
    if (summary->end != 0)
        life.from = MIN(life.from, summary->end);
    for (uint32_t i = 0; i < facts->n_holdings; i++) {
        const struct period held = facts->holdings[i].tenure.held;
        const int64_t to = MAX(held.to, held.from + 1);
        if (held.from != 0)
            life = (struct period){MIN(life.from, held.from), MAX(life.to, to)};
    }
    return life;
}

/* Needs the whole job in `scan->job`, and may leave a part there. */
static void count_by_slot(struct scan *scan, const struct facts *facts, struct period life)
{
    const struct period period = scan->totals->period;
    life = period_intersect(life, period);
    const uint32_t first = timeline_slot(&scan->timeline, life.from);
    if (life.to <= scan->timeline.last_period.to) {
        add_job_to_slot(scan, first);
        return;
    }
    const uint32_t last = timeline_slot(&scan->timeline, life.to - 1);
    for (uint32_t slot = first; slot <= last; slot++) {
        clip_job(scan, facts, period_intersect(period, timeline_period(&scan->timeline, slot)));
        add_job_to_slot(scan, slot);
    }
}

static void count_energy(struct totals *totals, const struct spending *energy)
{
    totals->jobs_by_method[energy->method]++;
    if (!isnan(energy->co2_g))
        totals->jobs_with_co2++;
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        totals->joules[level] = sum_known(totals->joules[level], energy->joules[level]);
        totals->jobs_with_level[level] += known(energy->joules[level]);
    }
}

/* Returns the part that was used; 1 if that is unknown, so that it never looks like waste. */
static inline double count_ratio(struct scan *scan, enum resource resource, struct ratio ratio,
                                 double weight)
{
    if (!known(ratio.used) || !known(ratio.held) || ratio.held == 0)
        return 1;
    struct score *score = &scan->owner->usage.scores[resource];
    score->used += (double)ratio.used * weight;
    score->held += (double)ratio.held * weight;
    score->jobs++;
    const double bin = (double)ratio.used * HISTOGRAM_BINS / (double)ratio.held;
    scan->totals->histograms[resource][(int)MIN(bin, HISTOGRAM_BINS - 1)]++;
    return bin / HISTOGRAM_BINS;
}

static void count_efficiency(struct scan *scan, const struct summary *summary,
                             const struct facts *facts)
{
    struct totals *totals = scan->totals;
    const struct efficiency *efficiency = &facts->efficiency;
    const struct holding *last = &facts->holdings[facts->n_holdings - 1];
    totals->ended_jobs++;
    if (summary->start == 0) {
        totals->unstarted_jobs++;
        return;
    }
    totals->ended_gpu_jobs += last->gpus > 0;
    totals->impossible_cpu_jobs += efficiency->cpu_impossible;

    const double elapsed_s = (double)tenure_active_s(last->tenure, ALL_TIME);
    const double cpu =
        efficiency->cpu_impossible ? 1 : count_ratio(scan, RESOURCE_CPU, efficiency->cpu_s, 1);
    const double memory = count_ratio(scan, RESOURCE_MEMORY, efficiency->mem_bytes, elapsed_s);
    const double time = count_ratio(scan, RESOURCE_TIME, efficiency->time_s, 1);
    const double gpu = count_ratio(scan, RESOURCE_GPU, efficiency->gpu_ms, 1);
    if (cpu < 1)
        ranking_offer(&totals->wasteful, efficiency->cpu_s.held - efficiency->cpu_s.used, summary);

    /* Unused time costs nothing, but a job that ran out of time or memory may have lost it all. */
    const bool ran_out = summary->state == STATE_TIMEOUT || summary->state == STATE_OUT_OF_MEMORY;
    const double unused = ran_out ? 1 : 1 - MIN(MIN(cpu, memory), MIN(gpu, 0.9 + time / 10));
    const double rate = (double)MAX(last->fixed[COLUMN_BILLING], last->fixed[COLUMN_CPU]);
    if (unused > 0)
        group_votes_add(&scan->votes, job_group_of(scan->owner->id, summary),
                        unused * rate * elapsed_s);
}

static void count_times(struct totals *totals, const struct summary *summary, int64_t as_of)
{
    if (totals->first_submit == 0 || summary->submit < totals->first_submit)
        totals->first_submit = summary->submit;
    totals->last_submit = MAX(totals->last_submit, summary->submit);
    totals->last_end = MAX(totals->last_end, summary->end ? summary->end : as_of);
    totals->has_active_jobs |= summary->end == 0;
    totals->jobs_by_state[MIN(summary->state, STATE_UNKNOWN)]++;
    ranking_offer(&totals->recent, summary->submit, summary);
}

static int count_job(void *data, const struct match *match)
{
    struct scan *scan = data;
    struct totals *totals = scan->totals;
    const struct summary *summary = match->summary;
    struct facts facts;
    const int r = facts_read(&scan->reader, summary, &facts);
    if (r == -EBADMSG || r == -ERANGE) {
        (*(r == -EBADMSG ? &totals->damaged_jobs : &totals->impossible_jobs))++;
        return 0;
    }
    if (r < 0)
        return r;
    if (!scan->owner || scan->owner->id != match->owner) {
        end_owner(scan);
        begin_owner(scan, match);
    }

    clip_job(scan, &facts, totals->period);
    count_energy(totals, &scan->spending);
    add_job_to(scan, &scan->owner->usage);
    add_job_to(scan, partition_row(scan, summary->partition));
    add_job_to(scan, size_row(scan, &facts));
    count_by_slot(scan, &facts, lifetime(scan, summary, &facts));
    count_times(totals, summary, scan->request->as_of);
    if (summary->end != 0 && period_contains(totals->period, summary->end))
        count_efficiency(scan, summary, &facts);
    for (uint32_t i = 0; i < facts.n_holdings; i++)
        evidence_add(&scan->owner->evidence, scan->arena, &scan->reach, &facts.holdings[i]);
    return 0;
}

static void finish_slots(struct scan *scan)
{
    uint32_t first = 0;
    uint32_t end = scan->timeline.n_slots;
    while (first < end && !scan->slots[first])
        first++;
    while (first < end && !scan->slots[end - 1])
        end--;
    for (uint32_t slot = first; slot < end; slot++)
        slot_row(scan, slot);
    scan->totals->first_slot = first;
    scan->totals->slots = usage_table_of(scan->arena, scan->slots + first, end - first);
}

static void finish(struct scan *scan)
{
    struct totals *totals = scan->totals;
    end_owner(scan);
    totals->n_owners = scan->owners->len;
    totals->owners = arena_new(scan->arena, struct owner_usage *, totals->n_owners);
    for (uint32_t i = 0; i < totals->n_owners; i++)
        totals->owners[i] = scan->owners->pdata[i];
    totals_sum_owners(totals, scan->request->query, scan->request->site->directory);

    totals->partitions = usage_table_of(scan->arena, (struct usage **)scan->partitions->pdata,
                                        scan->partitions->len);
    usage_table_sort(&totals->partitions);
    totals->sizes = usage_table_of(scan->arena, scan->sizes, G_N_ELEMENTS(scan->sizes));
    finish_slots(scan);

    ranking_sort(&totals->recent);
    ranking_sort(&totals->wasteful);
    totals->n_groups = group_votes_best(&scan->votes, totals->groups, WASTEFUL_GROUPS);
}

int totals_compute(const struct totals_request *request, struct txn *txn,
                   struct totals **ret_totals)
{
    g_autoptr(Totals) totals = g_atomic_rc_box_new0(struct totals);
    totals->period = query_period(request->query, request->site, request->now);
    totals->columns = columns_new(&totals->arena);
    totals->recent.limit = RECENT_JOBS;
    totals->wasteful.limit = WASTEFUL_JOBS;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        totals->joules[level] = UNKNOWN;

    g_autoptr(Scan) scan = scan_new(request, txn, totals);
    const int r = query_scan(request->query, txn, request->site, request->now, count_job, scan);
    if (r < 0)
        return r;
    finish(scan);
    *ret_totals = g_steal_pointer(&totals);
    return 0;
}

struct totals *totals_ref(const struct totals *totals)
{
    return g_atomic_rc_box_acquire((struct totals *)totals);
}

static void totals_clear(void *totals)
{
    arena_clear(&((struct totals *)totals)->arena);
}

void totals_unref(struct totals *totals)
{
    if (totals)
        g_atomic_rc_box_release_full(totals, totals_clear);
}

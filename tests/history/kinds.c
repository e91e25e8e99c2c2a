/* The kinds of job in a history, and how often each comes. */
#include "tests/history/history.h"

#include <math.h>
#include <signal.h>

enum {
    NODE_CPUS = 32,
    NORMAL_QOS = 1,
    MAX_OLD_IDS = 4096
};

/* Escaped as LOAD DATA reads them. */
static const char *const ODD_NAMES[] = {
    "=1+1",          "tab\\there", "two\\nlines", "bad\xff\xfeutf8",   "a | grep b",
    "<b>&\"x\"</b>", "a,b/c",      "größe 数",    "back\\\\slash\x1b",
};
static const char *const NAMES[] = {"relax", "md-run", "train", "align", "sweep", "post", "bash"};

static uint32_t below(struct history *history, int64_t limit)
{
    return (uint32_t)g_rand_int_range(history->random, 0, (int32_t)MAX(limit, 1));
}

static bool chance(struct history *history, uint32_t percent)
{
    return below(history, 100) < percent;
}

/* Spread evenly over the orders of magnitude, as waits and run times are. */
static int64_t log_uniform(struct history *history, double low, double high)
{
    return (int64_t)exp(g_rand_double_range(history->random, log(low), log(high)));
}

/* On sol small jobs use today's nodes, c1 and g1; the other nodes are gone. */
static void allocate(struct history *history, struct run *run, uint32_t nodes)
{
    bool modern = run->owner->cluster->modern;
    uint32_t first = 1 + below(history, 200);

    run->nodes = nodes;
    run->gpus = nodes == 1 && chance(history, 15) ? 1U << below(history, 3) : 0;
    run->cpus = nodes > 1 ? nodes * NODE_CPUS : 1U << below(history, 6);
    run->mem_mib = run->cpus * (512U << below(history, 4));
    run->partition = run->gpus > 0 ? "gpu" : nodes > 2 ? "wide" : "cpu";
    run->watts = modern && chance(history, 90) ? 200 + below(history, 300) + 250 * run->gpus : 0;
    if (modern && nodes == 1)
        g_strlcpy(run->nodelist, run->gpus > 0 ? "g1" : "c1", sizeof run->nodelist);
    else if (modern && nodes == 2)
        g_strlcpy(run->nodelist, "c1,g1", sizeof run->nodelist);
    else if (nodes == 1)
        g_snprintf(run->nodelist, sizeof run->nodelist, "n%03u", first);
    else
        g_snprintf(run->nodelist, sizeof run->nodelist, "n[%03u-%03u]", first, first + nodes - 1);
}

/* Gives the run its times after `submit`, and an outcome. */
static void execute(struct history *history, struct run *run)
{
    static const struct {
        uint32_t below_percent;
        enum state state;
        uint32_t exit_status;
    } outcomes[] = {
        {78, COMPLETED, 0}, {87, FAILED, 1 << 8},     {92, CANCELLED, SIGTERM},
        {97, TIMEOUT, 0},   {99, OUT_OF_MEMORY, 253}, {100, NODE_FAIL, 1 << 8},
    };
    uint32_t roll = below(history, 100);
    int64_t wait_s = log_uniform(history, 1, 6 * HOUR_S) - 1;
    int64_t run_s = log_uniform(history, 10, chance(history, 10) ? 4 * DAY_S : 8 * HOUR_S);
    size_t outcome = 0;

    while (roll >= outcomes[outcome].below_percent)
        outcome++;
    run->state = outcomes[outcome].state;
    run->exit_status = outcomes[outcome].exit_status;
    run->eligible = run->submit;
    run->start = MIN(run->submit + wait_s, (run->submit + history->to) / 2);
    run->end = MIN(run->start + run_s, history->to - 1);
    run->limit_min = (uint32_t)((run->end - run->start) / MINUTE_S);
    if (run->state == TIMEOUT)
        run->limit_min = MAX(run->limit_min, 1);
    else if (chance(history, 3))
        run->limit_min = chance(history, 50) ? UNLIMITED : NO_VAL;
    else
        run->limit_min = (run->limit_min + 1) * (1 + below(history, 8));
    run->cpu_share = chance(history, 20) ? 0.99 / run->cpus : sqrt(g_rand_double(history->random));
    run->mem_share = run->state == OUT_OF_MEMORY ? 1 : g_rand_double(history->random);
    run->energy_on_job = chance(history, 50);
}

static struct run new_run(struct history *history, const struct association *owner, int64_t submit)
{
    struct run run = {
        .owner = owner,
        .id = owner->cluster->next_id++,
        .array_task = NO_VAL,
        .het_offset = NO_VAL,
        .submit = submit,
    };

    run.name = chance(history, 2) ? ODD_NAMES[below(history, G_N_ELEMENTS(ODD_NAMES))]
                                  : NAMES[below(history, G_N_ELEMENTS(NAMES))];
    run.qos = chance(history, 10) ? history->high_qos : NORMAL_QOS;
    allocate(history, &run, chance(history, 10) ? 2U << below(history, 5) : 1);
    execute(history, &run);
    return run;
}

static void never_start(struct run *run, enum state state, int64_t end)
{
    run->state = state;
    run->exit_status = 0;
    run->start = 0;
    run->end = end;
}

/* The history's first third leaves ids for its last third. */
static uint32_t plain(struct history *history, struct run *run)
{
    GArray *old_ids = run->owner->cluster->old_ids;

    if (run->end < history->from + (history->to - history->from) / 3 && old_ids->len < MAX_OLD_IDS)
        g_array_append_val(old_ids, run->id);
    write_run(history, run);
    return 1;
}

static uint32_t reused_id(struct history *history, struct run *run)
{
    GArray *old_ids = run->owner->cluster->old_ids;

    if (run->submit > history->to - (history->to - history->from) / 3 && old_ids->len > 0) {
        run->id = g_array_index(old_ids, uint32_t, old_ids->len - 1);
        g_array_set_size(old_ids, old_ids->len - 1);
    }
    write_run(history, run);
    return 1;
}

/* Started tasks get new ids; the array's own id stays with the last, or with those that wait. */
static uint32_t write_array(struct history *history, struct run *run, uint32_t waiting)
{
    uint32_t started = 2 + below(history, 11);

    run->array_id = run->id;
    for (uint32_t task = 0; task < started; task++) {
        bool last = task == started - 1 && waiting == 0;

        run->id = last ? run->array_id : run->owner->cluster->next_id++;
        run->array_task = task;
        execute(history, run);
        write_run(history, run);
    }
    if (waiting == 0)
        return started;
    run->id = run->array_id;
    run->array_task = NO_VAL;
    run->waiting_tasks = ((UINT64_C(1) << waiting) - 1) << started;
    run->eligible = chance(history, 50) ? UNLIMITED : run->submit;
    never_start(run, PENDING, 0);
    write_run(history, run);
    return started + 1;
}

static uint32_t array(struct history *history, struct run *run)
{
    return write_array(history, run, 0);
}

static uint32_t waiting_array(struct history *history, struct run *run)
{
    if (history->waiting_arrays_left == 0)
        return array(history, run);
    history->waiting_arrays_left--;
    return write_array(history, run, 2 + below(history, 40));
}

static uint32_t heterogeneous(struct history *history, struct run *run)
{
    uint32_t components = 2 + below(history, 2);

    run->het_id = run->id;
    for (run->het_offset = 0; run->het_offset < components; run->het_offset++) {
        if (run->het_offset > 0)
            run->id = run->owner->cluster->next_id++;
        allocate(history, run, 1);
        write_run(history, run);
    }
    return components;
}

static uint32_t requeued(struct history *history, struct run *run)
{
    for (uint32_t left = 1 + below(history, 3); left > 0 && run->end < history->to - HOUR_S;
         left--) {
        run->state = REQUEUED;
        run->exit_status = 0;
        write_run(history, run);
        run->submit = run->end;
        execute(history, run);
    }
    write_run(history, run);
    return 1;
}

static uint32_t resized(struct history *history, struct run *run)
{
    struct run before = *run;

    if (run->end - run->start < 2)
        return plain(history, run);
    allocate(history, &before, 8);
    before.state = RESIZING;
    before.exit_status = 0;
    before.end = (run->start + run->end) / 2;
    write_run(history, &before);
    allocate(history, run, 4);
    run->submit = run->eligible = run->start = before.end;
    write_run(history, run);
    return 1;
}

static uint32_t suspended(struct history *history, struct run *run)
{
    int64_t third_s = (run->end - run->start) / 3;

    run->suspended_from = run->start + below(history, third_s);
    run->suspended_s = third_s + below(history, third_s);
    write_run(history, run);
    return 1;
}

static uint32_t cancelled_waiting(struct history *history, struct run *run)
{
    never_start(run, CANCELLED, run->end);
    write_run(history, run);
    return 1;
}

static uint32_t cancelled_held(struct history *history, struct run *run)
{
    run->eligible = 0;
    return cancelled_waiting(history, run);
}

uint32_t add_job(struct history *history, const struct association *owner, int64_t submit)
{
    static const struct {
        uint32_t per_thousand;
        uint32_t (*write)(struct history *history, struct run *run);
    } kinds[] = {
        {25, array},     {15, waiting_array},  {15, heterogeneous},
        {25, requeued},  {15, resized},        {20, reused_id},
        {25, suspended}, {10, cancelled_held}, {10, cancelled_waiting},
        {1000, plain},
    };
    struct run run = new_run(history, owner, submit);
    uint32_t roll = below(history, 1000);
    size_t kind = 0;

    while (roll >= kinds[kind].per_thousand)
        roll -= kinds[kind++].per_thousand;
    return kinds[kind].write(history, &run);
}

void add_open_job(struct history *history, const struct association *owner, int64_t submit)
{
    struct run run = new_run(history, owner, submit);

    run.state = RUNNING;
    run.exit_status = 0;
    run.end = 0;
    run.limit_min = 7 * DAY_S / MINUTE_S;
    if (chance(history, 80))
        never_start(&run, PENDING, 0);
    write_run(history, &run);
}

/* Turns runs into lines for MariaDB's LOAD DATA. */
#include "tests/history/history.h"

#include <inttypes.h>

enum {
    BATCH_STEP = -5,
    STARTED_BY_SCHEDULER = 4
};

static uint32_t billing_rate(const struct run *run)
{
    uint32_t typed_gpus = run->owner->cluster->modern ? run->gpus : 0;

    return run->cpus + run->mem_mib / 4096 + 5 * typed_gpus;
}

static void write_tres(FILE *out, const struct run *run, uint32_t nodes, bool billed)
{
    fprintf(out, "1=%u,2=%u,4=%u", run->cpus / run->nodes * nodes,
            run->mem_mib / run->nodes * nodes, nodes);
    if (billed)
        fprintf(out, ",5=%u", billing_rate(run));
    if (run->gpus > 0)
        fprintf(out, ",1001=%u", run->gpus);
    if (run->gpus > 0 && run->owner->cluster->modern)
        fprintf(out, ",1002=%u", run->gpus);
}

static uint64_t node_joules(const struct run *run)
{
    return run->end > 0 ? (uint64_t)(run->end - run->start) * run->watts : 0;
}

static void write_job(uint64_t row, const struct run *run)
{
    const struct association *owner = run->owner;
    FILE *out = owner->cluster->jobs;
    bool started = run->start > 0;

    fprintf(out, "%" PRIu64 "\t%u\t%u\t%u\t%u\t%u\t", row, run->id, run->array_id, run->array_task,
            run->het_id, run->het_offset);
    if (run->waiting_tasks != 0)
        fprintf(out, "0x%" PRIX64 "\t%d\t", run->waiting_tasks,
                __builtin_popcountll(run->waiting_tasks));
    else
        fputs("\\N\t0\t", out);
    fprintf(out, "%u\t%u\t%u\t%s\t%s\t%s\t%u\t", owner->id, owner->uid, owner->gid, owner->account,
            run->name, run->partition, run->qos);
    fprintf(out, "%d\t%u\t%d\t%u\t%u\t%u\t%u\t%s\t", run->state, run->exit_status,
            started ? STARTED_BY_SCHEDULER : 0, run->limit_min, run->cpus, run->mem_mib,
            started ? run->nodes : 0, started ? run->nodelist : "None assigned");
    fprintf(out, "%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t", run->submit,
            run->eligible, run->start, run->end, run->suspended_s);
    write_tres(out, run, run->nodes, true);
    fputc('\t', out);
    if (started)
        write_tres(out, run, run->nodes, true);
    if (started && run->watts > 0)
        fprintf(out, ",3=%" PRIu64,
                run->energy_on_job && run->end > 0 ? node_joules(run) * run->nodes
                                                   : UINT64_MAX - 1);
    fputc('\n', out);
}

/* Which of the job's nodes runs the batch script: "n[003-006]" gives "n003", "c1,g1" gives "c1". */
static void write_first_node(FILE *out, const char *nodelist)
{
    for (const char *c = nodelist; *c != '\0' && *c != '-' && *c != ','; c++)
        if (*c != '[')
            fputc(*c, out);
}

static void write_usage(FILE *out, uint64_t cpu_ms, uint64_t mem_bytes, uint64_t joules)
{
    fprintf(out, "\t1=%" PRIu64 ",2=%" PRIu64 ",3=%" PRIu64 ",6=%" PRIu64 ",7=%" PRIu64 ",8=0",
            cpu_ms, mem_bytes, joules, mem_bytes / 3, mem_bytes * 2);
}

static enum state step_state(const struct run *run)
{
    if (run->state == RUNNING || run->state == COMPLETED || run->state == FAILED ||
        run->state == OUT_OF_MEMORY)
        return run->state;
    return CANCELLED;
}

/* The batch script does next to nothing; step 0 does the work, with a task on each node. */
static void write_step(uint64_t row, const struct run *run, int id)
{
    FILE *out = run->owner->cluster->steps;
    bool batch = id == BATCH_STEP;
    uint32_t nodes = batch ? 1 : run->nodes;

    fprintf(out, "%" PRIu64 "\t%d\t%s\t%d\t%u\t%u\t", row, id, batch ? "batch" : "solver",
            step_state(run), run->exit_status, nodes);
    if (batch)
        write_first_node(out, run->nodelist);
    else
        fputs(run->nodelist, out);
    fprintf(out, "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t", run->start, run->end,
            run->suspended_s);
    write_tres(out, run, nodes, false);
    if (run->end == 0) {
        fputs("\t0\t0\t0\t0\t\t\t\n", out);
        return;
    }

    double held_ms = 1e3 * (double)(run->end - run->start - run->suspended_s) * run->cpus;
    uint64_t cpu_ms = batch ? 40 : (uint64_t)(held_ms * run->cpu_share);
    uint64_t mem_bytes = batch ? 4 << 20 : (uint64_t)(run->mem_mib * run->mem_share * 1024) << 10;
    uint64_t system_s = cpu_ms / 50000;

    fprintf(out, "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64, cpu_ms / 1000 - system_s,
            cpu_ms % 1000 * 1000, system_s, node_joules(run) * nodes);
    write_usage(out, cpu_ms, mem_bytes, node_joules(run) * nodes);
    write_usage(out, cpu_ms / nodes, mem_bytes / nodes, node_joules(run));
    fprintf(out, "\t3=%u,6=%" PRIu64 "\n", run->watts, mem_bytes / 7);
}

void write_run(struct history *history, const struct run *run)
{
    uint64_t row = history->next_row++;

    write_job(row, run);
    if (run->start == 0)
        return;
    write_step(row, run, BATCH_STEP);
    write_step(row, run, 0);
    if (run->suspended_s > 0)
        fprintf(run->owner->cluster->suspensions, "%" PRIu64 "\t%u\t%" PRId64 "\t%" PRId64 "\n",
                row, run->owner->id, run->suspended_from, run->suspended_from + run->suspended_s);
}

#include "fs/render/view/view_advice.h"

#include "fs/render/job/advice_text.h"
#include "fs/render/job/job_text.h"
#include "fs/render/view/view_totals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ADVISED_GROUPS = 3,
    MAX_NAMED_JOBS = 4,
    /* Advice reads whole jobs. The most wasteful group is always read, the others up to this. */
    MAX_JOBS_READ = 10000
};

struct group_jobs {
    const struct totals *totals;
    GPtrArray *numbers; /* for each of the totals' groups, a GArray of job numbers */
};

static int collect_job(void *data, const struct match *match)
{
    struct group_jobs *jobs = data;
    const struct totals *totals = jobs->totals;
    const struct summary *summary = match_last_run(match);
    if (summary->end == 0 || !period_contains(totals->period, summary->end))
        return 0;
    const struct job_group group = job_group_of(match);
    for (uint32_t i = 0; i < totals->waste.n_groups; i++)
        if (totals->waste.groups[i].key == group.key)
            g_array_append_vals(jobs->numbers->pdata[i], &(uint32_t){(uint32_t)summary->number}, 1);
    return 0;
}

struct group_advice {
    struct advice advice;
    const char *subject;
};

/* The jobs that went into a demand. */
struct advised_jobs {
    uint32_t n_jobs;
    struct run first; /* without steps; the texts that name the group live in the render's arena */
    GString *names;   /* of the first few */
    uint32_t least_id;
    uint32_t most_id;
};

/* Returns false for a job that is in the group only because two names share a hash. */
static bool note_job(struct render *render, struct advised_jobs *jobs, const struct job *job,
                     bool is_array)
{
    const struct run *run = job_last_run(job);
    if (jobs->n_jobs == 0) {
        jobs->first = (struct run){.array_id = run->array_id,
                                   .name = arena_strdup(render->arena, run->name),
                                   .user = arena_strdup(render->arena, run->user),
                                   .account = arena_strdup(render->arena, run->account),
                                   .partition = arena_strdup(render->arena, run->partition),
                                   .cluster = arena_strdup(render->arena, run->cluster)};
        jobs->least_id = run->id;
    }
    if (!is_array && strcmp(run->name, jobs->first.name) != 0)
        return false;
    char name[JOB_NAME_BYTES];
    if (jobs->n_jobs++ < MAX_NAMED_JOBS)
        put(jobs->names, jobs->names->len > 0 ? ", " : "", listed_name(render, job, name));
    jobs->least_id = MIN(jobs->least_id, run->id);
    jobs->most_id = MAX(jobs->most_id, run->id);
    return true;
}

/* No two groups of a view get the same. */
static const char *group_subject(struct render *render, const struct advised_jobs *jobs,
                                 bool is_array)
{
    const struct run *run = &jobs->first;
    const bool is_local = g_strcmp0(run->cluster, render->site->entities->local_cluster) == 0;
    const bool is_listed = jobs->n_jobs == 1 || (!is_array && jobs->n_jobs <= MAX_NAMED_JOBS);
    g_autoptr(GString) text = g_string_new(NULL);
    if (is_listed)
        put(text, "job", plural(jobs->n_jobs), " ", jobs->names->str);
    else if (is_array)
        put(text, "array ", format_count(run->array_id).text);
    else
        put(text, "the ", format_count(jobs->n_jobs).text, " jobs from ",
            format_count(jobs->least_id).text, " to ", format_count(jobs->most_id).text);
    put(text, " named \"", run->name, "\"");
    if (query_root(render->query) != ROOT_USER)
        put(text, " of ", run->user);
    if (!is_listed && !is_array)
        put(text, " (account ", run->account, ", partition ", run->partition, ")");
    if (!is_listed && !is_local)
        put(text, " on ", run->cluster);
    return arena_strdup(render->arena, text->str);
}

/* A suggestion must fit every job of the group, so there is none if a job cannot be read. */
static int advise(struct render *render, struct job_group group, const GArray *numbers,
                  struct group_advice *ret_advised)
{
    g_auto(Arena) scratch = {0};
    g_autoptr(GString) names = g_string_new(NULL);
    struct advised_jobs jobs = {.names = names};
    struct demand demand = {0};
    *ret_advised = (struct group_advice){0};
    for (guint i = 0; i < numbers->len; i++) {
        if (render->cancelled && *render->cancelled)
            return -EINTR;
        struct job job;
        arena_reset(&scratch);
        const int r =
            store_get_job(render->txn, g_array_index(numbers, uint32_t, i), &scratch, &job);
        if (r < 0)
            return r == -EBADMSG ? 0 : r;
        if (job_last_run(&job)->start != 0 &&
            note_job(render, &jobs, &job, job_group_is_array(group)))
            demand_add_job(&demand, &job, render->site->entities);
    }
    if (jobs.n_jobs > 0)
        *ret_advised = (struct group_advice){
            demand_advice(&demand), group_subject(render, &jobs, job_group_is_array(group))};
    return 0;
}

static int most_saved_first(const void *a, const void *b)
{
    const struct group_advice *x = a;
    const struct group_advice *y = b;
    if (x->advice.saved_billing_s != y->advice.saved_billing_s)
        return x->advice.saved_billing_s < y->advice.saved_billing_s ? 1 : -1;
    return strcmp(x->subject, y->subject);
}

int put_group_advice(struct render *render, const struct totals *totals)
{
    if (totals->waste.n_groups == 0)
        return 0;
    g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < totals->waste.n_groups; i++) {
        g_ptr_array_add(numbers, g_array_new(false, false, sizeof(uint32_t)));
        g_hash_table_add(owners, GUINT_TO_POINTER(job_group_owner(totals->waste.groups[i])));
    }
    struct group_jobs jobs = {totals, numbers};
    struct query_scope scope = view_scope(render, render->query);
    scope.only_owners = owners;
    int r =
        query_scan(&scope, COLUMN(number) | COLUMN(end) | GROUP_COLUMNS, collect_job, &jobs, NULL);
    if (r < 0)
        return r;

    struct group_advice advised[WASTEFUL_GROUPS];
    size_t n_advised = 0;
    size_t n_read = 0;
    for (uint32_t i = 0; i < totals->waste.n_groups; i++) {
        const GArray *in_group = numbers->pdata[i];
        if (i > 0 && n_read + in_group->len > MAX_JOBS_READ)
            continue;
        n_read += i > 0 ? in_group->len : 0;
        r = advise(render, totals->waste.groups[i], in_group, &advised[n_advised]);
        if (r < 0)
            return r;
        n_advised += advised[n_advised].advice.n_suggestions > 0;
    }

    qsort(advised, n_advised, sizeof *advised, most_saved_first);
    for (size_t i = 0; i < MIN(n_advised, MAX_ADVISED_GROUPS); i++)
        put_advice(render->out, &advised[i].advice, advised[i].subject);
    return 0;
}

/* The only part of the sampler that calls libslurm. */

/* From 26.05, this keeps the calls that take a plain job id. */
#define SLURM_BACKWARD_COMPAT

#include "backend/model/nodeset.h"
#include "backend/node/errand.h"
#include "backend/node/ranges.h"

#include <errno.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

struct search {
    const char *node;
    uint32_t place;
    bool found;
};

static bool count_until_found(const char *node, void *data)
{
    struct search *search = data;
    search->found = g_str_equal(node, search->node);
    search->place += !search->found;
    return !search->found;
}

static uint32_t ask_node_cpus(char *node)
{
    node_info_msg_t *reply;
    if (slurm_load_node_single(&reply, node, SHOW_ALL) != SLURM_SUCCESS)
        return 0;
    const uint32_t cpus = reply->record_count == 1 ? reply->node_array[0].cpus : 0;
    slurm_free_node_info_msg(reply);
    return cpus;
}

/* 0 if Slurm does not say. */
static uint32_t cpus_on_node(const slurm_job_info_t *job, uint32_t id, uint32_t place)
{
    if (job->num_nodes == 1)
        return job->num_cpus;
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(24, 5, 0)
    (void)id;
    const int cpus =
        job->job_resrcs ? slurm_job_cpus_allocated_on_node_id(job->job_resrcs, (int)place) : 0;
    return (uint32_t)MAX(cpus, 0);
#else
    resource_allocation_response_msg_t *reply;
    if (slurm_allocation_lookup(id, &reply) != SLURM_SUCCESS)
        return 0;
    uint32_t cpus = 0;
    for (uint32_t i = 0, nodes = 0; i < reply->num_cpu_groups && nodes <= place; i++) {
        cpus = reply->cpus_per_node[i];
        nodes += reply->cpu_count_reps[i];
    }
    slurm_free_resource_allocation_response_msg(reply);
    return cpus;
#endif
}

static uint32_t id_of(const slurm_job_info_t *job)
{
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(25, 11, 0)
    return job->job_id;
#else
    return job->step_id.job_id;
#endif
}

static void describe_job(const slurm_job_info_t *job, const char *node, struct answer *answer)
{
    struct search search = {.node = node};
    if (job->nodes)
        nodeset_each(job->nodes, count_until_found, &search);
    if (!search.found)
        return;
    answer->cpus = cpus_on_node(job, id_of(job), search.place);
    if (answer->cpus > 0)
        answer->outcome = OUTCOME_ANSWERED;

    const bool detailed = search.place < job->gres_detail_cnt;
    if (detailed && job->gres_detail_str[search.place])
        answer->gpus = gres_detail_gpus(job->gres_detail_str[search.place]);
    answer->gpus_known =
        detailed || (job->tres_alloc_str && !strstr(job->tres_alloc_str, "gres/") &&
                     (!job->gres_total || !*job->gres_total));
}

static struct answer ask_job(char *node, const struct question *question)
{
    struct answer answer = {.outcome = OUTCOME_FAILED};
    if (question->wants_node_cpus) {
        answer.node_cpus = ask_node_cpus(node);
        if (answer.node_cpus == 0)
            return answer;
    }
    job_info_msg_t *reply;
    if (slurm_load_job(&reply, question->id, SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL) !=
        SLURM_SUCCESS) {
        answer.outcome = errno == ESLURM_INVALID_JOB_ID ? OUTCOME_REFUSED : OUTCOME_FAILED;
        return answer;
    }
    /* The id of an array, or of a heterogeneous job, brings all its parts. */
    answer.outcome = OUTCOME_REFUSED;
    for (uint32_t i = 0; i < reply->record_count; i++) {
        if (id_of(&reply->job_array[i]) == question->id)
            describe_job(&reply->job_array[i], node, &answer);
    }
    slurm_free_job_info_msg(reply);
    return answer;
}

/* libslurm's own, which it exports but does not declare. */
extern void slurm_xfree(void **item);

static struct answer ask_power(char *node, const struct question *question)
{
    struct answer answer = {.outcome = OUTCOME_FAILED};
    acct_gather_energy_t *sensors;
    uint16_t n_sensors;
    if (slurm_get_node_energy(node, (uint16_t)question->id, (uint16_t)question->max_age_s,
                              &n_sensors, &sensors) != SLURM_SUCCESS)
        return answer;
    if (n_sensors > 1)
        answer.outcome = OUTCOME_REFUSED;
    else if (n_sensors == 1 && sensors->current_watts > 0 && sensors->current_watts < NO_VAL)
        answer = (struct answer){.outcome = OUTCOME_ANSWERED, .watts = sensors->current_watts};
    slurm_xfree((void **)&sensors);
    return answer;
}

_Noreturn void errand_serve(const char *node)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "acctfs-errand");
    slurm_init(NULL);

    g_autofree char *name = g_strdup(node);
    struct question question;
    while (recv(STDIN_FILENO, &question, sizeof(question), 0) == (ssize_t)sizeof(question)) {
        const struct answer answer =
            question.subject == SUBJECT_JOB ? ask_job(name, &question) : ask_power(name, &question);
        send(STDIN_FILENO, &answer, sizeof(answer), MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS); /* libslurm keeps what it has loaded */
}

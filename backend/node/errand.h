/*
 * Questions to Slurm, put by a child process: libslurm exits on errors and can block for minutes.
 * The child is this program again, so the two exchange plain structs. No call here waits.
 */
#pragma once

#include "backend/node/clock.h"

#include <stdbool.h>
#include <sys/types.h>

#define ERRAND_OPTION "--errand"

enum subject {
    SUBJECT_JOB,  /* what does it hold of this node? Asks slurmctld */
    SUBJECT_POWER /* asks this node's slurmd */
};

struct question {
    enum subject subject;
    uint32_t id; /* a job's, or an energy plugin's place in AcctGatherEnergyType */
    bool wants_node_cpus;
    uint32_t max_age_s; /* of a reading that slurmd may give from memory */
};

enum outcome {
    OUTCOME_FAILED, /* worth asking again */
    OUTCOME_REFUSED,
    OUTCOME_ANSWERED
};

struct answer {
    enum outcome outcome;
    uint32_t cpus;
    uint32_t node_cpus;
    uint64_t gpus;   /* a bit for each of Slurm's indexes */
    bool gpus_known; /* slurmctld forgets the indexes when a job ends */
    uint32_t watts;
};

struct errand {
    const char *node;
    pid_t pid;
    int fd; /* readable once there is an answer; -1 without a child */
    bool busy;
    int64_t sent_ms;
};

static inline struct errand errand_new(const char *node)
{
    return (struct errand){.node = node, .fd = -1};
}

/* One at a time. Starts the child if need be; errand_collect() tells of any failure. */
void errand_send(struct errand *errand, const struct question *question, int64_t now_ms);

/*
 * -EAGAIN, leaving *answer alone, unless a question has just been answered or has run out of time.
 * Call it now and then while idle too: that lets the child go.
 */
int errand_collect(struct errand *errand, int64_t now_ms, struct answer *answer);

void errand_end(struct errand *errand);

/* The child's side: answers on standard input until that closes. */
_Noreturn void errand_serve(const char *node);

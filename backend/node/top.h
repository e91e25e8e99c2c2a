/* A job's busiest processes, from /proc. Their arguments are never read. */
#pragma once

#include "backend/spool/sample.h"

enum {
    TOP_PROCESSES = 8,
    PROCESS_NAME_BYTES = 16
};

struct top {
    struct process processes[TOP_PROCESSES]; /* their texts are the next two */
    char names[TOP_PROCESSES][PROCESS_NAME_BYTES];
    char states[TOP_PROCESSES][2];
    uint32_t n_processes;

    GArray *seen; /* the CPU time of each at the look before */
    int64_t seen_ms;
};

/* Begin with a top of all zeros. `pids` holds uint32_t. */
void top_update(struct top *top, const GArray *pids);
void top_clear(struct top *top);

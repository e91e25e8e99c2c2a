/*
 * What to ask for next time. One run or many are gathered into a demand, and each suggestion would
 * have fitted all of them. Small and well-sized jobs get none.
 */
#pragma once

#include "backend/model/directory.h"
#include "backend/model/job.h"

/* All zeros is no run. It points into the directory, never into a run. */
struct demand {
    uint32_t n_runs;
};

/* Ignores a run that is active or never started. */
void demand_add(struct demand *demand, const struct run *run, const struct directory *directory);

struct advice {
    uint32_t n_runs;
    uint32_t n_suggestions;
    double saved_billing_s; /* by the largest suggestion, over all the runs; for ranking */
};

struct advice demand_advice(const struct demand *demand);

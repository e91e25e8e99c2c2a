/* What a run used of what it held, as seff reckons it. */
#pragma once

#include "backend/model/job.h"

/* Both are figures. */
struct ratio {
    uint64_t used;
    uint64_t held;
};

/* NAN if either is unknown, or nothing was held. */
double ratio_percent(struct ratio ratio);

struct efficiency {
    struct ratio cpu_s;     /* CPU time, of cores times elapsed time */
    struct ratio mem_bytes; /* the peak, of the allocation */
    struct ratio time_s;    /* elapsed time, of the limit */
    struct ratio gpu_ms;    /* from node samples alone */
    uint64_t gpus_idle;     /* figure */
    bool cpu_impossible;    /* far more CPU time than its cores could give: left out of views */
};

/* An active run's figures come from its samples. */
struct efficiency run_efficiency(const struct run *run, int64_t as_of);

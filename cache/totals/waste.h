/* Counts how well the runs that ended in a period used what they held, and finds the worst. */
#pragma once

#include "cache/totals/ranking.h"
#include "cache/totals/tally.h"

enum {
    HISTOGRAM_BINS = 10, /* of 10% each; the last has all above 90% */
    WASTEFUL_JOBS = 10,
    WASTEFUL_GROUPS = 12
};

/* The tasks of one array, or one owner's other jobs of one name in one partition. */
struct job_group {
    uint64_t key; /* the owner, whether it is an array, and the array's id or a hash of those */
};

#define GROUP_COLUMNS (NAME_COLUMNS | COLUMN(name) | COLUMN(partition))

/* Needs GROUP_COLUMNS. */
struct job_group job_group_of(const struct match *match);

static inline bool job_group_is_array(struct job_group group)
{
    return group.key >> 32 & 1;
}

static inline uint32_t job_group_owner(struct job_group group)
{
    return (uint32_t)(group.key >> 33);
}

struct waste {
    uint64_t ended_jobs;
    uint64_t unstarted_jobs; /* of those */

    /* The runs that started. Those of a resized job may count as one. */
    uint64_t runs;
    uint64_t earlier_runs; /* those that are not the last of their job */
    uint64_t gpu_runs;
    uint64_t impossible_cpu_runs;
    uint64_t page_cache_runs;     /* their memory peak may include page cache */
    uint64_t partly_sampled_runs; /* their CPU or GPU use is known for only a part of their time */
    int64_t first_start;          /* 0 without runs */
    uint64_t scored_runs[RESOURCE_COUNT];
    uint64_t histograms[RESOURCE_COUNT][HISTOGRAM_BINS];

    struct ranking jobs;                      /* by the CPU-seconds that their last run left idle */
    struct job_group groups[WASTEFUL_GROUPS]; /* those that advice is most likely to help */
    uint32_t n_groups;
};

#define WASTE_COLUMNS (WITH_USE | COLUMNS(number, shared_microgpus) | GROUP_COLUMNS)

/* One thread's part of the work. Free it with g_free(). */
struct waste_finder *waste_finder_new(void);
/* Call this before the runs of each user. */
void waste_finder_next_user(struct waste_finder *finder);
void waste_finder_add(struct waste_finder *finder, const struct match *match,
                      const struct summary *run);
void waste_finder_merge(struct waste_finder *finder, struct waste_finder *other);
struct waste waste_finder_finish(struct waste_finder *finder);

/*
 * Adds up the jobs of a view into tables, in one scan. Time, cost and energy are clipped to the
 * view's period and summed as integers, so that periods, users and rows add up exactly. Finished
 * totals are immutable, and threads share them.
 */
#pragma once

#include "backend/base/refs.h"
#include "cache/query/scan.h"
#include "cache/totals/job_stats.h"
#include "cache/totals/waste.h"

enum {
    MAX_GROUPINGS = 6
};

/* One table to fill. */
struct grouping {
    struct group_key keys[MAX_KEYS]; /* at most one of them is KEY_NODE */
    uint32_t n_keys;
    uint32_t measures; /* of enum measure */
    uint32_t max_rows; /* 0 for no limit */
};

struct totals_request {
    struct query_scope scope;
    /* The first also decides the measures of the sum. It may have no keys, but no KEY_NODE. */
    struct grouping groupings[MAX_GROUPINGS];
    uint32_t n_groupings;
    bool with_stats;
    bool with_waste;
    bool on_one_thread;                    /* each thread may come to hold every row */
    const struct rolled_cluster *clusters; /* how far each is rolled up, for MEASURE_EVIDENCE */
    uint32_t n_clusters;
};

/* Reads a comma list of keys, which may be empty. False for an unknown or repeated key, or too
 * many. */
bool grouping_parse(const char *keys, struct grouping *ret_grouping);

/* Adds a grouping by keys that are known to be good, and returns it. */
struct grouping *totals_add_table(struct totals_request *request, const char *keys,
                                  uint32_t measures);

typedef struct totals {
    struct refs refs;
    struct period period;
    struct tally *all;
    struct tally_table tables[MAX_GROUPINGS]; /* one for each grouping, sorted by its keys */
    struct tres_columns columns;
    struct job_stats stats;
    struct waste waste;
    bool has_active_jobs;

    struct scan_doubts doubts; /* with the jobs that a key or an amount could not be read for */
    uint64_t impossible_jobs;  /* left out of everything above */
    GArray *unended_jobs; /* the numbers of those with a run that is over but has no end, sorted */

    struct arena arenas[SCAN_THREADS + 1];
} Totals;

/*
 * A job with an impossible allocation or a damaged record is counted as left out. Damaged summaries
 * give an error, since it is then unknown which jobs are missing. -EFBIG for too many rows.
 */
int totals_compute(const struct totals_request *request, struct totals **ret_totals);

/* Roughly the memory that they take, without quantiles. */
size_t totals_bytes(const struct totals *totals);

struct totals *totals_ref(const struct totals *totals);
void totals_unref(struct totals *totals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Totals, totals_unref)

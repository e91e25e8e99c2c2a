/* Finds the top few jobs, in constant memory. */
#pragma once

#include "cache/query/scan.h"

enum {
    RANKING_MAX = 50,
    RANKED_TEXT_BYTES = 40
};

struct ranked {
    double value;                 /* -INFINITY if it is unknown */
    char text[RANKED_TEXT_BYTES]; /* the beginning of a text; it decides between equal values */
    uint64_t tiebreak;            /* the higher wins */
    uint32_t number;
    uint64_t array; /* unless it is 0, only the best job with this job_array_key() is kept */
};

/* Tells the tasks of one array from all other jobs; 0 outside an array. It needs NAME_COLUMNS. */
static inline uint64_t job_array_key(const struct match *match)
{
    const struct summary *last = match_last_run(match);
    if (last->name_kind != JOB_NAME_TASK && last->name_kind != JOB_NAME_PENDING_TASKS)
        return 0;
    /* Once job ids have wrapped, an older array can have the same. */
    const uint64_t is_older = last->flags & SUMMARY_SUPERSEDED ? 1 : 0;
    return (uint64_t)match->owner->number << 34 | is_older << 33 | UINT64_C(1) << 32 |
           last->name_id;
}

static inline uint32_t array_key_owner(uint64_t key)
{
    return (uint32_t)(key >> 34);
}

/* Start with `{.limit = N}`. */
struct ranking {
    uint32_t limit;
    uint32_t n_jobs;
    bool texts_descend;
    struct ranked heap[RANKING_MAX]; /* the worst is first, until ranking_sort() */
};

/* The summary needs its `number` and NAME_COLUMNS. The largest value is the best. */
void ranking_offer(struct ranking *ranking, double value, const char *text,
                   const struct summary *run, uint64_t array);
void ranking_add(struct ranking *ranking, const struct ranking *more);
/* Puts the best first. No job may be offered afterwards. */
void ranking_sort(struct ranking *ranking);

/* A view's first jobs in the order of a field. */
struct top_jobs {
    struct ranking ranking;
    uint64_t n_jobs; /* in the view */
    struct scan_doubts doubts;
};

/* The largest number, or the first text in the alphabet, comes first. Unknown comes last.
 * With `by_array`, an array takes one place, that of its first task. */
int top_jobs_find(const struct query_scope *scope, const struct field *field, bool reversed,
                  bool by_array, struct top_jobs *ret_top);

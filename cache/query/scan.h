/* Finds the jobs of a query, and gives their summaries. Other users' jobs add nothing to the cost.
 */
#pragma once

#include "cache/query/query.h"
#include "cache/query/run_reader.h"

#include <stdatomic.h>

enum {
    SCAN_THREADS = 2
};

/* What a view's file is computed from. */
struct query_scope {
    const struct query *query;
    struct txn *txn;
    const struct site *site;
    int64_t now;
    int64_t as_of;                /* active jobs count up to here */
    const atomic_bool *cancelled; /* once it is set, a scan returns -EINTR; may be NULL */
    GHashTable *only_owners; /* unless it is NULL, a scan skips the owners whose number it lacks */
};

/* A job that a scan found. Only `owner` lasts beyond the call. */
struct match {
    const struct owner *owner;
    struct summary *runs; /* the members that were not asked for are undefined */
    uint32_t n_runs;
    struct run_reader *reader; /* the thread's */
};

static inline const struct summary *match_last_run(const struct match *match)
{
    return &match->runs[match->n_runs - 1];
}

/* The name under which the job is listed. It needs NAME_COLUMNS. */
struct job_name match_name(const struct match *match);

/* A nonzero result stops the scan, which then returns it. */
typedef int match_visitor(void *data, const struct match *match);

/* The jobs about which the selectors could not decide. */
struct scan_doubts {
    uint64_t damaged_jobs;    /* left out, since a record that was needed is damaged */
    uint64_t undetailed_jobs; /* tested on a field that their records lack */
};

/*
 * Visits each job once, with those members of its summaries. Amounts are not clipped. One user's
 * jobs come together, and among them each owner's. `ret_doubts` may be NULL.
 */
int query_scan(const struct query_scope *scope, column_set columns, match_visitor *visit,
               void *data, struct scan_doubts *ret_doubts);

/* The same on several threads, each with its own `data`. All jobs of a user go to one of them. */
int query_scan_in_parallel(const struct query_scope *scope, column_set columns,
                           match_visitor *visit, void *const data[static SCAN_THREADS],
                           struct scan_doubts *ret_doubts);

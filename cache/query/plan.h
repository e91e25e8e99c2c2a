/* Inside a query: its selectors, with the zone and the clock applied. */
#pragma once

#include "cache/query/query.h"
#include "cache/query/selector.h"

struct plan {
    /* A job must have been there in `period`, and be submitted and end in the next two. */
    struct period period;
    struct period submitted;
    struct period ended;
    bool period_has_begun; /* else no active job has reached it */
    uint32_t states;

    /* Those from SELECT_PARTITION on. */
    const struct selector *filters[QUERY_MAX_SELECTORS];
    uint32_t n_filters;
};

/* It points into the query. */
struct plan query_plan(const struct query *query, const struct site *site, int64_t now);

/* Every test but that of the owner. */
bool plan_holds(const struct plan *plan, const struct job *job);

/*
 * The tests of time and state, for a job that was there from `span.from` through `span.to`. One
 * that ends as a period begins is in it, since that is the period which judges its efficiency.
 */
static inline bool plan_holds_times(const struct plan *plan, struct period span, int64_t submit,
                                    int64_t end, enum state state)
{
    return (plan->states & state_bit(state, end == 0)) && span.from < plan->period.to &&
           (span.to == TIME_MAX ? plan->period_has_begun : span.to >= plan->period.from) &&
           period_contains(plan->submitted, submit) &&
           (end == 0 || period_contains(plan->ended, end));
}

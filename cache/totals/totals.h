/*
 * All that a view's files say of its jobs, from one scan. Time and energy are clipped to the view's
 * period and summed as integers, so that periods, users and rows add up exactly.
 */
#pragma once

#include "backend/formula/energy.h"
#include "cache/query/query.h"

/* Columns of struct usage. Any other TRES gets the next one when a scan first meets it. */
enum {
    COLUMN_CPU,
    COLUMN_MEM, /* MiB */
    COLUMN_NODE,
    COLUMN_BILLING,
    COLUMN_FIXED_COUNT
};

/* What some jobs held, owe and burnt. */
struct amounts {
    uint64_t jobs;
    uint64_t cpu_s;
    uint64_t gpu_s; /* typed or not, each GPU once */
    uint64_t billing_s;
    uint64_t energy_j; /* figure: at the Node level */
    double cost;       /* NAN if none of it has a price */
    double co2_g;
};

typedef struct totals {
    struct amounts amounts;
    /* More to come. */
} Totals;

/* Active jobs count up to `as_of`. A damaged record is counted as left out, and stops nothing. */
int totals_compute(const struct query *query, struct txn *txn, const struct site *site, int64_t now,
                   int64_t as_of, struct totals **ret_totals);
void totals_unref(struct totals *totals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Totals, totals_unref)

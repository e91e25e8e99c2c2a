/* Adds up what a view's jobs held and really used, for each cluster, month and measured TRES. */
#pragma once

#include "cache/query/filter.h"
#include "cache/query/scan.h"
#include "fs/render/render.h"

/* The TRES whose use is measured. */
enum measured_tres {
    MEASURED_CPU,
    MEASURED_MEMORY,
    MEASURED_GPU,
    MEASURED_COUNT
};

/* The view's selectors on one field. */
struct field_filters {
    struct filter filters[QUERY_MAX_SELECTORS];
    uint32_t count;
};

bool filters_hold(const struct field_filters *filters, const struct run_reader *reader,
                  const struct summary *run);

struct use_grid {
    GTimeZone *zone; /* of the months */
    struct period period;
    uint32_t first_month, n_months;
    const char **clusters;
    uint32_t n_clusters;
    struct field_filters partitions;
    GHashTable *nodes; /* the only ones that count; NULL for all */
};

struct use_cell {
    uint64_t held_s, measured_s, used_s;
};

struct use_sums {
    struct scan_doubts doubts;
    struct use_cell cells[];
};

/* The first of the MEASURED_COUNT cells of that month, or -1 for a cluster that the grid lacks. */
ssize_t use_grid_index(const struct use_grid *grid, const char *cluster, uint32_t month);

/* Gives a struct use_sums. It is kept while it is true, for the next reader or for another file. */
int use_grid_sum(struct render *render, const struct use_grid *grid, GBytes **ret_sums);

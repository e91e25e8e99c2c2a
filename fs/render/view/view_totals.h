/* Gets the totals of a view. */
#pragma once

#include "cache/totals/sreport.h"
#include "fs/render/print/text.h"
#include "fs/render/render.h"

/* The query as this file sees it. */
struct query_scope view_scope(const struct render *render, const struct query *query);

/* A request that has no tables yet. */
struct totals_request view_request(const struct render *render, const struct query *query);

/* What a scan has added up is kept while it is true, for the next reader or for another file. */
struct sum_key {
    uint64_t id;
    uint64_t hash; /* of all that the sum depends on, except `as_of` */
    int64_t as_of_us;
};

/* `name` must tell this kind of sum from all others. `inputs_hash` is of those beyond the scope. */
struct sum_key sum_key_of(struct render *render, const char *name, const struct query_scope *scope,
                          uint64_t inputs_hash);

/* Returns a reference, or NULL. */
GBytes *find_kept_sum(struct render *render, const struct sum_key *key);

/* `sum` needs only its bytes and indirect bytes. The caller keeps its reference. */
void keep_sum(struct render *render, const struct sum_key *key, struct result sum,
              bool has_active_jobs);

/* As totals_compute(), but the result is kept under `name`. */
int view_totals(struct render *render, const char *name, const struct totals_request *request,
                struct totals **ret_totals);

/* Returns the period. An open bound becomes the first submit or the last end, or 0 without jobs. */
struct period view_span(const struct totals *totals);

/* Whether the backfill has fetched all jobs from that time on. */
bool history_reaches(const struct progress *progress, int64_t time);

struct short_text bin_name(uint32_t bin); /* of a histogram: "10-20%" */

/* NAN if the value is unknown. */
double kwh_of(uint64_t energy_j);

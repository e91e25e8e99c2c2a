/* Keeps a copy of slurmdbd's rolled-up usage in the store, so that acctfs can answer as sreport. */
#pragma once

#include "backend/config/site.h"
#include "backend/model/rollup.h"
#include "cache/store/store.h"

struct sync_parts;
struct rollup_copy *rollup_copy_add(const struct sync_parts *sync);

/* Whether a pass has ended, well or not, since the checkpoint had that many gaps added. */
bool rollup_copy_was_tried(const struct rollup_copy *copy, uint64_t gaps_added);
/* The start of slurmdbd's oldest usage; 0 if there is none, or if it is not known. */
int64_t rollup_copy_oldest_usage(const struct rollup_copy *copy);

struct rolled_association {
    const struct association *association; /* in the site's entities */
    struct tres seconds;                   /* its own: an account's leaves out all below it */
};

struct rolled_cluster {
    const char *name;
    /* The end of the last hour that slurmdbd is known to have rolled up; 0 if there is none. */
    int64_t rolled_until;
    /* The earliest end among the jobs ever seen here; 0 if none. Earlier ones were purged. */
    int64_t oldest_end;
};

struct rollups {
    struct rolled_association *associations; /* those chosen that were charged anything */
    uint32_t n_associations;
    struct rolled_cluster *clusters; /* all */
    uint32_t n_clusters;
    struct reservation_row *reservations; /* all that overlap the period */
    uint32_t n_reservations;
};

typedef bool association_filter(void *data, const struct association *association);

/*
 * What sreport would give for a period, each of whose bounds is a whole hour or open. The result
 * lives in `arena`. It reads in a transaction of its own.
 *
 * Months, days and the newest hours are copied ahead. The hours of an older day are fetched when
 * a bound first falls inside it, which this waits a second for and charges to `uid`. -EAGAIN if
 * some of the period is not copied yet; -EACCES if slurmdbd would hide usage from this daemon. An
 * empty period gives just the clusters, whatever is copied.
 */
int rollup_copy_sum(struct rollup_copy *copy, uint32_t uid, const struct site *site,
                    struct period period, association_filter *chosen, void *data,
                    struct arena *arena, struct rollups *ret_rollups);

/* What `sreport cluster utilization` is made of. */
struct cluster_rollups {
    struct period period;  /* the one asked for, widened to whole hours */
    struct period covered; /* the part of it from the first row to the end of the last; or empty */
    /* One for each of slurmdbd's months, cluster and TRES; `start` is the month's. Never energy. */
    struct cluster_usage *rows;
    uint32_t n_rows;
};

/* As rollup_copy_sum(), for the clusters' own usage. The bounds may be any time. Never -EACCES. */
int rollup_copy_clusters(struct rollup_copy *copy, uint32_t uid, struct period period,
                         struct arena *arena, struct cluster_rollups *ret_rollups);

/* How rolled-up usage is kept in TABLE_ROLLUPS: mirror.c writes it, and rollups.c reads it. */
#pragma once

#include "cache/sync/sync.h"

/* The first part of each key. */
enum mirror_part {
    MIRROR_EXTENT = 1,   /* struct mirror_extent, once there is a whole mirror */
    MIRROR_RESERVATIONS, /* struct reservations */
    MIRROR_MONTH,        /* struct mirror_month, by its start */
    /* Each a struct rolled_usage, by the month's start, cluster and association. */
    MIRROR_DAYS,      /* a span for each day */
    MIRROR_DAYS_SUM,  /* their sum */
    MIRROR_MONTH_ROW, /* slurmdbd's own total, which sreport reads for whole months */
};

/* A month of the machine's zone, which is taken to be slurmdbd's. If not, only the cost differs. */
struct mirror_month {
    int64_t from;
    int64_t to;
    struct bound *days; /* the start of each day but the first */
    uint32_t n_days;
    int64_t mirrored_at; /* nothing after this had been rolled up */
    uint64_t marks;      /* a digest of the clusters' own usage then */
    uint64_t content;    /* a digest of what was stored */
};

struct mirror_extent {
    struct rolled_mark *clusters; /* `start` is how far each one is rolled up */
    uint32_t n_clusters;
};

extern const struct schema mirror_month_schema;
extern const struct schema mirror_extent_schema;

struct key mirror_key(enum mirror_part part);
struct key mirror_month_key(enum mirror_part part, int64_t month_start);
struct key mirror_usage_key(enum mirror_part part, int64_t month_start, const char *cluster,
                            uint32_t association);

/* The day of `month` that holds `time`. */
struct period mirror_day_around(const struct mirror_month *month, int64_t time);

/* slurmdbd hides others' usage without a word, and an account's would then be wrong. */
bool mirror_is_denied(const struct site *site);

/* Some hours of one day, which are fetched on demand and kept in memory. Under the cache's lock. */
struct part_day {
    struct period period;
    bool answered;
    struct reply reply;
};

void part_day_free(void *part_day);

/* The INI file and -o options of acctfs and acctfs-node. Immutable once loaded. */
#pragma once

#include "backend/model/period.h"

#include <glib.h>

enum visibility {
    VISIBILITY_AUTO,
    VISIBILITY_OPEN,
    VISIBILITY_MEMBERS,
    VISIBILITY_PRIVATE
};

const char *visibility_name(enum visibility visibility);

/* The price of a billing-hour, from a time until the next price's. */
struct price {
    int64_t from;
    double per_hour;
};

/* Watts of some nodes, for the "model" method. NAN where not given. */
struct power {
    const char *nodes;
    double idle_w; /* the whole node */
    double busy_w; /* the whole node with every CPU busy, GPUs idle */
    double gpu_w;  /* more, for each GPU that a job holds */
    uint32_t cpus; /* of one node; 0 if Slurm is to say */
};

typedef struct config {
    const char *path;      /* NULL if no file was read */
    const char *cache_dir; /* paths are absolute */
    const char *spool_dir; /* NULL if none */
    uint32_t poll_s;
    enum visibility visibility;
    GTimeZone *zone; /* NULL to follow the machine's */

    double pue;
    double carbon_g_per_kwh;    /* NAN if none; with a file, for the hours that it lacks */
    const char *carbon_file;    /* NULL if none */
    const char *currency;       /* "" if none */
    const struct price *prices; /* oldest first */
    uint32_t n_prices;
    const struct power *powers;
    uint32_t n_powers;

    uint32_t sample_interval_s;
    uint32_t spool_keep_days;
} Config;

/*
 * Reads `path`, or if that is NULL the default file, if there is one; then applies `options`, a
 * NULL-terminated array of "key=value", or NULL.
 */
int config_load(const char *path, const char *const *options, struct config **ret_config,
                GError **error);
struct config *config_ref(const struct config *config);
void config_unref(struct config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_unref)

/* The watts configured for a node; NULL if there are none. */
const struct power *config_power(const struct config *config, const char *node);

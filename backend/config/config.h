/* Loads the INI file and the -o options of acctfs and acctfs-node. The result is immutable. */
#pragma once

#include "backend/base/period.h"
#include "backend/config/date.h"
#include "backend/config/prometheus_settings.h"
#include "backend/model/entities.h"

#include <glib.h>

#define CONFIG_DEFAULT_PATH ACCTFS_SYSCONFDIR "/acctfs.conf"

enum {
    CONFIG_MAX_BYTES = 1024 * 1024
};

enum visibility {
    VISIBILITY_AUTO,
    VISIBILITY_OPEN,
    VISIBILITY_MEMBERS,
    VISIBILITY_PRIVATE
};

const char *visibility_name(enum visibility visibility);

/* The price of a billing-hour, valid until the next price starts. */
struct price {
    int64_t from;
    double per_hour;
};

/* Watts of some nodes, for the "model" method. NAN where not given. */
struct power {
    const char *nodes;     /* a node list, or "ALL" */
    double idle_w;         /* the whole node */
    double busy_w;         /* the whole node with every CPU busy, GPUs idle */
    double gpu_w;          /* added for each GPU that a job holds */
    uint32_t cpus;         /* of one node; 0 to use Slurm's count */
    bool meter_lacks_gpus; /* the node's meter leaves its GPUs out, so the sampler adds them */
};

/* What an account and its children may use in a year. Slurm does not know about it. */
struct allocation {
    const char *account;
    const char *resource; /* "billing", "cpu" or "gres/gpu" */
    double hours;
    struct month_day year_start;
};

typedef struct config {
    const char *path;      /* NULL if no file was read */
    const char *cache_dir; /* paths are absolute */
    const char *spool_dir; /* NULL if none */
    uint32_t poll_s;
    enum visibility visibility;
    bool members_in_acl;
    enum privacy dbd_privacy; /* for a slurmdbd that does not report it; may be unknown */
    GTimeZone *zone;          /* NULL to follow the machine's */
    const char *zone_name;    /* NULL likewise */
    enum date_order date_order;

    double pue;
    double carbon_g_per_kwh;        /* NAN if none; with a file, for the hours that it lacks */
    const char *carbon_file;        /* NULL if none */
    const char *carbon_column;      /* NULL to find it */
    const char *carbon_time_column; /* likewise */
    const char *carbon_unit;        /* likewise */
    const char *carbon_region;      /* NULL to use every row */
    GTimeZone *carbon_zone;         /* for the file's times without a zone; may be NULL */
    const char *currency;           /* "" if none */
    const struct price *prices;     /* oldest first; the key `price` is from TIME_MIN */
    uint32_t n_prices;
    const struct rule *rates; /* in the order of the file; see rule.h */
    uint32_t n_rates;
    const struct rule *factors;
    uint32_t n_factors;
    const char *ledger_file; /* NULL if none */
    const struct power *powers;
    uint32_t n_powers;
    const struct allocation *allocations;
    uint32_t n_allocations;

    const char *inventory_file; /* NULL if none */
    uint32_t node_life_months;
    double share; /* the fraction of a partition's billing-hours that can be allocated */

    uint32_t sample_interval_s;
    uint32_t spool_keep_days;
    const char *textfile_dir;   /* NULL if none */
    const char *ignore_sources; /* a comma list, which the sampler checks; "" if none */

    struct prometheus_settings prometheus;
} Config;

/*
 * Reads `path`; if that is NULL, the default file if it exists. Then applies `options`, which is
 * NULL or a NULL-terminated array of "key=value". A key of [sampler] is given as "sampler.key",
 * and likewise one of [prometheus].
 */
int config_load(const char *path, const char *const *options, struct config **ret_config,
                GError **error);

/*
 * Repeats the call that gave `config`. Relative paths start in the same directory as then. Gives up
 * with -ETIMEDOUT if the file hangs for five seconds.
 */
int config_reload(const struct config *config, struct config **ret_config, GError **error);

struct config *config_ref(const struct config *config);
void config_unref(struct config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_unref)

/* The watts configured for a node, by the first section that lists it; NULL if there are none. */
const struct power *config_power(const struct config *config, const char *node);

/* NULL if the account has none. */
const struct allocation *config_allocation(const struct config *config, const char *account);

/* The allocation's year that holds `time`. */
struct period allocation_year(const struct allocation *allocation, GTimeZone *zone, int64_t time);

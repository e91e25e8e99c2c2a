/*
 * The interface of a renderer, which appends one whole file to a buffer. It knows nothing of
 * offsets, FUSE or the reader. The same records must give the same bytes, because the versions of a
 * file are told apart by their contents.
 */
#pragma once

#include "cache/cache.h"
#include "cache/query/query.h"
#include "fs/limits/result_cache.h"
#include "fs/limits/work_queue.h"

#include <errno.h>
#include <stdatomic.h>

struct render {
    GString *out;
    struct arena *arena; /* for temporary data; it is freed after the file is rendered */

    struct cache *cache;
    struct txn *txn; /* NULL for a file that asks slurmctld; it opens its own after the reply */
    const struct site *site;
    struct progress progress;
    int64_t now;
    const atomic_bool *cancelled; /* set once the reader is gone; may be NULL */
    enum work_kind work;          /* where it runs */

    struct result_cache *results;
    uint32_t uid; /* the user charged for the work; no figure may depend on it */

    const struct job *job;     /* in a job's directory */
    const struct query *query; /* in a view, outside its job directories */
    const char *argument;      /* the file's name, for a row of the tree that matches any name */

    /* Receives the contents of `out` from render_flush(). If it is NULL, all stays in `out`. */
    int (*spill)(void *data, const char *bytes, size_t size_bytes);
    void *spill_data;
};

/* A renderer that returns this in WORK_SCAN is run again, in WORK_TABLE. */
#define TABLE_TOO_LONG_FOR_SCAN (-EOVERFLOW)

/* Returns 0, or a negative errno for the reader. */
typedef int renderer(struct render *render);

/* A renderer of a large file calls this between rows, and stops if it fails. It may empty `out`. */
int render_flush(struct render *render);

/* Writes a large result to an unlinked file in `cache_dir`, so that it takes no memory of ours. */
#pragma once

#include "fs/kernel/request.h"

#include <stdio.h>

typedef struct spill {
    const struct request *request;
    bool may_evict; /* other results, if the disk is short of room */

    /* These start as zeros. */
    FILE *file; /* NULL until something is appended */
    uint64_t size_bytes;
} Spill;

void spill_clear(struct spill *spill);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spill, spill_clear)

/* `data` is the spill. */
int spill_append(void *data, const char *bytes, size_t size_bytes);

/* Appends the last part, and maps the whole file. The result belongs in POOL_DISK. */
int spill_finish(struct spill *spill, const char *rest, size_t size_bytes, GBytes **ret_bytes);

/*
 * Rendered files, between the lookup that told the kernel their size and the reads that follow.
 * There are no open calls, so nothing says when a reader is done: each shelf is a bounded cache,
 * and whoever has the most on a full one loses their oldest.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum shelf {
    SHELF_STEADY,   /* files of finished jobs, which can be rendered again */
    SHELF_MEMORY,   /* everything else that is small */
    SHELF_LISTINGS, /* apart, since one can be larger than a shelf */
    SHELF_DISK,     /* mapped, from unlinked files */
    SHELF_COUNT,
};

#define CONTENT_MAX_BYTES (UINT64_C(4) << 30)

typedef struct content {
    GBytes *bytes;
    uint64_t hash;
    int64_t mtime_us;
    uint32_t job_uid;
    enum shelf shelf;
} Content;

void content_clear(struct content *content);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Content, content_clear)

struct contents;

struct contents *contents_new(void);
void contents_free(struct contents *contents);

/* Keeps a reference, at `uid`'s expense. */
void contents_put(struct contents *contents, uint64_t id, const struct content *content,
                  uint32_t uid);
bool contents_get(struct contents *contents, uint64_t id, struct content *ret_content);

/* Follows the kernel's count of lookups: a file that it has forgotten is soon dropped. */
void contents_count_lookups(struct contents *contents, uint64_t id, int64_t lookups);

/*
 * For a while, the file at a path need not be rendered again. The kernel looks a changed file up
 * twice, and `cp` three times.
 */
void contents_set_latest(struct contents *contents, uint64_t path_hash, uint64_t id,
                         int64_t for_us);
bool contents_get_latest(struct contents *contents, uint64_t path_hash,
                         struct content *ret_content);

/* Drops what has lain unused. Call it about once a second. */
void contents_sweep(struct contents *contents);

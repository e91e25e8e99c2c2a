/*
 * The cache of computed results: rendered files, listings and totals. Any thread may use it.
 *
 * A file stays here from the lookup that told the kernel its size until the reads that follow.
 * There are no open calls, so nothing says when a reader is done. Each pool therefore has a size,
 * and when it is full, the user who has the most in it loses their oldest result. One
 * that another user has used too is charged to that user instead, if they have less.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum pool {
    POOL_FINISHED_JOBS, /* their files, which can be rendered again */
    POOL_MEMORY,        /* all other small files */
    POOL_DISK,          /* large files and listings, mapped from unlinked files */
    POOL_LISTINGS,
    POOL_TOTALS,
    POOL_COUNT,
};

#define RESULT_MAX_BYTES (UINT64_C(4) << 30)

/* A result owns a reference to `bytes`. */
typedef struct result {
    GBytes *bytes;
    uint64_t indirect_bytes; /* other memory that `bytes` keeps alive */
    uint64_t hash;           /* tells apart the results that may come under one id */
    int64_t mtime_us;
    uint32_t job_uid;
    enum pool pool;
} Result;

void result_clear(struct result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Result, result_clear)

/* A hash for ids that are made from users' text. Nobody can find two texts with the same one. */
uint64_t result_hash(const char *text);

struct result_cache *result_cache_new(void);
void result_cache_free(struct result_cache *cache);

/* Takes a reference, replaces any result with that id, and charges `uid`. */
void result_cache_put(struct result_cache *cache, uint64_t id, const struct result *result,
                      uint32_t uid);
bool result_cache_get(struct result_cache *cache, uint64_t id, struct result *ret_result);

/*
 * Frees `lacking_bytes` for a result that `uid` is making, and that has `size_bytes` so far. It
 * evicts only that user's results, and those of users who have more. False if they are too few.
 */
bool result_cache_make_room(struct result_cache *cache, enum pool pool, uint32_t uid,
                            uint64_t size_bytes, uint64_t lacking_bytes);

/* Follows the kernel's count of lookups. A file that the kernel has forgotten expires soon. */
void result_cache_count_lookups(struct result_cache *cache, uint64_t id, int64_t lookups);

/*
 * Makes a result the latest of its path for a short time, so that it is not rendered again. The
 * kernel looks up a changed file twice, and `cp` three times.
 */
void result_cache_set_latest(struct result_cache *cache, uint64_t path_hash, uint64_t id,
                             int64_t for_us);
bool result_cache_get_latest(struct result_cache *cache, uint64_t path_hash,
                             struct result *ret_result);

/* Drops what has been unused for too long. `now_us` is on the monotonic clock. */
void result_cache_expire(struct result_cache *cache, int64_t now_us);

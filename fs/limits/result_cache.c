#include "fs/limits/result_cache.h"

#include "backend/base/unknown.h"
#include "fs/limits/budget.h"

#define MIB (UINT64_C(1) << 20)
#define FOREVER_US INT64_MAX

/* The overhead is charged on top of each result's bytes, so it limits their number too. */
static const struct {
    uint64_t room_bytes;
    uint64_t overhead_bytes;
    int64_t life_us;      /* how long an unused result stays */
    int64_t held_life_us; /* the same, while the kernel holds its inode */
} pools[POOL_COUNT] = {
    [POOL_FINISHED_JOBS] = {8 * MIB, 256, 10 * G_TIME_SPAN_SECOND, FOREVER_US},
    [POOL_MEMORY] = {32 * MIB, 256, 10 * G_TIME_SPAN_SECOND, FOREVER_US},
    [POOL_DISK] = {2 * RESULT_MAX_BYTES, 32 * MIB, 10 * G_TIME_SPAN_SECOND, G_TIME_SPAN_HOUR},
    [POOL_LISTINGS] = {40 * MIB, 256, 10 * G_TIME_SPAN_SECOND, FOREVER_US},
    [POOL_TOTALS] = {32 * MIB, 2 * MIB, G_TIME_SPAN_HOUR, FOREVER_US},
};

struct cached_result {
    uint64_t id; /* first, so that a key of `by_id` points to its item */
    struct result result;
    int64_t lookups;
    int64_t used_us;
    uint64_t path_hash; /* if it is the latest of that path */
    int64_t latest_until_us;
    uint32_t uid;       /* who is charged */
    uint64_t other_uid; /* the last other user who has put it, or UNKNOWN */
    struct budget_charge charge;
};

struct result_cache {
    GMutex lock;
    GHashTable *by_id;
    GHashTable *latest; /* by path hash */
    struct budget budgets[POOL_COUNT];
};

void result_clear(struct result *result)
{
    g_clear_pointer(&result->bytes, g_bytes_unref);
}

uint64_t result_hash(const char *text)
{
    uint64_t digest[4];
    size_t digest_bytes = sizeof(digest);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const uint8_t *)text, -1);
    g_checksum_get_digest(checksum, (uint8_t *)digest, &digest_bytes);
    return digest[0];
}

/* Older GLibs hash only the low half, in which the ids of neighbouring jobs hardly differ. */
static guint hash_id(const void *id)
{
    return (guint)(*(const uint64_t *)id * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static void free_item(void *data)
{
    struct cached_result *item = data;
    result_clear(&item->result);
    g_free(item);
}

struct result_cache *result_cache_new(void)
{
    struct result_cache *cache = g_new0(struct result_cache, 1);
    g_mutex_init(&cache->lock);
    cache->by_id = g_hash_table_new(hash_id, g_int64_equal);
    cache->latest = g_hash_table_new(hash_id, g_int64_equal);
    return cache;
}

/* Unmapping a large file takes long, so the caller frees `dropped` after it has unlocked. */
static void drop(struct result_cache *cache, struct cached_result *item, GSList **dropped)
{
    budget_remove(&cache->budgets[item->result.pool], &item->charge);
    if (item->path_hash && g_hash_table_lookup(cache->latest, &item->path_hash) == item)
        g_hash_table_remove(cache->latest, &item->path_hash);
    g_hash_table_remove(cache->by_id, &item->id);
    *dropped = g_slist_prepend(*dropped, item);
}

/*
 * A result that two users share must not be lost to the one because the other has too much. Returns
 * false if it was passed to the other user instead.
 */
static bool evict(struct result_cache *cache, struct cached_result *item, GSList **dropped)
{
    struct budget *budget = &cache->budgets[item->result.pool];
    const uint64_t size_bytes = item->charge.amount;
    const uint32_t other_uid = (uint32_t)item->other_uid;
    if (!known(item->other_uid) ||
        budget_used(budget, other_uid) + size_bytes >= budget_used(budget, item->uid)) {
        drop(cache, item, dropped);
        return true;
    }
    budget_remove(budget, &item->charge);
    budget_add(budget, other_uid, &item->charge, item, size_bytes);
    item->uid = other_uid;
    item->other_uid = UNKNOWN;
    return false;
}

/* The new result always stays. If it makes its user the largest, nobody else pays for it. */
static struct cached_result *add(struct result_cache *cache, uint64_t id,
                                 const struct result *result, uint32_t uid, GSList **dropped)
{
    struct budget *budget = &cache->budgets[result->pool];
    const uint64_t size_bytes = g_bytes_get_size(result->bytes) + result->indirect_bytes +
                                pools[result->pool].overhead_bytes;
    struct cached_result *item = g_new(struct cached_result, 1);
    *item = (struct cached_result){.id = id, .result = *result, .uid = uid, .other_uid = UNKNOWN};
    g_bytes_ref(result->bytes);
    budget_add(budget, uid, &item->charge, item, size_bytes);
    g_hash_table_insert(cache->by_id, &item->id, item);

    while (budget->total > pools[result->pool].room_bytes &&
           budget_oldest_of_largest(budget) != item)
        evict(cache, budget_oldest_of_largest(budget), dropped);
    return item;
}

static void touch(struct cached_result *item)
{
    item->used_us = g_get_monotonic_time();
    budget_renew(&item->charge);
}

void result_cache_put(struct result_cache *cache, uint64_t id, const struct result *result,
                      uint32_t uid)
{
    GSList *dropped = NULL;
    g_mutex_lock(&cache->lock);
    struct cached_result *item = g_hash_table_lookup(cache->by_id, &id);
    if (!item || item->result.bytes != result->bytes) {
        const int64_t lookups = item ? item->lookups : 0;
        const uint64_t other_uid = !item ? UNKNOWN : item->uid != uid ? item->uid : item->other_uid;
        if (item)
            drop(cache, item, &dropped);
        item = add(cache, id, result, uid, &dropped);
        item->lookups = lookups;
        item->other_uid = other_uid;
    } else if (item->uid != uid) {
        item->other_uid = uid;
    }
    touch(item);
    g_mutex_unlock(&cache->lock);
    g_slist_free_full(dropped, free_item);
}

/* What the results in the pool of `uid`, and of users who have more than `share`, take together. */
static uint64_t evictable_bytes(const struct result_cache *cache, enum pool pool, uint32_t uid,
                                uint64_t share)
{
    uint64_t sum_bytes = 0;
    GHashTableIter all;
    g_hash_table_iter_init(&all, cache->by_id);
    for (void *value = NULL; g_hash_table_iter_next(&all, NULL, &value);) {
        const struct cached_result *item = value;
        if (item->result.pool == pool &&
            (item->uid == uid || budget_used(&cache->budgets[pool], item->uid) > share))
            sum_bytes += item->charge.amount - pools[pool].overhead_bytes;
    }
    return sum_bytes;
}

bool result_cache_make_room(struct result_cache *cache, enum pool pool, uint32_t uid,
                            uint64_t size_bytes, uint64_t lacking_bytes)
{
    GSList *dropped = NULL;
    g_mutex_lock(&cache->lock);
    const struct budget *budget = &cache->budgets[pool];
    const uint64_t overhead_bytes = pools[pool].overhead_bytes;
    const uint64_t share = budget_used(budget, uid) + size_bytes + overhead_bytes;
    const bool may_suffice = evictable_bytes(cache, pool, uid, share) >= lacking_bytes;
    while (may_suffice && lacking_bytes > 0) {
        struct cached_result *item = budget_oldest_of_largest(budget);
        if (item && budget_used(budget, item->uid) <= share)
            item = budget_oldest(budget, uid);
        if (!item)
            break;
        const uint64_t item_bytes = item->charge.amount - overhead_bytes;
        if (evict(cache, item, &dropped))
            lacking_bytes -= MIN(item_bytes, lacking_bytes);
    }
    g_mutex_unlock(&cache->lock);
    g_slist_free_full(dropped, free_item);
    return lacking_bytes == 0;
}

static bool get_result(struct cached_result *item, struct result *ret_result)
{
    if (!item)
        return false;
    touch(item);
    *ret_result = item->result;
    g_bytes_ref(ret_result->bytes);
    return true;
}

bool result_cache_get(struct result_cache *cache, uint64_t id, struct result *ret_result)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    return get_result(g_hash_table_lookup(cache->by_id, &id), ret_result);
}

void result_cache_count_lookups(struct result_cache *cache, uint64_t id, int64_t lookups)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    struct cached_result *item = g_hash_table_lookup(cache->by_id, &id);
    if (item)
        item->lookups = MAX(item->lookups + lookups, 0);
}

void result_cache_set_latest(struct result_cache *cache, uint64_t path_hash, uint64_t id,
                             int64_t for_us)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    struct cached_result *item = g_hash_table_lookup(cache->by_id, &id);
    if (!item || (item->path_hash && item->path_hash != path_hash))
        return;
    item->path_hash = path_hash;
    item->latest_until_us = g_get_monotonic_time() + for_us;
    g_hash_table_replace(cache->latest, &item->path_hash, item);
}

bool result_cache_get_latest(struct result_cache *cache, uint64_t path_hash,
                             struct result *ret_result)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    struct cached_result *item = g_hash_table_lookup(cache->latest, &path_hash);
    return item && g_get_monotonic_time() < item->latest_until_us && get_result(item, ret_result);
}

void result_cache_expire(struct result_cache *cache, int64_t now_us)
{
    GSList *dropped = NULL;
    g_mutex_lock(&cache->lock);
    g_autofree uint64_t **ids = (uint64_t **)g_hash_table_get_keys_as_array(cache->by_id, NULL);
    for (uint64_t **id = ids; *id; id++) {
        struct cached_result *item = (struct cached_result *)*id;
        const enum pool pool = item->result.pool;
        if (now_us - item->used_us >
            (item->lookups ? pools[pool].held_life_us : pools[pool].life_us))
            drop(cache, item, &dropped);
    }
    g_mutex_unlock(&cache->lock);
    g_slist_free_full(dropped, free_item);
}

void result_cache_free(struct result_cache *cache)
{
    GSList *dropped = NULL;
    for (enum pool pool = 0; pool < POOL_COUNT; pool++)
        while (cache->budgets[pool].total > 0)
            drop(cache, budget_next_in_turn(&cache->budgets[pool]), &dropped);
    g_slist_free_full(dropped, free_item);
    g_hash_table_unref(cache->latest);
    g_hash_table_unref(cache->by_id);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

#include "fs/contents.h"

#define MIB (UINT64_C(1) << 20)

/* Charged on top of the bytes, which bounds the count too: 256 mappings fill the disk's shelf. */
static const struct {
    uint64_t room_bytes;
    uint64_t overhead_bytes;
} shelves[SHELF_COUNT] = {
    [SHELF_STEADY] = {8 * MIB, 256},
    [SHELF_MEMORY] = {32 * MIB, 256},
    [SHELF_LISTINGS] = {40 * MIB, 256},
    [SHELF_DISK] = {2 * CONTENT_MAX_BYTES, 32 * MIB},
};

static const int64_t FORGOTTEN_LIFE_US = 10 * G_TIME_SPAN_SECOND;
static const int64_t UNREAD_ON_DISK_LIFE_US = G_TIME_SPAN_HOUR;

struct item {
    uint64_t id;
    struct content content;
    int64_t lookups;
    int64_t used_us;
    uint64_t path_hash; /* if it is the latest of that path */
    int64_t latest_until_us;
    struct share *share;
    GList age;
};

/* One user's part of one shelf. */
struct share {
    uint32_t uid;
    uint64_t size_bytes;
    GQueue items; /* least recently used first */
};

struct contents {
    GMutex lock;
    GHashTable *by_id;
    GHashTable *latest;              /* by path hash */
    GHashTable *shares[SHELF_COUNT]; /* by uid */
    uint64_t size_bytes[SHELF_COUNT];
};

void content_clear(struct content *content)
{
    g_clear_pointer(&content->bytes, g_bytes_unref);
}

static uint64_t charge_bytes(const struct content *content)
{
    return g_bytes_get_size(content->bytes) + shelves[content->shelf].overhead_bytes;
}

/* Older GLibs hash only the low half, in which the ids of neighbouring jobs hardly differ. */
static guint hash_id(const void *id)
{
    return (guint)(*(const uint64_t *)id * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static void free_item(void *data)
{
    struct item *item = data;
    content_clear(&item->content);
    g_free(item);
}

struct contents *contents_new(void)
{
    struct contents *contents = g_new0(struct contents, 1);
    g_mutex_init(&contents->lock);
    contents->by_id = g_hash_table_new_full(hash_id, g_int64_equal, NULL, free_item);
    contents->latest = g_hash_table_new(hash_id, g_int64_equal);
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        contents->shares[shelf] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return contents;
}

void contents_free(struct contents *contents)
{
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        g_hash_table_unref(contents->shares[shelf]);
    g_hash_table_unref(contents->latest);
    g_hash_table_unref(contents->by_id);
    g_mutex_clear(&contents->lock);
    g_free(contents);
}

/* Unmapping a large file takes long, so the caller frees `dropped` after unlocking. */
static void drop(struct contents *contents, struct item *item, GSList **dropped)
{
    const enum shelf shelf = item->content.shelf;
    struct share *share = item->share;
    contents->size_bytes[shelf] -= charge_bytes(&item->content);
    share->size_bytes -= charge_bytes(&item->content);
    g_queue_unlink(&share->items, &item->age);
    if (g_queue_is_empty(&share->items))
        g_hash_table_remove(contents->shares[shelf], GUINT_TO_POINTER(share->uid));
    if (item->path_hash && g_hash_table_lookup(contents->latest, &item->path_hash) == item)
        g_hash_table_remove(contents->latest, &item->path_hash);
    g_hash_table_steal(contents->by_id, &item->id);
    *dropped = g_slist_prepend(*dropped, item);
}

static struct share *largest_share(GHashTable *shares)
{
    struct share *largest = NULL;
    GHashTableIter all;
    g_hash_table_iter_init(&all, shares);
    for (void *each = NULL; g_hash_table_iter_next(&all, NULL, &each);)
        if (!largest || ((struct share *)each)->size_bytes > largest->size_bytes)
            largest = each;
    return largest;
}

static void make_room(struct contents *contents, const struct content *content, GSList **dropped)
{
    const enum shelf shelf = content->shelf;
    while (contents->size_bytes[shelf] + charge_bytes(content) > shelves[shelf].room_bytes) {
        const struct share *largest = largest_share(contents->shares[shelf]);
        if (!largest)
            return;
        drop(contents, largest->items.head->data, dropped);
    }
}

static struct item *add(struct contents *contents, uint64_t id, const struct content *content,
                        uint32_t uid)
{
    GHashTable *shares = contents->shares[content->shelf];
    struct share *share = g_hash_table_lookup(shares, GUINT_TO_POINTER(uid));
    if (!share) {
        share = g_new0(struct share, 1);
        share->uid = uid;
        g_hash_table_insert(shares, GUINT_TO_POINTER(uid), share);
    }
    struct item *item = g_new(struct item, 1);
    *item = (struct item){.id = id, .content = *content, .share = share, .age.data = item};
    g_bytes_ref(content->bytes);
    g_queue_push_tail_link(&share->items, &item->age);
    share->size_bytes += charge_bytes(content);
    contents->size_bytes[content->shelf] += charge_bytes(content);
    g_hash_table_insert(contents->by_id, &item->id, item);
    return item;
}

static void touch(struct item *item)
{
    item->used_us = g_get_monotonic_time();
    g_queue_unlink(&item->share->items, &item->age);
    g_queue_push_tail_link(&item->share->items, &item->age);
}

void contents_put(struct contents *contents, uint64_t id, const struct content *content,
                  uint32_t uid)
{
    GSList *dropped = NULL;
    g_mutex_lock(&contents->lock);
    struct item *item = g_hash_table_lookup(contents->by_id, &id);
    if (!item || item->content.bytes != content->bytes) {
        const int64_t lookups = item ? item->lookups : 0;
        if (item)
            drop(contents, item, &dropped);
        make_room(contents, content, &dropped);
        item = add(contents, id, content, uid);
        item->lookups = lookups;
    }
    touch(item);
    g_mutex_unlock(&contents->lock);
    g_slist_free_full(dropped, free_item);
}

static bool hand_out(struct item *item, struct content *ret_content)
{
    if (!item)
        return false;
    touch(item);
    *ret_content = item->content;
    g_bytes_ref(ret_content->bytes);
    return true;
}

bool contents_get(struct contents *contents, uint64_t id, struct content *ret_content)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&contents->lock);
    return hand_out(g_hash_table_lookup(contents->by_id, &id), ret_content);
}

void contents_count_lookups(struct contents *contents, uint64_t id, int64_t lookups)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&contents->lock);
    struct item *item = g_hash_table_lookup(contents->by_id, &id);
    if (item)
        item->lookups = MAX(item->lookups + lookups, 0);
}

void contents_set_latest(struct contents *contents, uint64_t path_hash, uint64_t id, int64_t for_us)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&contents->lock);
    struct item *item = g_hash_table_lookup(contents->by_id, &id);
    if (!item || (item->path_hash && item->path_hash != path_hash))
        return;
    item->path_hash = path_hash;
    item->latest_until_us = g_get_monotonic_time() + for_us;
    g_hash_table_replace(contents->latest, &item->path_hash, item);
}

bool contents_get_latest(struct contents *contents, uint64_t path_hash, struct content *ret_content)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&contents->lock);
    struct item *item = g_hash_table_lookup(contents->latest, &path_hash);
    return item && g_get_monotonic_time() < item->latest_until_us && hand_out(item, ret_content);
}

static bool has_expired(const struct item *item, int64_t now_us)
{
    const int64_t unused_us = now_us - item->used_us;
    if (item->lookups == 0)
        return unused_us > FORGOTTEN_LIFE_US;
    return item->content.shelf == SHELF_DISK && unused_us > UNREAD_ON_DISK_LIFE_US;
}

void contents_sweep(struct contents *contents)
{
    const int64_t now_us = g_get_monotonic_time();
    g_autoptr(GPtrArray) expired = g_ptr_array_new();
    GSList *dropped = NULL;

    g_mutex_lock(&contents->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, contents->by_id);
    for (void *item = NULL; g_hash_table_iter_next(&all, NULL, &item);)
        if (has_expired(item, now_us))
            g_ptr_array_add(expired, item);
    for (uint32_t i = 0; i < expired->len; i++)
        drop(contents, expired->pdata[i], &dropped);
    g_mutex_unlock(&contents->lock);
    g_slist_free_full(dropped, free_item);
}

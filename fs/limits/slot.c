#include "fs/limits/slot.h"

#include "fs/limits/result_cache.h"

#include <errno.h>
#include <string.h>

enum {
    SLOTS = 1 << SLOT_BITS,
    /* A user who is this close to their limit loses cached slots, but keeps a few. */
    SPARE_SLOTS = 256,
    FEW_SLOTS = 64,
    EVICTIONS_AT_LOOKUP = 2,
    WATCH_MARGIN_S = 60, /* the kernel starts a timeout when the reader wakes, not at the reply */
};

struct slot_table {
    GMutex lock;
    struct slot *slots[SLOTS];
    uint32_t last_number;
    GHashTable *by_path;
    struct budget held;
    struct budget cached;
    int64_t refused_us; /* when a refusal last caused evictions */
    struct budget watched;
    GHashTable *watched_views; /* those in that budget */
    uint64_t commits;
    slot_evictor *evict;
    void *evict_data;
};

static char *path_of_root(enum view_root root, const char *name)
{
    const char *dir = root == ROOT_USER ? "/users/" : root == ROOT_ACCOUNT ? "/accounts/" : "/all";
    return g_strconcat(dir, name, NULL);
}

struct slot *slot_new(const struct entry *entry, const char *path, const struct query *view)
{
    struct slot *slot = g_new0(struct slot, 1);
    slot->entry = entry;
    slot->path = g_strdup(path);
    slot->name = *path ? strrchr(slot->path, '/') + 1 : slot->path;
    slot->path_hash = result_hash(path);
    slot->view = view ? query_ref(view) : NULL;
    slot->jobs_uid = slot->other_uid = UNKNOWN;
    g_autofree char *root = view ? path_of_root(query_root(view), query_root_name(view)) : NULL;
    slot->is_view_root = g_strcmp0(root, path) == 0;
    advance_mtime(&slot->jobs_changed_us);
    return slot;
}

struct slot *slot_ref(struct slot *slot)
{
    refs_take(&slot->refs);
    return slot;
}

void slot_unref(struct slot *slot)
{
    if (!refs_drop(&slot->refs))
        return;
    g_clear_pointer(&slot->view, query_unref);
    g_free(slot->member);
    g_free(slot->path);
    g_free(slot);
}

void advance_mtime(_Atomic int64_t *mtime_us)
{
    const int64_t now_us = g_get_real_time();
    int64_t before_us = atomic_load(mtime_us);
    while (!atomic_compare_exchange_weak(mtime_us, &before_us, MAX(now_us, before_us + 1)))
        continue;
}

struct slot_table *slot_table_new(const struct entry *root, slot_evictor *evict, void *data)
{
    struct slot_table *table = g_new0(struct slot_table, 1);
    g_mutex_init(&table->lock);
    table->slots[0] = slot_new(root, "", NULL);
    table->by_path = g_hash_table_new(g_str_hash, g_str_equal);
    table->watched_views = g_hash_table_new(NULL, NULL);
    table->evict = evict;
    table->evict_data = data;
    return table;
}

static void remove_slot(struct slot_table *table, struct slot *slot)
{
    budget_remove(&table->held, &slot->held);
    budget_remove(&table->cached, &slot->cached);
    budget_remove(&table->watched, &slot->watched);
    g_hash_table_remove(table->watched_views, slot);
    g_hash_table_remove(table->by_path, slot->path);
    g_clear_pointer(&table->slots[slot->number], slot_unref);
}

void slot_table_free(struct slot_table *table)
{
    for (uint32_t number = 0; number < SLOTS; number++)
        if (table->slots[number])
            remove_slot(table, table->slots[number]);
    g_hash_table_unref(table->watched_views);
    g_hash_table_unref(table->by_path);
    g_mutex_clear(&table->lock);
    g_free(table);
}

struct slot *slot_table_get(struct slot_table *table, uint32_t number, uint32_t uid)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    struct slot *slot = table->slots[number];
    if (slot && slot->uid != uid)
        slot->other_uid = uid;
    return slot ? slot_ref(slot) : NULL;
}

static bool has_room(const struct slot_table *table, uint32_t uid, uint64_t spare)
{
    return budget_has_room(&table->held, budget_used(&table->held, uid) + spare, SLOTS_MAX_PER_USER,
                           SLOTS - 1);
}

/* It must not bring the other user near their own limits. */
static bool pass_to_other_user(struct slot_table *table, struct slot *slot)
{
    const uint32_t uid = (uint32_t)slot->other_uid;
    if (!known(slot->other_uid) || budget_used(&table->cached, uid) >= SLOTS_CACHED_PER_USER ||
        !has_room(table, uid, SPARE_SLOTS))
        return false;
    budget_remove(&table->held, &slot->held);
    budget_remove(&table->cached, &slot->cached);
    budget_add(&table->held, uid, &slot->held, slot, 1);
    budget_add(&table->cached, uid, &slot->cached, slot, 1);
    slot->uid = uid;
    slot->other_uid = UNKNOWN;
    return true;
}

/* Returns NULL below the root, or if the kernel has just forgotten the parent. */
static struct slot *parent_of(const struct slot_table *table, const struct slot *slot)
{
    struct slot *parent = table->slots[slot->parent_number];
    return parent && strlen(parent->path) < strlen(slot->path) && *parent->path ? parent : NULL;
}

/* The kernel forgets all below a directory with it, so the slots above must stay newer. */
static void renew(const struct slot_table *table, struct slot *slot)
{
    for (; slot; slot = parent_of(table, slot))
        budget_renew(&slot->cached);
}

/* Returns whether it is worth going on to the next oldest. */
static bool evict(struct slot_table *table, struct slot *slot, bool is_urgent)
{
    if (slot && pass_to_other_user(table, slot))
        return true;
    const enum eviction eviction =
        slot ? table->evict(table->evict_data, slot, is_urgent) : EVICTION_LATER;
    if (eviction == EVICTION_QUEUED)
        budget_remove(&table->cached, &slot->cached);
    if (eviction == EVICTION_IN_USE)
        renew(table, slot);
    return eviction != EVICTION_LATER;
}

/* The user may have closed their files since. One who has not must not use up all cached slots. */
static void evict_after_refusal(struct slot_table *table, uint32_t uid)
{
    const int64_t now_us = g_get_monotonic_time();
    if (table->refused_us != 0 && now_us - table->refused_us < G_TIME_SPAN_SECOND)
        return;
    table->refused_us = now_us;
    for (int i = 0; i < FEW_SLOTS && evict(table, budget_oldest(&table->cached, uid), true); i++)
        continue;
}

static int add_slot(struct slot_table *table, struct slot *slot, uint32_t uid)
{
    if (!has_room(table, uid, 0)) {
        evict_after_refusal(table, uid);
        return table->held.total == SLOTS - 1 ? -ENFILE : -EMFILE;
    }

    /* Going round leaves a number unused for as long as possible. */
    do
        table->last_number = (table->last_number + 1) % SLOTS;
    while (table->slots[table->last_number]);
    slot->number = table->last_number;
    slot->uid = uid;
    budget_add(&table->held, uid, &slot->held, slot, 1);
    table->slots[slot->number] = slot_ref(slot);
    g_hash_table_insert(table->by_path, slot->path, slot);
    return 0;
}

static bool evict_if_over_limit(struct slot_table *table, uint32_t uid)
{
    const uint64_t cached = budget_used(&table->cached, uid);
    const bool is_urgent = cached > FEW_SLOTS && !has_room(table, uid, SPARE_SLOTS);
    if (is_urgent || cached > SLOTS_CACHED_PER_USER)
        return evict(table, budget_oldest(&table->cached, uid), is_urgent);
    return table->cached.total > SLOTS_CACHED &&
           evict(table, budget_oldest_of_largest(&table->cached), false);
}

int slot_table_enter(struct slot_table *table, struct slot *wanted, uint32_t uid,
                     struct slot **ret_slot)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    struct slot *slot = g_hash_table_lookup(table->by_path, wanted->path);
    if (!slot) {
        const int r = add_slot(table, wanted, uid);
        if (r < 0)
            return r;
        slot = wanted;
    }
    slot->parent_id = wanted->parent_id;
    slot->parent_number = wanted->parent_number;
    slot->lookups++;

    budget_remove(&table->cached, &slot->cached);
    budget_add(&table->cached, slot->uid, &slot->cached, slot, 1);
    renew(table, slot);
    for (int i = 0; i < EVICTIONS_AT_LOOKUP && evict_if_over_limit(table, slot->uid); i++)
        continue;

    *ret_slot = slot_ref(slot);
    return 0;
}

void slot_table_forget(struct slot_table *table, uint32_t number, uint64_t lookups)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    struct slot *slot = table->slots[number];
    if (!slot || number == 0)
        return;
    slot->lookups -= MIN(lookups, slot->lookups);
    if (slot->lookups == 0)
        remove_slot(table, slot);
}

GPtrArray *slot_table_views(struct slot_table *table)
{
    GPtrArray *views = g_ptr_array_new_with_free_func((GDestroyNotify)slot_unref);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, table->by_path);
    for (void *slot = NULL; g_hash_table_iter_next(&all, NULL, &slot);)
        if (((struct slot *)slot)->view)
            g_ptr_array_add(views, slot_ref(slot));
    return views;
}

int64_t slot_table_watch(struct slot_table *table, struct slot *view, uint32_t uid)
{
    view->shows_jobs = true;
    if (view->is_view_root)
        return INT64_MAX;

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    /* Any commit that it was not compared with may have changed its listing. */
    if (view->commits_seen != table->commits)
        advance_mtime(&view->jobs_changed_us);
    view->commits_seen = table->commits;
    if (!view->watched.user) {
        if (table->slots[view->number] != view ||
            strlen(query_text(view->view)) > WATCHED_PATH_MAX_BYTES ||
            !budget_has_room(&table->watched, budget_used(&table->watched, uid),
                             WATCHED_VIEWS_PER_USER, WATCHED_VIEWS))
            return 0;
        budget_add(&table->watched, uid, &view->watched, view, 1);
        g_hash_table_add(table->watched_views, view);
        view->watcher = uid;
    }
    view->watched_until_us = g_get_monotonic_time() + WATCH_S * G_TIME_SPAN_SECOND;
    return view->watched_until_us;
}

void slot_table_expire(struct slot_table *table, int64_t now_us)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, table->watched_views);
    for (void *key = NULL; g_hash_table_iter_next(&all, &key, NULL);) {
        struct slot *view = key;
        if (now_us > view->watched_until_us + WATCH_MARGIN_S * G_TIME_SPAN_SECOND) {
            budget_remove(&table->watched, &view->watched);
            g_hash_table_iter_remove(&all);
        }
    }
}

GPtrArray *slot_table_note_commit(struct slot_table *table)
{
    GPtrArray *views = g_ptr_array_new_with_free_func((GDestroyNotify)slot_unref);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    table->commits++;
    GHashTableIter all;
    g_hash_table_iter_init(&all, table->watched_views);
    for (void *view = NULL; g_hash_table_iter_next(&all, &view, NULL);) {
        ((struct slot *)view)->commits_seen = table->commits;
        g_ptr_array_add(views, slot_ref(view));
    }
    return views;
}

struct slot *slot_table_view_root(struct slot_table *table, enum view_root root, const char *name)
{
    g_autofree char *path = path_of_root(root, name);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    struct slot *slot = g_hash_table_lookup(table->by_path, path);
    return slot && slot->is_view_root && slot->shows_jobs ? slot_ref(slot) : NULL;
}

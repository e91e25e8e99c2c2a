/*
 * Maps each view that the kernel holds to a slot number, since its path does not fit in a node id.
 * Other names that users choose, such as a list of partitions, get a slot too.
 *
 * Users can make up any number of paths. So each slot is charged to the user who looked it up
 * first, and the kernel is asked to forget that user's oldest. One that another user has used is
 * charged to that user instead, who would otherwise lose its cached files and their shell's path.
 *
 * The kernel may keep a view's jobs for long only while the view is watched: each commit is then
 * compared with it. A view root is always watched. Other views are watched while they are in use,
 * but only a few for each user, so that the work for a commit is bounded.
 */
#pragma once

#include "backend/base/refs.h"
#include "cache/query/query.h"
#include "fs/limits/budget.h"

enum {
    SLOT_BITS = 15,
    SLOTS_CACHED = 1 << (SLOT_BITS - 1),
    SLOTS_CACHED_PER_USER = 2048,
    SLOTS_MAX_PER_USER = 4096, /* reached only by holding them open */
    WATCHED_VIEWS = 512,
    WATCHED_VIEWS_PER_USER = 32,
    /* Each changed job is tested on each watched view, at a cost that grows with its selectors. */
    WATCHED_PATH_MAX_BYTES = 128,
    WATCH_S = 15 * 60, /* after the last use */
};

typedef struct slot {
    struct refs refs;
    uint32_t number;
    const struct entry *entry; /* its row of the tree */
    char *path;                /* from the root, which is "" */
    const char *name;          /* the last part of the path */
    uint64_t path_hash;
    Query *view;       /* NULL if it is not a view */
    uint64_t jobs_uid; /* see struct access_rule */
    char *member;      /* likewise */
    bool is_view_root; /* and its path is the one that slot_table_view_root() knows */

    atomic_bool shows_jobs;          /* the kernel may hold its jobs/ */
    _Atomic uint32_t watcher;        /* the user who is charged for watching it */
    _Atomic int64_t jobs_changed_us; /* when a job last came or went */

    /* Under the table's lock. */
    uint64_t parent_id; /* the node id of its directory */
    uint32_t parent_number;
    uint32_t uid;
    uint64_t other_uid; /* the last other user who has used it, or UNKNOWN */
    uint64_t lookups;
    struct budget_charge held;
    struct budget_charge cached; /* until the kernel is asked to forget it */
    struct budget_charge watched;
    int64_t watched_until_us;
    uint64_t commits_seen; /* `jobs_changed_us` covers this many */
} Slot;

/* Takes a reference to `view`. The slot has no number until it is in the table. */
struct slot *slot_new(const struct entry *entry, const char *path, const struct query *view);
struct slot *slot_ref(struct slot *slot);
void slot_unref(struct slot *slot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slot, slot_unref)

enum eviction {
    EVICTION_QUEUED,
    EVICTION_LATER,  /* its directory is busy, so ask again */
    EVICTION_IN_USE, /* it is busy itself, so take another */
};

/*
 * Asks the kernel to forget a slot. It is called under the table's lock, and must not block. It is
 * urgent when the slot's user is about to be refused.
 */
typedef enum eviction slot_evictor(void *data, const struct slot *slot, bool is_urgent);

/* Slot 0 is the root. Any thread may use the table. */
struct slot_table *slot_table_new(const struct entry *root, slot_evictor *evict, void *data);
void slot_table_free(struct slot_table *table);

/* For a request of that user's. Returns a reference, or NULL. */
struct slot *slot_table_get(struct slot_table *table, uint32_t number, uint32_t uid);

/*
 * Counts a lookup of `wanted`, or of the slot that already has its path, and gives a reference to
 * that one. The caller has set its parent. Returns -EMFILE if the user holds too many slots, and
 * -ENFILE if the table is full.
 */
int slot_table_enter(struct slot_table *table, struct slot *wanted, uint32_t uid,
                     struct slot **ret_slot);
void slot_table_forget(struct slot_table *table, uint32_t number, uint64_t lookups);

/* Returns references to the slots that are views. */
GPtrArray *slot_table_views(struct slot_table *table);

/*
 * Call this before reading any of a view's jobs for the kernel. Returns the time until which the
 * kernel may keep them, on the monotonic clock. That is 0 if the view cannot be watched.
 */
int64_t slot_table_watch(struct slot_table *table, struct slot *view, uint32_t uid);
/* Stops watching the views that are not in use. */
void slot_table_expire(struct slot_table *table, int64_t now_us);

/* Call this after each commit. Returns references to the watched views that are not roots. */
GPtrArray *slot_table_note_commit(struct slot_table *table);
/* Returns a reference, or NULL if the kernel holds none of its jobs. */
struct slot *slot_table_view_root(struct slot_table *table, enum view_root root, const char *name);

/* Sets an mtime to now, but always later than it was, whatever the clock does. */
void advance_mtime(_Atomic int64_t *mtime_us);

/* One mount: its FUSE session, and the parts that serve it. */
#pragma once

#include "fs/kernel/abort_guard.h"
#include "fs/kernel/invalidate.h"

/* Readers who walk through jobs are told apart by their pid, modulo this. */
enum {
    WALKERS = 64
};

/* See read_ahead.h. Two readers who share one only spoil each other's reading ahead. */
struct walk {
    _Atomic uint32_t job;         /* the number of the one that was last asked for */
    _Atomic uint32_t jobs_queued; /* beyond that one */
};

/* The members that are not atomic do not change while it is mounted. */
struct fs {
    struct cache *cache;
    bool shared; /* others may enter the mount; else all of it is its owner's alone */
    uint32_t uid;
    uint32_t gid;
    uint64_t hash_seed;
    int64_t mounted_us;

    struct fuse_session *session;
    uint32_t protocol_minor; /* of the kernel's FUSE */
    struct worker_pool *workers;
    struct work_queue *queues[WORK_KINDS];
    struct deferred_table *deferred;
    struct slot_table *slots;
    struct result_cache *results;
    struct notifier *notifier;
    struct invalidator *invalidator;
    struct page_pusher *pusher;
    struct abort_guard guard;

    _Atomic int64_t last_request_us; /* of an unshared mount; 0 before the first. See wakeup.h */
    _Atomic int64_t wakeup_until_us;
    struct walk walks[WALKERS];
    atomic_bool has_spare_core; /* as the workers last saw it */
    atomic_bool stopping;
};

/* Mounts, starts the cache's sync, and serves on threads of its own. */
int fs_mount(struct cache *cache, const char *mountpoint, bool shared, struct fs **ret_fs,
             GError **error);

/* Stops the cache's sync, unmounts and frees. */
void fs_unmount(struct fs *fs);

/* Housekeeping. Call it about once a second. */
void fs_tick(struct fs *fs);

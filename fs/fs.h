/* One mounted tree: what its requests, and the threads behind them, share. */
#pragma once

#include "fs/contents.h"
#include "fs/notifier.h"
#include "fs/places.h"

struct fs {
    struct cache *cache;
    bool shared; /* others may enter the mount; else all of it is its owner's alone */
    uint32_t uid;
    uint32_t gid;
    uint64_t hash_seed;
    int64_t mounted_us;

    struct fuse_session *session;
    struct workers *workers;
    struct lanes *lanes;
    struct places *places;
    struct contents *contents;
    struct notifier *notifier;

    _Atomic int64_t names_changed_us; /* when the lists of users, accounts or partitions did */
    _Atomic uint32_t access_rounds;   /* how many more ticks repeat a change of access */
    _Atomic int64_t asked_us; /* the last request of an unshared mount; 0 before the first */
    _Atomic int64_t patient_until_us; /* see waking.h */
    uint64_t prepared_version;        /* the site's figures that subtotals were last made for */
    atomic_bool stopping;
};

/* Mounts, starts the cache's sync, and serves on threads of its own. */
int fs_mount(struct cache *cache, const char *mountpoint, bool shared, struct fs **ret_fs,
             GError **error);

/* Stops the cache's sync, unmounts and frees. */
void fs_unmount(struct fs *fs);

/* Housekeeping. Call it about once a second. */
void fs_tick(struct fs *fs);

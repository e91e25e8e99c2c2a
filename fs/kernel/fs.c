#include "fs/kernel/fs.h"

#include "backend/base/error.h"
#include "fs/kernel/deferred.h"
#include "fs/kernel/operations.h"
#include "fs/kernel/page_pusher.h"
#include "fs/kernel/workers.h"

#include <errno.h>
#include <unistd.h>

/*
 * An inode whose group has any permission costs each reader but its owner a request for its ACL.
 * So job files have none, and belong to a group that nobody is in.
 */
enum {
    UNUSED_GID = 65533
};

/*
 * To drop a name, the kernel waits for the lookups in its directory, and holds up all new ones. An
 * eviction drops the slot's name, and the names in it.
 */
static enum eviction evict(void *data, const struct slot *slot, bool is_urgent)
{
    const struct fs *fs = data;
    if (deferred_waits_in(fs->deferred, slot->parent_id, is_urgent ? slot->uid : UNKNOWN))
        return EVICTION_LATER;
    if (deferred_waits_in_slot(fs->deferred, slot->number))
        return EVICTION_IN_USE;
    notify_eviction(fs->notifier, slot);
    return EVICTION_QUEUED;
}

static void on_jobs_changed(void *data, const struct job_change *changes, size_t n_changes)
{
    const struct fs *fs = data;
    g_autoptr(Site) site = cache_site(fs->cache);
    invalidate_jobs(fs->invalidator, site, changes, n_changes);
}

static void on_site_changed(void *data, const struct site *before, const struct site *after)
{
    invalidate_site(((const struct fs *)data)->invalidator, before, after);
}

static int check_tree(GError **error)
{
    const struct entry *entry = NULL;
    for (uint32_t index = 1; (entry = tree_entry(index)); index++)
        if (tree_row_error(entry, index))
            return failure(error, EINVAL, "row %u of the tree %s", index,
                           tree_row_error(entry, index));
    return 0;
}

static struct fuse_session *new_session(struct fs *fs)
{
    /* Without "ro" each read would outdate the file's atime, and cost another request. */
    char program[] = "acctfs";
    char options[] = "-oro,nosuid,nodev,noexec,default_permissions,fsname=acctfs,subtype=acctfs";
    char allow_other[] = "-oallow_other";
    char *words[] = {program, options, allow_other};
    struct fuse_args arguments = FUSE_ARGS_INIT(fs->shared ? 3 : 2, words);
    struct fuse_session *session =
        fuse_session_new(&arguments, &operations, sizeof(operations), fs);
    fuse_opt_free_args(&arguments);
    return session;
}

static int open_session(struct fs *fs, const char *mountpoint, GError **error)
{
    fs->session = new_session(fs);
    if (!fs->session)
        return failure(error, EINVAL, "libfuse refuses the mount options");
    int r = 0;
    if (fuse_session_mount(fs->session, mountpoint) != 0)
        r = failure(error, EIO, "cannot mount on %s", mountpoint);
    else if ((r = operations_negotiate(fs->session, &fs->protocol_minor, error)) < 0)
        fuse_session_unmount(fs->session);
    if (r < 0)
        fuse_session_destroy(fs->session);
    return r;
}

/*
 * With a new cache no user is known yet, and all is private until slurmctld has said otherwise. A
 * moment's wait lets the very first `cat` succeed.
 */
static void wait_for_users(struct cache *cache)
{
    const int64_t deadline_us = g_get_monotonic_time() + 3 * G_TIME_SPAN_SECOND / 2;
    while (g_get_monotonic_time() < deadline_us) {
        g_autoptr(Site) site = cache_site(cache);
        if (site->entities->n_accounts > 0 && site->entities->ctld_privacy != PRIVACY_UNKNOWN)
            return;
        cache_touch(cache);
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    }
}

int fs_mount(struct cache *cache, const char *mountpoint, bool shared, struct fs **ret_fs,
             GError **error)
{
    g_autofree struct fs *fs = g_new(struct fs, 1);
    *fs = (struct fs){
        .cache = cache,
        .shared = shared,
        .uid = getuid(),
        .gid = shared ? UNUSED_GID : getgid(),
        .hash_seed = (uint64_t)g_random_int() << 32 | g_random_int(),
        .mounted_us = g_get_real_time(),
    };
    const int r = check_tree(error) ?: open_session(fs, mountpoint, error);
    if (r < 0)
        return r;

    for (enum work_kind kind = WORK_WAKEUP; kind < WORK_KINDS; kind++)
        fs->queues[kind] = work_queue_new(kind);
    fs->deferred = deferred_table_new();
    fs->slots = slot_table_new(tree_dir(DIR_ROOT), evict, fs);
    fs->results = result_cache_new();
    fs->notifier = notifier_new(fs->session, fs->deferred);
    fs->pusher = page_pusher_new(fs->protocol_minor);
    fs->invalidator = invalidator_new(fs->slots, fs->notifier);
    const struct cache_events events = {on_jobs_changed, on_site_changed, fs};
    cache_start(cache, &events);
    wait_for_users(cache);
    fs->workers = worker_pool_start(fs->session, &fs->has_spare_core);
    fs->guard = abort_guard_start(mountpoint);
    *ret_fs = g_steal_pointer(&fs);
    return 0;
}

void fs_unmount(struct fs *fs)
{
    fs->stopping = true;
    deferred_cancel_all(fs->deferred);
    cache_stop(fs->cache);
    notifier_stop(fs->notifier);
    page_pusher_stop(fs->pusher);
    abort_guard_stop(fs->guard);
    worker_pool_stop(fs->workers);
    for (enum work_kind kind = WORK_WAKEUP; kind < WORK_KINDS; kind++)
        work_queue_free(fs->queues[kind]);
    fuse_session_unmount(fs->session);
    fuse_session_destroy(fs->session);

    g_free(fs->invalidator);
    page_pusher_free(fs->pusher);
    notifier_free(fs->notifier);
    result_cache_free(fs->results);
    slot_table_free(fs->slots);
    deferred_table_free(fs->deferred);
    g_free(fs);
}

void fs_tick(struct fs *fs)
{
    /* The kernel serves most reads from its cache, so a shared mount never counts as unused. */
    if (fs->shared)
        cache_touch(fs->cache);
    result_cache_expire(fs->results, g_get_monotonic_time());
    slot_table_expire(fs->slots, g_get_monotonic_time());
    deferred_check_readers(fs);
    g_autoptr(Site) site = cache_site(fs->cache);
    invalidator_tick(fs->invalidator, site);
}

#include "fs/fs.h"

#include "backend/model/error.h"
#include "fs/changes.h"
#include "fs/operations.h"
#include "fs/workers.h"

#include <errno.h>
#include <unistd.h>

/*
 * An inode whose group has any permission costs each reader but its owner a request for its ACL.
 * So job files have none, and belong to a group that nobody is in.
 */
enum {
    UNHELD_GID = 65533
};

static void evict(void *data, uint64_t parent_id, const char *name)
{
    const struct fs *fs = data;
    notify_name(fs->notifier, parent_id, name);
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
    else if ((r = operations_negotiate(fs->session, error)) < 0)
        fuse_session_unmount(fs->session);
    if (r < 0)
        fuse_session_destroy(fs->session);
    return r;
}

/*
 * With a new cache no user is known yet, and all is private until slurmctld has said otherwise. A
 * moment's wait lets the very first `cat` succeed.
 */
static void await_directory(struct cache *cache)
{
    const int64_t deadline_us = g_get_monotonic_time() + 3 * G_TIME_SPAN_SECOND / 2;
    while (g_get_monotonic_time() < deadline_us) {
        g_autoptr(Site) site = cache_site(cache);
        if (site->directory->n_accounts > 0 && site->directory->ctld_privacy != PRIVACY_UNKNOWN)
            return;
        cache_touch(cache);
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    }
}

static void run_preparation(void *data)
{
    const struct fs *fs = data;
    if (!fs->stopping)
        cache_prepare_subtotals(fs->cache);
}

/* Once the history is whole, and again after all figures have changed. */
static void prepare_totals(struct fs *fs)
{
    g_autoptr(Site) site = cache_site(fs->cache);
    if (site->figures_version != fs->prepared_version && cache_progress(fs->cache).complete &&
        lanes_push(fs->lanes, LANE_EXPORT, fs->uid, run_preparation, fs) == 0)
        fs->prepared_version = site->figures_version;
}

int fs_mount(struct cache *cache, const char *mountpoint, bool shared, struct fs **ret_fs,
             GError **error)
{
    g_autofree struct fs *fs = g_new(struct fs, 1);
    *fs = (struct fs){
        .cache = cache,
        .shared = shared,
        .uid = getuid(),
        .gid = shared ? UNHELD_GID : getgid(),
        .hash_seed = (uint64_t)g_random_int() << 32 | g_random_int(),
        .mounted_us = g_get_real_time(),
        .names_changed_us = g_get_real_time(),
    };
    const int r = open_session(fs, mountpoint, error);
    if (r < 0)
        return r;

    fs->lanes = lanes_new();
    fs->places = places_new(evict, fs);
    fs->contents = contents_new();
    fs->notifier = notifier_new(fs->session);
    const struct cache_events events = {changes_of_jobs, changes_of_site, fs};
    cache_start(cache, &events);
    await_directory(cache);
    fs->workers = workers_start(fs->session);
    prepare_totals(fs);
    *ret_fs = g_steal_pointer(&fs);
    return 0;
}

void fs_unmount(struct fs *fs)
{
    fs->stopping = true;
    cache_stop(fs->cache);
    notifier_stop(fs->notifier);
    workers_stop(fs->workers);
    lanes_free(fs->lanes);
    fuse_session_unmount(fs->session);
    fuse_session_destroy(fs->session);

    notifier_free(fs->notifier);
    contents_free(fs->contents);
    places_free(fs->places);
    g_free(fs);
}

void fs_tick(struct fs *fs)
{
    /* Most of its readers the kernel serves unheard, so a shared mount must not wait for one. */
    if (fs->shared)
        cache_touch(fs->cache);
    contents_sweep(fs->contents);
    changes_tick(fs);
    prepare_totals(fs);
}

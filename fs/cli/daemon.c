#include "fs/cli/daemon.h"

#include "backend/base/error.h"
#include "backend/base/strings.h"
#include "cache/store/cache_dir.h"
#include "fs/cli/keepalive.h"
#include "fs/cli/log.h"
#include "fs/cli/mountpoint.h"
#include "fs/kernel/fs.h"
#include "fs/kernel/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum {
    HEAP_SLACK_BYTES = 256 << 10,
    HEAP_BLOCK_MAX_BYTES = 2 << 20, /* larger than the buffer of a file being rendered */
    TRIM_EVERY_TICKS = 5,
    DAMAGED_TICKS = 3, /* for which readers are told of damage before the restart */
};

/*
 * Forks. The parent waits until the child has mounted or failed, and exits with that result. The
 * child gets the descriptor for leave_terminal().
 */
static int fork_daemon(GError **error)
{
    int ends[2];
    const pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return failure(error, errno, "cannot start the daemon: %s", g_strerror(errno));
    if (child == 0) {
        close(ends[0]);
        setsid();
        return ends[1];
    }
    close(ends[1]);
    char mounted = 0;
    if (read(ends[0], &mounted, 1) == 1)
        _exit(EXIT_SUCCESS);
    waitpid(child, NULL, 0);
    _exit(EXIT_FAILURE);
}

static void leave_terminal(int parent)
{
    log_to_syslog();
    const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (null >= 0)
        close(null);
    if (write(parent, "", 1) < 0)
        g_message("the command that started the mount is gone");
    close(parent);
}

static void reload(struct cache *cache)
{
    g_autoptr(GError) error = NULL;
    if (cache_reload(cache, &error) < 0)
        g_warning("keeping the old configuration: %s", error->message);
    else
        g_message("reloaded the configuration");
}

/* Returns whether to start again, because the cache is damaged. */
static bool serve(struct fs *fs, const sigset_t *signals)
{
    const struct timespec tick = {.tv_sec = 1};
    sd_notify(false, "READY=1\nSTATUS=");
    for (uint64_t ticks = 1, damaged_ticks = 0;; ticks++) {
        const int number = sigtimedwait(signals, NULL, &tick);
        if (number == SIGTERM || number == SIGINT)
            break;
        if (number == SIGHUP)
            reload(fs->cache);
        if (number == SIGUSR1)
            g_message("%" PRIu64 " requests from the kernel", worker_pool_requests(fs->workers));
        if (store_needs_reopening(cache_store(fs->cache)) && ++damaged_ticks > DAMAGED_TICKS)
            return true;
        fs_tick(fs);
        if (ticks % TRIM_EVERY_TICKS == 0)
            malloc_trim(0);
        if (worker_pool_progress(fs->workers))
            sd_notify(false, "WATCHDOG=1");
    }
    sd_notify(false, "STOPPING=1");
    return false;
}

/* A daemon must not keep its working directory busy. */
static int leave_working_dir(GError **error)
{
    const char *slurm_conf = g_getenv("SLURM_CONF");
    if (slurm_conf && *slurm_conf) {
        g_autofree char *absolute = absolute_path(slurm_conf, NULL);
        g_setenv("SLURM_CONF", absolute, true);
    }
    return chdir("/") < 0 ? failure(error, errno, "cannot enter /: %s", g_strerror(errno)) : 0;
}

/*
 * By default, glibc lets each thread's heap keep twice the largest block that was ever freed.
 * malloc_trim() releases only the gaps inside those heaps, not their ends.
 */
static void limit_heap_slack(void)
{
    mallopt(M_TRIM_THRESHOLD, HEAP_SLACK_BYTES);
    mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_MAX_BYTES);
}

/* Threads inherit the signal mask, so call this before any thread starts. */
static sigset_t block_signals(void)
{
    static const int handled[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
        sigaddset(&signals, handled[i]);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

/* What lasts from one mount to the next, when damage makes the daemon start again. */
struct daemon_state {
    const char *path;
    bool shared;
    sigset_t signals;
    int parent; /* for leave_terminal(); -1 once it has left, or if it stays in the foreground */
    struct config *config; /* the last one in force */
};

/* Returns 1 if it must be called again. */
static int mount_once(struct daemon_state *state, GError **error)
{
    struct cache *cache = NULL;
    const struct keepalive keepalive = keepalive_start();
    int r = cache_open(state->config, &cache, error);
    keepalive_stop(keepalive);
    if (r < 0)
        return r;
    struct fs *fs = NULL;
    r = fs_mount(cache, state->path, state->shared, &fs, error);
    if (r == 0) {
        if (state->parent >= 0)
            leave_terminal(state->parent);
        state->parent = -1;
        r = serve(fs, &state->signals);
        store_announce_closing(cache_store(cache));
        fs_unmount(fs);

        g_autoptr(Site) site = cache_site(cache);
        config_unref(state->config);
        state->config = config_ref(site->config);
    }
    cache_close(cache);
    return r;
}

int mount_and_serve(const struct arguments *arguments, const struct config *config,
                    const char *mountpoint, GError **error)
{
    g_autofree char *path = NULL;
    int r = mountpoint_prepare(mountpoint, config->cache_dir, &path, error);
    if (r == 0)
        r = leave_working_dir(error);
    if (r != 0)
        return r;
    const int parent = arguments->foreground ? 0 : fork_daemon(error);
    if (parent < 0)
        return parent;

    limit_heap_slack();
    cache_dir_suspect_on_crash(config->cache_dir);
    struct daemon_state state = {
        .path = path,
        .shared = geteuid() == 0 || arguments->allow_other,
        .signals = block_signals(),
        .parent = arguments->foreground ? -1 : parent,
        .config = config_ref(config),
    };
    while ((r = mount_once(&state, error)) > 0)
        g_message("starting again, to verify the cache");
    config_unref(state.config);
    return r;
}

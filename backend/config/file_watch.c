#include "backend/config/file_watch.h"

#include "backend/base/refs.h"
#include "backend/config/timed_call.h"

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOK_EVERY_US = G_USEC_PER_SEC / 2,
    RETRY_AFTER_LOOKS = 16, /* a file that was refused and has not changed, as after an I/O error */
    PROGRESS_CPU_US = 20000,
};

struct watched_file {
    struct file_watch *watch;
    enum site_file which;
    const char *title;
    const char *path; /* NULL if none is configured */

    /* Under the lock. A thread that parses a large file uses CPU time, and one that hangs does not.
     */
    bool is_busy;
    clockid_t cpu_clock;
    int64_t progress_at_us;
    int64_t progress_cpu_us;
};

struct file_watch {
    struct refs refs; /* its owner, and each thread */
    struct config *config;
    GTimeZone *zone;
    struct watched_file of[SITE_FILE_COUNT];
    GMutex lock; /* guards all below; never held during a call to a filesystem */
    GCond stopping;
    bool is_stopped;
    struct site_files files;
};

void site_files_clear(struct site_files *files)
{
    carbon_unref(files->carbon);
    inventory_unref(files->inventory);
    ledger_unref(files->ledger);
    for (enum site_file which = 0; which < SITE_FILE_COUNT; which++)
        g_free(files->errors[which]);
    *files = (struct site_files){0};
}

bool site_files_are_loading(const struct site_files *files)
{
    for (enum site_file which = 0; which < SITE_FILE_COUNT; which++)
        if (files->states[which] == FILE_LOADING)
            return true;
    return false;
}

char *site_file_public_error(const struct site *site, enum site_file which)
{
    const char *message = site->file_errors[which];
    if (message && which == FILE_LEDGER)
        return ledger_public_error(message);
    if (message && which == FILE_INVENTORY && site->entities->private_nodes)
        return inventory_public_error(message);
    return g_strdup(message);
}

static void watch_unref(struct file_watch *watch)
{
    if (!refs_drop(&watch->refs))
        return;
    site_files_clear(&watch->files);
    config_unref(watch->config);
    g_time_zone_unref(watch->zone);
    g_cond_clear(&watch->stopping);
    g_mutex_clear(&watch->lock);
    g_free(watch);
}

/* Puts a good file in place of the last one, or notes why it is refused. */
static bool load(struct file_watch *watch, enum site_file which)
{
    g_auto(SiteFiles) fresh = {0};
    g_autoptr(GError) error = NULL;
    if (which == FILE_CARBON)
        carbon_load(watch->config, watch->zone, &fresh.carbon, &error);
    else if (which == FILE_INVENTORY)
        inventory_load(watch->config, watch->zone, &fresh.inventory, &error);
    else
        ledger_load(watch->config, watch->zone, &fresh.ledger, &error);

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&watch->lock);
    struct site_files *files = &watch->files;
    if (fresh.carbon) {
        carbon_unref(files->carbon);
        files->carbon = g_steal_pointer(&fresh.carbon);
    } else if (fresh.inventory) {
        inventory_unref(files->inventory);
        files->inventory = g_steal_pointer(&fresh.inventory);
    } else if (fresh.ledger) {
        ledger_unref(files->ledger);
        files->ledger = g_steal_pointer(&fresh.ledger);
    }
    g_free(files->errors[which]);
    files->errors[which] = error ? g_strdup(error->message) : NULL;
    const bool is_private =
        error && error->code == EACCES && which == FILE_LEDGER && geteuid() != 0;
    files->states[which] = is_private ? FILE_PRIVATE : error ? FILE_REFUSED : FILE_GOOD;
    return !error;
}

static int64_t cpu_time_us(const struct watched_file *file)
{
    struct timespec used = {0};
    clock_gettime(file->cpu_clock, &used);
    return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

static void note_progress(struct watched_file *file)
{
    file->progress_at_us = g_get_monotonic_time();
    file->progress_cpu_us = cpu_time_us(file);
}

static bool is_hung(struct watched_file *file)
{
    if (file->is_busy && cpu_time_us(file) - file->progress_cpu_us >= PROGRESS_CPU_US)
        note_progress(file);
    return file->is_busy && g_get_monotonic_time() - file->progress_at_us > HUNG_AFTER_US;
}

/* Sleeps, and marks the thread as busy. Returns false once the watch is stopped. */
static bool await_look(struct watched_file *file, int64_t sleep_us)
{
    struct file_watch *watch = file->watch;
    const int64_t due_us = g_get_monotonic_time() + sleep_us;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&watch->lock);
    file->is_busy = false;
    while (!watch->is_stopped && g_cond_wait_until(&watch->stopping, &watch->lock, due_us))
        continue;
    file->is_busy = true;
    pthread_getcpuclockid(pthread_self(), &file->cpu_clock);
    note_progress(file);
    return !watch->is_stopped;
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static void *watch_file(void *data)
{
    struct watched_file *file = data;
    struct stat seen = {0}, loaded = {0};
    bool is_good = false;
    for (uint64_t looks = 0; await_look(file, looks > 0 ? LOOK_EVERY_US : 0); looks++) {
        /* This comes before the read, so that a change during the read is noticed later. */
        struct stat now;
        if (stat(file->path, &now) < 0)
            now = (struct stat){0};
        /* A file that is still being written may end after any line. */
        const bool is_still = looks == 0 || is_same_version(&now, &seen);
        seen = now;
        if (is_still &&
            (!is_same_version(&now, &loaded) || (!is_good && looks % RETRY_AFTER_LOOKS == 0))) {
            is_good = load(file->watch, file->which);
            loaded = now;
        }
    }
    watch_unref(file->watch);
    return NULL;
}

struct file_watch *file_watch_start(const struct config *config, GTimeZone *zone)
{
    struct file_watch *watch = g_new(struct file_watch, 1);
    *watch = (struct file_watch){
        .config = config_ref(config),
        .zone = g_time_zone_ref(zone),
        .of = {{watch, FILE_CARBON, "carbon file", config->carbon_file},
               {watch, FILE_INVENTORY, "inventory file", config->inventory_file},
               {watch, FILE_LEDGER, "ledger", config->ledger_file}},
    };
    g_mutex_init(&watch->lock);
    g_cond_init(&watch->stopping);
    if (!config->carbon_file)
        load(watch, FILE_CARBON);

    for (struct watched_file *file = watch->of; file < watch->of + SITE_FILE_COUNT; file++) {
        watch->files.states[file->which] = file->path ? FILE_LOADING : FILE_GOOD;
        if (!file->path)
            continue;
        refs_take(&watch->refs);
        g_thread_unref(g_thread_new(file->title, watch_file, file));
    }
    return watch;
}

struct site_files file_watch_get(struct file_watch *watch)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&watch->lock);
    const struct site_files *files = &watch->files;
    struct site_files copy = {.carbon = files->carbon ? carbon_ref(files->carbon) : NULL,
                              .inventory = inventory_ref(files->inventory),
                              .ledger = ledger_ref(files->ledger)};
    for (struct watched_file *file = watch->of; file < watch->of + SITE_FILE_COUNT; file++) {
        const bool hangs = is_hung(file);
        copy.states[file->which] = hangs ? FILE_HUNG : files->states[file->which];
        copy.errors[file->which] =
            hangs ? g_strdup_printf("%s %s: " HUNG_CAUSE, file->title, file->path)
                  : g_strdup(files->errors[file->which]);
    }
    return copy;
}

struct site_files file_watch_await(struct file_watch *watch)
{
    struct site_files files = file_watch_get(watch);
    while (site_files_are_loading(&files)) {
        site_files_clear(&files);
        g_usleep(G_USEC_PER_SEC / 100);
        files = file_watch_get(watch);
    }
    return files;
}

void file_watch_stop(struct file_watch *watch)
{
    if (!watch)
        return;
    g_mutex_lock(&watch->lock);
    watch->is_stopped = true;
    g_cond_broadcast(&watch->stopping);
    g_mutex_unlock(&watch->lock);
    watch_unref(watch);
}

#include "fs/kernel/deferred.h"

#include "fs/kernel/wakeup.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* The kernel lets new lookups pass an eviction until that has waited for 4 ms. */
enum {
    PAUSE_US = 5000
};

struct deferred {
    struct request request; /* its `reply_to` is freed by the reply, a moment before this is */
    pid_t reader;
    GThread *_Atomic thread; /* NULL while it is queued */
    bool has_signal;         /* under the table's lock */
    atomic_bool cancelled;
    char name[];
};

struct deferred_table {
    GMutex lock;
    GHashTable *by_reply_to; /* those that are queued or running */
    GArray *hurried_dirs;    /* of node ids; one may be there twice */
};

struct deferred_table *deferred_table_new(void)
{
    struct deferred_table *table = g_new(struct deferred_table, 1);
    g_mutex_init(&table->lock);
    table->by_reply_to = g_hash_table_new(NULL, NULL);
    table->hurried_dirs = g_array_new(false, false, sizeof(uint64_t));
    return table;
}

void deferred_table_free(struct deferred_table *table)
{
    g_hash_table_unref(table->by_reply_to);
    g_array_unref(table->hurried_dirs);
    g_mutex_clear(&table->lock);
    g_free(table);
}

static uint64_t signals_in(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? g_ascii_strtoull(line + strlen(label), NULL, 16) : 0;
}

/*
 * The kernel reports any signal, also SIGCHLD or Ctrl-Z, and few programs expect EINTR from a file.
 * So only the signals that ask a program to end count.
 */
static bool is_told_to_end(pid_t reader)
{
    const uint64_t ending = 1U << (SIGKILL - 1) | 1U << (SIGTERM - 1) | 1U << (SIGINT - 1) |
                            1U << (SIGQUIT - 1) | 1U << (SIGHUP - 1);
    g_autofree char *path = g_strdup_printf("/proc/%d/status", reader);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL))
        return true;
    const uint64_t pending = signals_in(status, "\nSigPnd:") | signals_in(status, "\nShdPnd:");
    return (pending & ~signals_in(status, "\nSigBlk:") & ending) != 0;
}

/* Under the lock. If it had not begun, this answers it and returns true; the caller removes it. */
static bool cancel_if_reader_ends(struct deferred *deferred)
{
    const struct request *request = &deferred->request;
    if (!deferred->has_signal || deferred->cancelled || !is_told_to_end(deferred->reader))
        return false;
    deferred->cancelled = true;
    if (!work_queue_withdraw(request->fs->queues[request->work], request->uid, deferred))
        return false;
    fuse_reply_err(request->reply_to, EINTR);
    g_free(deferred);
    return true;
}

static void on_interrupt(fuse_req_t reply_to, void *data)
{
    struct deferred_table *table = data;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    struct deferred *deferred = g_hash_table_lookup(table->by_reply_to, reply_to);
    if (!deferred)
        return;
    deferred->has_signal = true;
    if (cancel_if_reader_ends(deferred))
        g_hash_table_remove(table->by_reply_to, reply_to);
}

void deferred_check_readers(struct fs *fs)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&fs->deferred->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, fs->deferred->by_reply_to);
    for (void *deferred = NULL; g_hash_table_iter_next(&all, NULL, &deferred);)
        if (cancel_if_reader_ends(deferred))
            g_hash_table_iter_remove(&all);
}

void deferred_cancel_all(struct deferred_table *table)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, table->by_reply_to);
    for (void *deferred = NULL; g_hash_table_iter_next(&all, NULL, &deferred);)
        ((struct deferred *)deferred)->cancelled = true;
}

bool deferred_waits_in(struct deferred_table *table, uint64_t dir_id, uint64_t uid)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, table->by_reply_to);
    for (void *value = NULL; g_hash_table_iter_next(&all, NULL, &value);) {
        const struct deferred *deferred = value;
        if (deferred->request.id == dir_id && (!known(uid) || deferred->request.uid == uid) &&
            deferred->thread != g_thread_self())
            return true;
    }
    return false;
}

bool deferred_waits_in_slot(struct deferred_table *table, uint32_t number)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, table->by_reply_to);
    for (void *deferred = NULL; g_hash_table_iter_next(&all, NULL, &deferred);) {
        const struct node dir = node_of(((struct deferred *)deferred)->request.id);
        if (dir.entry && dir.slot == number && dir.entry->is != DIR_JOBS &&
            !entry_is_of_job(dir.entry))
            return true;
    }
    return false;
}

/* Under the lock. Returns the array's length if the directory is not in it. */
static uint32_t find_hurried(const struct deferred_table *table, uint64_t dir_id)
{
    uint32_t i = 0;
    while (i < table->hurried_dirs->len &&
           g_array_index(table->hurried_dirs, uint64_t, i) != dir_id)
        i++;
    return i;
}

static void hurry(const struct deferred *deferred)
{
    const struct request *request = &deferred->request;
    work_queue_hurry(request->fs->queues[request->work], request->uid, deferred);
}

void deferred_begin_hurry(struct deferred_table *table, uint64_t dir_id)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    g_array_append_val(table->hurried_dirs, dir_id);
    GHashTableIter all;
    g_hash_table_iter_init(&all, table->by_reply_to);
    for (void *deferred = NULL; g_hash_table_iter_next(&all, NULL, &deferred);)
        if (((struct deferred *)deferred)->request.id == dir_id)
            hurry(deferred);
}

void deferred_end_hurry(struct deferred_table *table, uint64_t dir_id)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    g_array_remove_index_fast(table->hurried_dirs, find_hurried(table, dir_id));
}

/* Its key may be another's by now: the request was deferred again, or libfuse reused its memory. */
static void deferred_free(struct deferred *deferred)
{
    struct deferred_table *table = deferred->request.fs->deferred;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->lock);
    if (g_hash_table_lookup(table->by_reply_to, deferred->request.reply_to) == deferred)
        g_hash_table_remove(table->by_reply_to, deferred->request.reply_to);
    g_free(deferred);
}

static void run_deferred(void *data)
{
    struct deferred *deferred = data;
    struct request request = deferred->request;
    deferred->thread = g_thread_self();
    if (request.work == WORK_WAKEUP)
        wakeup_wait(request.fs);
    if (request.work == WORK_PAUSE)
        g_usleep(PAUSE_US);
    if (request.work == WORK_WAKEUP || request.work == WORK_PAUSE)
        request.work = WORK_INLINE;
    request_run(&request);
    deferred_free(deferred);
}

static struct deferred *deferred_new(const struct request *request, enum work_kind work)
{
    const char *name = request->name ? request->name : "";
    const size_t name_bytes = strlen(name) + 1;
    struct deferred *deferred = g_malloc0(sizeof(*deferred) + name_bytes);
    deferred->request = (struct request){
        .reply_to = request->reply_to,
        .handle = request->handle,
        .id = request->id,
        .name = memcpy(deferred->name, name, name_bytes),
        .size_bytes = request->size_bytes,
        .offset = request->offset,
        .work = work,
        .cancelled = &deferred->cancelled,
        .fs = request->fs,
        .uid = request->uid,
    };
    deferred->reader = fuse_req_ctx(request->reply_to)->pid;
    return deferred;
}

int request_defer(const struct request *request, enum work_kind work)
{
    struct deferred_table *table = request->fs->deferred;
    struct deferred *deferred = deferred_new(request, work);
    g_mutex_lock(&table->lock);
    g_hash_table_insert(table->by_reply_to, request->reply_to, deferred);
    g_mutex_unlock(&table->lock);
    /* This calls on_interrupt() at once if a signal has come. */
    fuse_req_interrupt_func(request->reply_to, on_interrupt, table);

    g_mutex_lock(&table->lock);
    const int r = deferred->cancelled ? -EINTR
                                      : work_queue_push(request->fs->queues[work], request->uid,
                                                        run_deferred, deferred);
    if (r == 0 && find_hurried(table, request->id) < table->hurried_dirs->len)
        hurry(deferred);
    g_mutex_unlock(&table->lock);
    if (r < 0)
        deferred_free(deferred);
    return r;
}

#include "fs/limits/work_queue.h"

#include "fs/limits/budget.h"
#include "fs/limits/priority.h"

#include <errno.h>

enum {
    MAX_THREADS = 8
};

enum work_priority {
    PRIORITY_NORMAL,
    PRIORITY_LOW,
    PRIORITY_LOW_IF_MORE, /* while its user has more work queued */
};

static const struct {
    const char *name;
    uint32_t threads;
    uint32_t threads_per_user;
    enum work_priority priority;
} kinds[WORK_KINDS] = {
    [WORK_WAKEUP] = {"wakeup", 1, 1, PRIORITY_NORMAL},
    [WORK_PAUSE] = {"pause", 2, 1, PRIORITY_NORMAL},
    [WORK_SCAN] = {"scan", 4, 2, PRIORITY_LOW_IF_MORE},
    [WORK_EXPORT] = {"export", 3, 2, PRIORITY_LOW},
    [WORK_JOB] = {"job", 3, 1, PRIORITY_LOW},
    [WORK_TABLE] = {"table", 2, 1, PRIORITY_LOW},
    [WORK_DBD] = {"dbd", 8, 2, PRIORITY_NORMAL},
    [WORK_CTLD] = {"ctld", 4, 2, PRIORITY_NORMAL},
    [WORK_NSS] = {"nss", 4, 1, PRIORITY_NORMAL},
    [WORK_AHEAD] = {"ahead", 2, 1, PRIORITY_LOW},
};

struct work {
    work_function *run;
    void *data;
    uint32_t uid;
    bool has_more; /* its user had more queued when it began */
    struct budget_charge charge;
};

struct work_queue {
    enum work_kind kind;
    GThread *threads[MAX_THREADS];
    GMutex lock; /* guards all below */
    GCond changed;
    struct budget queued;
    struct budget running;
    bool closing;
};

/* Under the lock. NULL if every user with queued work has their share of the threads. */
static struct work *next_work(struct work_queue *queue)
{
    for (uint32_t turns = queue->queued.users.length; turns > 0; turns--) {
        struct work *work = budget_next_in_turn(&queue->queued);
        if (budget_used(&queue->running, work->uid) < kinds[queue->kind].threads_per_user)
            return work;
    }
    return NULL;
}

/* Frees `done`, if any. Returns NULL once the queue is closing, and has nothing for this thread. */
static struct work *take_work(struct work_queue *queue, struct work *done)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&queue->lock);
    if (done)
        budget_remove(&queue->running, &done->charge);
    g_free(done);
    struct work *work = NULL;
    while (!(work = next_work(queue)) && !queue->closing)
        g_cond_wait(&queue->changed, &queue->lock);
    if (!work)
        return NULL;
    budget_remove(&queue->queued, &work->charge);
    budget_add(&queue->running, work->uid, &work->charge, work, 1);
    work->has_more = budget_used(&queue->queued, work->uid) > 0;
    /* The user whose work is done may have more, and this thread has taken another's. */
    if (queue->queued.total > 0)
        g_cond_signal(&queue->changed);
    return work;
}

static void *run_at_low_priority(void *data)
{
    const struct work *work = data;
    thread_lower_priority();
    work->run(work->data);
    return NULL;
}

static void *serve(void *data)
{
    struct work_queue *queue = data;
    const enum work_priority priority = kinds[queue->kind].priority;
    if (priority == PRIORITY_LOW)
        thread_lower_priority();
    else
        thread_ask_for_short_slices();

    for (struct work *work = NULL; (work = take_work(queue, work));) {
        /* A thread may not raise its priority again, so that takes a new one. */
        GThread *low =
            priority == PRIORITY_LOW_IF_MORE && work->has_more
                ? g_thread_try_new(kinds[queue->kind].name, run_at_low_priority, work, NULL)
                : NULL;
        if (low)
            g_thread_join(low);
        else
            work->run(work->data);
    }
    return NULL;
}

struct work_queue *work_queue_new(enum work_kind kind)
{
    struct work_queue *queue = g_new0(struct work_queue, 1);
    queue->kind = kind;
    g_mutex_init(&queue->lock);
    g_cond_init(&queue->changed);
    for (uint32_t i = 0; i < kinds[kind].threads; i++)
        queue->threads[i] = g_thread_new(kinds[kind].name, serve, queue);
    return queue;
}

void work_queue_free(struct work_queue *queue)
{
    g_mutex_lock(&queue->lock);
    queue->closing = true;
    g_cond_broadcast(&queue->changed);
    g_mutex_unlock(&queue->lock);
    for (uint32_t i = 0; i < kinds[queue->kind].threads; i++)
        g_thread_join(queue->threads[i]);
    g_cond_clear(&queue->changed);
    g_mutex_clear(&queue->lock);
    g_free(queue);
}

int work_queue_push(struct work_queue *queue, uint32_t uid, work_function *run, void *data)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&queue->lock);
    if (budget_used(&queue->queued, uid) >= WORK_MAX_QUEUED_PER_USER)
        return -EBUSY;
    struct work *work = g_new(struct work, 1);
    *work = (struct work){.run = run, .data = data, .uid = uid};
    budget_add(&queue->queued, uid, &work->charge, work, 1);
    g_cond_signal(&queue->changed);
    return 0;
}

/* Under the lock. */
static struct work *find_queued(const struct work_queue *queue, uint32_t uid, const void *data)
{
    const struct work *oldest = budget_oldest(&queue->queued, uid);
    for (const GList *link = oldest ? &oldest->charge.link : NULL; link; link = link->next)
        if (((struct work *)link->data)->data == data)
            return link->data;
    return NULL;
}

bool work_queue_withdraw(struct work_queue *queue, uint32_t uid, const void *data)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&queue->lock);
    g_autofree struct work *work = find_queued(queue, uid, data);
    if (work)
        budget_remove(&queue->queued, &work->charge);
    return work != NULL;
}

void work_queue_hurry(struct work_queue *queue, uint32_t uid, const void *data)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&queue->lock);
    struct work *work = find_queued(queue, uid, data);
    if (work)
        budget_make_oldest(&work->charge);
}

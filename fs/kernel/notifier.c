#include "fs/kernel/notifier.h"

#include "fs/kernel/deferred.h"

#include <errno.h>
#include <fuse_lowlevel.h>
#include <string.h>

enum notifier_lane {
    LANE_LISTINGS,
    LANE_NAMES,
    LANE_EVICTIONS,
    LANE_COUNT,
};

struct notification {
    void (*send)(const struct notifier *notifier, const struct notification *notification);
    uint64_t id;
    uint64_t parent_id;
    struct budget_charge charge;
    char name[];
};

struct notification_queue {
    const struct notifier *notifier;
    GThread *thread;
    GMutex lock; /* guards all below */
    GCond changed;
    struct budget queued;
    bool stopping;
};

struct notifier {
    struct fuse_session *session;
    struct deferred_table *deferred;
    struct notification_queue lanes[LANE_COUNT];
};

static void drop_name(const struct notifier *notifier, uint64_t parent_id, const char *name)
{
    deferred_begin_hurry(notifier->deferred, parent_id);
    fuse_lowlevel_notify_inval_entry(notifier->session, parent_id, name, strlen(name));
    deferred_end_hurry(notifier->deferred, parent_id);
}

/* Mostly the kernel does not hold what is named. This then returns false. */
static bool drop_inode(const struct notifier *notifier, uint64_t id)
{
    return fuse_lowlevel_notify_inval_inode(notifier->session, id, 0, 0) != -ENOENT;
}

/* The same for the directories among them; but the ids in jobs/ cannot be listed. */
static void drop_rows(const struct notifier *notifier, uint64_t id)
{
    const struct node dir = node_of(id);
    for (const struct entry *row = NULL; (row = tree_next(dir.entry->is, row));) {
        if (row->is && row->is != DIR_JOBS)
            drop_rows(notifier, node_id((struct node){.slot = dir.slot, .entry = row}));
        drop_name(notifier, id, row->name);
    }
}

static void send_name(const struct notifier *notifier, const struct notification *notification)
{
    drop_name(notifier, notification->parent_id, notification->name);
}

static void send_directory(const struct notifier *notifier, const struct notification *notification)
{
    drop_inode(notifier, notification->id);
}

static void send_job(const struct notifier *notifier, const struct notification *notification)
{
    if (!drop_inode(notifier, notification->id))
        return;
    drop_rows(notifier, notification->id);
    if (*notification->name)
        send_name(notifier, notification);
}

/* An open file would stay cached after it is closed, and keep its directory, unless its name goes.
 */
static void send_eviction(const struct notifier *notifier, const struct notification *notification)
{
    send_name(notifier, notification);
    if (node_of(notification->id).entry->is && drop_inode(notifier, notification->id))
        drop_rows(notifier, notification->id);
}

/* Under the lock. NULL if there is none. */
static struct notification *pop(struct notification_queue *lane)
{
    struct notification *notification = budget_next_in_turn(&lane->queued);
    if (notification)
        budget_remove(&lane->queued, &notification->charge);
    return notification;
}

static struct notification *await_notification(struct notification_queue *lane)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lane->lock);
    while (lane->queued.total == 0 && !lane->stopping)
        g_cond_wait(&lane->changed, &lane->lock);
    return lane->stopping ? NULL : pop(lane);
}

static void *send_notifications(void *data)
{
    struct notification_queue *lane = data;
    for (struct notification *next = NULL; (next = await_notification(lane)); g_free(next))
        next->send(lane->notifier, next);
    return NULL;
}

struct notifier *notifier_new(struct fuse_session *session, struct deferred_table *deferred)
{
    struct notifier *notifier = g_new0(struct notifier, 1);
    notifier->session = session;
    notifier->deferred = deferred;
    for (enum notifier_lane i = 0; i < LANE_COUNT; i++) {
        struct notification_queue *lane = &notifier->lanes[i];
        lane->notifier = notifier;
        g_mutex_init(&lane->lock);
        g_cond_init(&lane->changed);
        lane->thread = g_thread_new("notifier", send_notifications, lane);
    }
    return notifier;
}

void notifier_stop(struct notifier *notifier)
{
    for (enum notifier_lane i = 0; i < LANE_COUNT; i++) {
        struct notification_queue *lane = &notifier->lanes[i];
        g_mutex_lock(&lane->lock);
        lane->stopping = true;
        g_cond_signal(&lane->changed);
        g_mutex_unlock(&lane->lock);
        g_thread_join(lane->thread);
    }
}

void notifier_free(struct notifier *notifier)
{
    for (enum notifier_lane i = 0; i < LANE_COUNT; i++) {
        struct notification_queue *lane = &notifier->lanes[i];
        while (lane->queued.total > 0)
            g_free(pop(lane));
        g_cond_clear(&lane->changed);
        g_mutex_clear(&lane->lock);
    }
    g_free(notifier);
}

static void push(struct notification_queue *lane, uint32_t uid, const struct notification *draft,
                 const char *name)
{
    const size_t name_bytes = strlen(name) + 1;
    struct notification *notification = g_malloc(sizeof(*notification) + name_bytes);
    *notification = *draft;
    memcpy(notification->name, name, name_bytes);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lane->lock);
    budget_add(&lane->queued, uid, &notification->charge, notification, 1);
    g_cond_signal(&lane->changed);
}

void notify_name(struct notifier *notifier, uint32_t uid, uint64_t parent_id, const char *name)
{
    const struct notification draft = {.send = send_name, .parent_id = parent_id};
    push(&notifier->lanes[LANE_NAMES], uid, &draft, name);
}

void notify_directory(struct notifier *notifier, uint32_t uid, struct node dir)
{
    const struct notification draft = {.send = send_directory, .id = node_id(dir)};
    push(&notifier->lanes[LANE_LISTINGS], uid, &draft, "");
}

void notify_job(struct notifier *notifier, uint32_t uid, struct node jobs, struct node dir,
                const char *name)
{
    const struct notification draft = {
        .send = send_job, .id = node_id(dir), .parent_id = node_id(jobs)};
    push(&notifier->lanes[LANE_NAMES], uid, &draft, name);
}

void notify_eviction(struct notifier *notifier, const struct slot *slot)
{
    const struct notification draft = {
        .send = send_eviction,
        .id = node_id((struct node){.slot = slot->number, .entry = slot->entry}),
        .parent_id = slot->parent_id,
    };
    push(&notifier->lanes[LANE_EVICTIONS], slot->uid, &draft, slot->name);
}

uint64_t notifier_queued_evictions(struct notifier *notifier, uint32_t uid)
{
    struct notification_queue *lane = &notifier->lanes[LANE_EVICTIONS];
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lane->lock);
    return budget_used(&lane->queued, uid);
}

void notify_access(struct notifier *notifier, struct node dir)
{
    fuse_lowlevel_notify_inval_inode(notifier->session, node_id(dir), -1, 0);
}

#include "fs/notifier.h"

#include <errno.h>
#include <fuse_lowlevel.h>
#include <string.h>

enum notice_kind {
    NOTICE_NAME,
    NOTICE_DIRECTORY,
    NOTICE_JOB,
    NOTICE_STOP
};

struct notice {
    enum notice_kind kind;
    uint64_t id;
    char name[];
};

struct notifier {
    struct fuse_session *session;
    GAsyncQueue *notices;
    GThread *thread;
};

static void drop_name(struct fuse_session *session, uint64_t parent_id, const char *name)
{
    fuse_lowlevel_notify_inval_entry(session, parent_id, name, strlen(name));
}

/* Mostly the kernel does not hold what is named, and says ENOENT. */
static void send_notice(struct fuse_session *session, const struct notice *notice)
{
    if (notice->kind == NOTICE_NAME) {
        drop_name(session, notice->id, notice->name);
        return;
    }
    if (fuse_lowlevel_notify_inval_inode(session, notice->id, 0, 0) == -ENOENT ||
        notice->kind != NOTICE_JOB)
        return;
    for (const struct entry *file = NULL; (file = tree_next(FOLDER_JOB, file));)
        drop_name(session, notice->id, file->name);
}

static void *send_notices(void *data)
{
    const struct notifier *notifier = data;
    for (;;) {
        g_autofree struct notice *notice = g_async_queue_pop(notifier->notices);
        if (notice->kind == NOTICE_STOP)
            return NULL;
        send_notice(notifier->session, notice);
    }
}

static struct notice *notice_new(enum notice_kind kind, uint64_t id, const char *name)
{
    const size_t name_bytes = strlen(name) + 1;
    struct notice *notice = g_malloc(sizeof(*notice) + name_bytes);
    *notice = (struct notice){kind, id};
    memcpy(notice->name, name, name_bytes);
    return notice;
}

struct notifier *notifier_new(struct fuse_session *session)
{
    struct notifier *notifier = g_new(struct notifier, 1);
    notifier->session = session;
    notifier->notices = g_async_queue_new_full(g_free);
    notifier->thread = g_thread_new("notifier", send_notices, notifier);
    return notifier;
}

void notifier_stop(struct notifier *notifier)
{
    g_async_queue_push_front(notifier->notices, notice_new(NOTICE_STOP, 0, ""));
    g_thread_join(notifier->thread);
}

void notifier_free(struct notifier *notifier)
{
    g_async_queue_unref(notifier->notices);
    g_free(notifier);
}

void notify_name(struct notifier *notifier, uint64_t parent_id, const char *name)
{
    g_async_queue_push(notifier->notices, notice_new(NOTICE_NAME, parent_id, name));
}

void notify_directory(struct notifier *notifier, struct node directory)
{
    g_async_queue_push(notifier->notices, notice_new(NOTICE_DIRECTORY, node_id(directory), ""));
}

void notify_job(struct notifier *notifier, struct node directory)
{
    g_async_queue_push(notifier->notices, notice_new(NOTICE_JOB, node_id(directory), ""));
}

void notify_access(struct notifier *notifier, struct node directory)
{
    fuse_lowlevel_notify_inval_inode(notifier->session, node_id(directory), -1, 0);
}

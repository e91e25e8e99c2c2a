/* One FUSE request, from the worker that reads it until its reply. */
#pragma once

#include "fs/kernel/fs.h"

#include <errno.h>
#include <fuse_lowlevel.h>

struct request;

/* Replies and returns 0, or returns the negative errno to reply with. */
typedef int handler(struct request *request);

/* A handler that returns this is run again, in WORK_JOB. */
#define JOB_TOO_LARGE_FOR_WORKER (-E2BIG)

struct request {
    /* What was asked. */
    fuse_req_t reply_to;
    handler *handle;
    uint64_t id;
    const char *name;
    size_t size_bytes;
    uint64_t offset;
    enum work_kind work;          /* where it is running */
    bool may_wait;                /* for an idle sync to catch up, or for evictions */
    const atomic_bool *cancelled; /* NULL on a worker */

    /* Filled for the handler. */
    struct fs *fs;
    uint32_t uid;
    uint32_t pid;
    struct node node;
    struct slot *slot;
    struct site *site;
    int64_t now;
    struct arena arena;
    struct txn *txn;          /* NULL until request_read() */
    int64_t watched_until_us; /* see slot_table_watch(); 0 outside jobs/ */
    bool job_is_large;        /* the one that it has read */
};

void request_run(struct request *request);

/* Queues the request, to run its handler again from the start. The handler returns this result. */
int request_defer(const struct request *request, enum work_kind work);

/* Opens request->txn, unless it is open. */
int request_read(struct request *request);

/* Whether its reader has been killed, or the daemon is stopping. */
static inline bool request_is_cancelled(const struct request *request)
{
    return request->cancelled && *request->cancelled;
}

/* On a worker, these two return JOB_TOO_LARGE_FOR_WORKER for a job that is slow to render. */
int request_get_job(struct request *request, uint32_t number, struct job *job);
/* Gets the job of the request's node. -ENOENT if it no longer belongs to the view's root. */
int request_job(struct request *request, struct job *job);

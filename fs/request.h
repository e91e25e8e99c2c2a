/* One request of the kernel's, from the worker that reads it to its reply. */
#pragma once

#include "fs/fs.h"

#include <fuse_lowlevel.h>

struct request;

/* Replies and returns 0, or returns the negative errno to reply with. */
typedef int handler(struct request *request);

struct request {
    /* What was asked. */
    fuse_req_t reply_to;
    handler *handle;
    uint64_t id;
    const char *name;
    size_t size_bytes;
    uint64_t offset;
    enum lane lane; /* where it is running */
    bool may_wait;  /* for a resting sync */

    /* Filled for the handler. */
    struct fs *fs;
    uint32_t uid;
    struct node node;
    struct place *place;
    struct site *site;
    int64_t now;
    struct arena arena;
    struct txn *txn; /* NULL until request_read() */
};

void request_run(struct request *request);

/* Has the handler run again, from its start, in that lane. The handler returns what this does. */
int request_move(const struct request *request, enum lane lane);

/* Opens request->txn, unless it is open. */
int request_read(struct request *request);

/* The job whose directory, or file, the request names. -ENOENT if it has left that gate. */
int request_job(struct request *request, struct job *job);

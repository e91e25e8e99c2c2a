#include "fs/kernel/request.h"

#include "backend/model/nodeset.h"
#include "fs/kernel/wakeup.h"

/* Up to here, a job's files take a few milliseconds. The record has about 400 steps then. */
enum {
    SMALL_JOB_BYTES = 32 << 10,
    SMALL_JOB_SAMPLED_NODES = 128,
};

static int prepare(struct request *request)
{
    struct fs *fs = request->fs;
    if (fs->stopping)
        return -ENOTCONN;
    if (request_is_cancelled(request))
        return -EINTR;
    request->node = node_of(request->id);
    request->slot = slot_table_get(fs->slots, request->node.slot, request->uid);
    if (!request->node.entry || !request->slot)
        return -ESTALE;
    if (request->node.entry->is == DIR_JOBS || entry_is_of_job(request->node.entry))
        request->watched_until_us = slot_table_watch(fs->slots, request->slot, request->uid);
    cache_touch(fs->cache); /* may bring a newer site */
    request->site = cache_site(fs->cache);
    request->now = g_get_real_time() / G_USEC_PER_SEC;
    return 0;
}

void request_run(struct request *request)
{
    request->fs = fuse_req_userdata(request->reply_to);
    request->uid = fuse_req_ctx(request->reply_to)->uid;
    request->pid = (uint32_t)fuse_req_ctx(request->reply_to)->pid;
    if (request->may_wait && wakeup_is_pending(request->fs) &&
        request_defer(request, WORK_WAKEUP) == 0)
        return;

    int r = prepare(request);
    if (r == 0)
        r = request->handle(request);
    if (r == JOB_TOO_LARGE_FOR_WORKER && request->work == WORK_INLINE)
        r = request_defer(request, WORK_JOB);
    if (r != 0)
        fuse_reply_err(request->reply_to, r == -EBADMSG ? EIO : -r);

    txn_abort(request->txn);
    arena_clear(&request->arena);
    g_clear_pointer(&request->site, site_unref);
    g_clear_pointer(&request->slot, slot_unref);
}

int request_read(struct request *request)
{
    return request->txn ? 0 : store_read(cache_store(request->fs->cache), &request->txn);
}

/* Samples are kept for the nodes of the list, whatever count the allocation gives. */
static bool has_many_sampled_nodes(const struct run *run)
{
    return run->measured.sampled_at != 0 &&
           (run->allocated.nodes > SMALL_JOB_SAMPLED_NODES ||
            nodeset_count(run->nodelist) > SMALL_JOB_SAMPLED_NODES);
}

int request_get_job(struct request *request, uint32_t number, struct job *job)
{
    const int r =
        request_read(request)
            ?: store_get_small_job(request->txn, number, SMALL_JOB_BYTES, &request->arena, job);
    request->job_is_large = r == -E2BIG || (r == 0 && has_many_sampled_nodes(job_last_run(job)));
    if (request->job_is_large && request->work == WORK_INLINE)
        return JOB_TOO_LARGE_FOR_WORKER;
    return r == -E2BIG ? store_get_job(request->txn, number, &request->arena, job) : r;
}

int request_job(struct request *request, struct job *job)
{
    const int r = request_get_job(request, request->node.job, job);
    if (r != 0)
        return r;
    const struct run *run = job_last_run(job);
    return query_holds_owner(request->slot->view, request->site, run->cluster, run->user,
                             run->account)
               ? 0
               : -ENOENT;
}

#include "fs/request.h"

#include "fs/waking.h"

#include <errno.h>
#include <string.h>

static int prepare(struct request *request)
{
    struct fs *fs = request->fs;
    if (fs->stopping)
        return -ENOTCONN;
    request->node = node_of(request->id);
    request->place = places_get(fs->places, request->node.place);
    if (!request->node.entry || !request->place)
        return -ESTALE;
    cache_touch(fs->cache); /* may bring a newer site */
    request->site = cache_site(fs->cache);
    request->now = g_get_real_time() / G_USEC_PER_SEC;
    return 0;
}

void request_run(struct request *request)
{
    request->fs = fuse_req_userdata(request->reply_to);
    request->uid = fuse_req_ctx(request->reply_to)->uid;
    if (request->may_wait && waking_holds_up(request->fs) &&
        request_move(request, LANE_WAKING) == 0)
        return;

    int r = prepare(request);
    if (r == 0)
        r = request->handle(request);
    if (r != 0)
        fuse_reply_err(request->reply_to, r == -EBADMSG ? EIO : -r);

    txn_abort(request->txn);
    arena_clear(&request->arena);
    g_clear_pointer(&request->site, site_unref);
    g_clear_pointer(&request->place, place_unref);
}

struct moved {
    struct request request;
    char name[];
};

static void run_moved(void *data)
{
    g_autofree struct moved *moved = data;
    if (moved->request.lane == LANE_WAKING) {
        waking_wait(fuse_req_userdata(moved->request.reply_to));
        moved->request.lane = LANE_WORKER;
    }
    request_run(&moved->request);
}

int request_move(const struct request *request, enum lane lane)
{
    const char *name = request->name ? request->name : "";
    const size_t name_bytes = strlen(name) + 1;
    struct moved *moved = g_malloc(sizeof(*moved) + name_bytes);
    moved->request = (struct request){
        .reply_to = request->reply_to,
        .handle = request->handle,
        .id = request->id,
        .name = moved->name,
        .size_bytes = request->size_bytes,
        .offset = request->offset,
        .lane = lane,
    };
    memcpy(moved->name, name, name_bytes);

    const int r = lanes_push(request->fs->lanes, lane, request->uid, run_moved, moved);
    if (r < 0)
        g_free(moved);
    return r;
}

int request_read(struct request *request)
{
    return request->txn ? 0 : store_read(cache_store(request->fs->cache), &request->txn);
}

int request_job(struct request *request, struct job *job)
{
    int r = request_read(request);
    if (r == 0)
        r = store_get_job(request->txn, request->node.job, &request->arena, job);
    if (r != 0)
        return r;
    const struct run *run = job_last_run(job);
    return query_holds_owner(request->place->view, request->site, run->cluster, run->user,
                             run->account)
               ? 0
               : -ENOENT;
}

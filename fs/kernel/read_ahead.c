#include "fs/kernel/read_ahead.h"

#include "fs/kernel/attributes.h"
#include "fs/kernel/file.h"
#include "fs/kernel/operations.h"

/* The next batch is queued when the reader is within one batch of the last one's end. */
enum {
    BATCH_JOBS = 32
};

struct batch {
    struct fs *fs;
    struct slot *slot;
    uint32_t uid;
    const struct walk *walk;
    const struct entry *only;
    bool goes_back;
    uint32_t n_jobs;
    uint32_t jobs[BATCH_JOBS];
};

static void batch_free(struct batch *batch)
{
    slot_unref(batch->slot);
    g_free(batch);
}

static void render_job(struct request *request, uint32_t number, const struct entry *only)
{
    struct job job;
    if (request_get_job(request, number, &job) != 0 || job_is_active(&job))
        return;
    for (const struct entry *row = tree_next(DIR_JOB, NULL); row; row = tree_next(DIR_JOB, row))
        if ((!only || row == only) && is_present(request, row, &job))
            file_render_ahead(request, row, &job);
}

static bool reader_has_reached(const struct batch *batch, uint32_t number)
{
    return batch->goes_back ? batch->walk->job <= number : batch->walk->job >= number;
}

/* It renders what a worker would, and so leaves out large jobs. */
static void render_batch(void *data)
{
    struct batch *batch = data;
    g_autoptr(Site) site = cache_site(batch->fs->cache);
    struct request request = {.work = WORK_INLINE,
                              .fs = batch->fs,
                              .uid = batch->uid,
                              .slot = batch->slot,
                              .site = site,
                              .now = g_get_real_time() / G_USEC_PER_SEC};
    for (uint32_t i = 0; i < batch->n_jobs && !batch->fs->stopping; i++) {
        if (!reader_has_reached(batch, batch->jobs[i]))
            render_job(&request, batch->jobs[i], batch->only);
        arena_reset(&request.arena);
    }
    txn_abort(request.txn);
    arena_clear(&request.arena);
    batch_free(batch);
}

/* Returns the number of jobs that it has queued. */
static uint32_t queue_batch(const struct request *request, const struct walk *walk,
                            uint32_t previous, uint32_t skipped, const struct entry *only)
{
    struct batch draft = {request->fs, request->slot, request->uid,
                          walk,        only,          .goes_back = previous > request->node.job};
    draft.n_jobs = next_listed_jobs(request, previous, skipped, draft.jobs, BATCH_JOBS);
    if (draft.n_jobs == 0)
        return 0;
    struct batch *batch = g_new(struct batch, 1);
    *batch = draft;
    slot_ref(batch->slot);
    if (work_queue_push(request->fs->queues[WORK_AHEAD], request->uid, render_batch, batch) == 0)
        return draft.n_jobs;
    batch_free(batch);
    return 0;
}

void read_ahead(const struct request *request, const struct entry *only)
{
    struct walk *walk = &request->fs->walks[request->pid % WALKERS];
    const uint32_t previous = atomic_exchange(&walk->job, request->node.job);
    if (previous == request->node.job)
        return;
    uint32_t queued = walk->jobs_queued;
    queued -= queued > 0;
    if (queued <= BATCH_JOBS && request->fs->has_spare_core)
        queued += queue_batch(request, walk, previous, queued, only);
    walk->jobs_queued = queued;
}

#include "fs/kernel/file.h"

#include "fs/kernel/attributes.h"
#include "fs/kernel/page_pusher.h"
#include "fs/kernel/spill.h"
#include "fs/render/print/json.h"

#include <errno.h>
#include <xxhash.h>

enum {
    FIRST_BUFFER_BYTES = 4000
};

/* A changing file is served again for as long as it took to render, within these bounds. */
static const int64_t LATEST_MIN_US = 50 * G_TIME_SPAN_MILLISECOND;
static const int64_t LATEST_MAX_US = 5 * G_TIME_SPAN_SECOND;

int file_render(struct request *request, const struct entry *entry, const struct job *job,
                const char *argument, struct result *ret_result)
{
    int r = entry->work == WORK_CTLD || entry->is_link ? 0 : request_read(request);
    if (r < 0)
        return r;

    g_autoptr(GString) out = g_string_sized_new(FIRST_BUFFER_BYTES);
    g_auto(Spill) spill = {.request = request, .may_evict = true};
    struct render render = {
        .out = out,
        .arena = &request->arena,
        .cache = request->fs->cache,
        .txn = request->txn,
        .site = request->site,
        .progress = cache_progress(request->fs->cache),
        .now = request->now,
        .cancelled = request->cancelled,
        .work = request->work,
        .results = request->fs->results,
        .uid = request->uid,
        .job = job,
        .query = job ? NULL : request->slot->view,
        .argument = argument,
        .spill = request->work == WORK_INLINE ? NULL : spill_append,
        .spill_data = &spill,
    };
    json_allocate_in(job && !request->job_is_large ? &request->arena : NULL);
    r = entry->show(&render) ?: render_flush(&render);
    json_allocate_in(NULL);
    if (r < 0)
        return r;

    struct result result = {.pool = POOL_MEMORY, .mtime_us = g_get_real_time()};
    if (spill.file) {
        result.pool = POOL_DISK;
        r = spill_finish(&spill, out->str, out->len, &result.bytes);
        if (r < 0)
            return r;
    } else {
        result.bytes = g_bytes_new(out->str, out->len);
    }
    if (job) {
        if (!job_is_active(job) && !request->job_is_large && !spill.file)
            result.pool = POOL_FINISHED_JOBS;
        result.mtime_us = job_mtime(job) * G_USEC_PER_SEC;
        result.job_uid = job_last_run(job)->uid;
    }
    size_t size_bytes = 0;
    const void *bytes = g_bytes_get_data(result.bytes, &size_bytes);
    result.hash = XXH3_64bits_withSeed(bytes, size_bytes, request->fs->hash_seed);
    *ret_result = result;
    return 0;
}

/* A job's files are the same in every view. */
static uint64_t result_id(struct node node)
{
    if (node.job)
        node.slot = 0;
    return node_id(node);
}

uint64_t file_version(struct result_cache *results, struct node node, uint64_t hash)
{
    for (node.version = hash;; node.version++) {
        g_auto(Result) held = {0};
        if (!result_cache_get(results, result_id(node), &held) || held.hash == hash)
            return node.version;
    }
}

struct fuse_entry_param file_publish(struct request *request, const struct slot *slot,
                                     struct node node, const struct result *result)
{
    node.version = file_version(request->fs->results, node, result->hash);
    result_cache_put(request->fs->results, result_id(node), result, request->uid);
    if (result->pool != POOL_FINISHED_JOBS)
        result_cache_count_lookups(request->fs->results, result_id(node), 1);
    return describe_file(request, slot, node, result);
}

void file_set_latest(struct result_cache *results, uint64_t path_hash, uint64_t id,
                     int64_t began_us)
{
    const int64_t took_us = g_get_monotonic_time() - began_us;
    result_cache_set_latest(results, path_hash, result_id(node_of(id)),
                            CLAMP(took_us, LATEST_MIN_US, LATEST_MAX_US));
}

/* Only a request that sees the same store and site finds a file that was rendered ahead. */
static uint64_t id_ahead(const struct request *request, const struct entry *entry,
                         const struct job *job)
{
    const uint64_t key[] = {store_txn_id(request->txn), request->site->results_version,
                            node_id((struct node){.entry = entry, .job = job->number})};
    return XXH3_64bits_withSeed(key, sizeof(key), request->fs->hash_seed);
}

void file_render_ahead(struct request *request, const struct entry *entry, const struct job *job)
{
    g_auto(Result) result = {0};
    if (file_render(request, entry, job, NULL, &result) == 0)
        result_cache_put(request->fs->results, id_ahead(request, entry, job), &result,
                         request->uid);
}

int file_publish_for_job(struct request *request, const struct entry *entry, const struct job *job,
                         struct fuse_entry_param *ret_param)
{
    struct result_cache *results = request->fs->results;
    const uint64_t path_hash = node_id((struct node){.entry = entry, .job = job->number});
    const int64_t began_us = g_get_monotonic_time();
    g_auto(Result) result = {0};
    const bool is_new = request->job_is_large
                            ? !result_cache_get_latest(results, path_hash, &result)
                            : !result_cache_get(results, id_ahead(request, entry, job), &result);
    const int r = is_new ? file_render(request, entry, job, NULL, &result) : 0;
    if (r < 0)
        return r;
    const struct node node = {request->node.slot, entry, job->number, result.hash};
    *ret_param = file_publish(request, request->slot, node, &result);
    if (is_new && request->job_is_large)
        file_set_latest(results, path_hash, ret_param->ino, began_us);

    /* file_fetch() can render only a small job, and only the version that is named by its hash. */
    const bool cacheable = result.pool == POOL_FINISHED_JOBS &&
                           is_cacheable(request, request->node, job) &&
                           ret_param->ino == node_id(node);
    if (cacheable)
        push_note_file(request, ret_param->ino, result.bytes);
    ret_param->entry_timeout = cacheable ? watched_timeout_s(request) : TIMEOUT_SHORT_S;
    /* The kernel will ask again for a file that it holds, and file_version() must then know it. */
    if (ret_param->entry_timeout <= TIMEOUT_SHORT_S && result.pool == POOL_FINISHED_JOBS)
        result_cache_count_lookups(results, result_id(node_of(ret_param->ino)), 1);
    return 0;
}

/*
 * Only a small job's file is rendered again. The kernel sends only a few reads at a time, so one
 * that waited in a work queue would delay all readers.
 */
int file_fetch(struct request *request, struct result *ret_result)
{
    struct node node = request->node;
    if (result_cache_get(request->fs->results, result_id(node), ret_result))
        return 0;
    if (!node.job)
        return -ESTALE;

    struct job job;
    g_auto(Result) result = {0};
    int r = request_job(request, &job);
    if (r == 0)
        r = file_render(request, node.entry, &job, NULL, &result);
    if (r != 0)
        return r == -ENOENT || r == JOB_TOO_LARGE_FOR_WORKER ? -ESTALE : r;
    node.version = result.hash;
    if (node_id(node) != request->id)
        return -ESTALE;

    result_cache_put(request->fs->results, result_id(node), &result, request->uid);
    *ret_result = result;
    result.bytes = NULL;
    return 0;
}

void file_forget(struct fs *fs, struct node node, uint64_t lookups)
{
    result_cache_count_lookups(fs->results, result_id(node), -(int64_t)lookups);
}

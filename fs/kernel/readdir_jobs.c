/* The READDIRPLUS request for a view's jobs/. One scan is cached for all requests of a listing. */
#include "backend/base/order.h"
#include "cache/query/scan.h"
#include "fs/kernel/attributes.h"
#include "fs/kernel/dirbuf.h"
#include "fs/kernel/operations.h"
#include "fs/kernel/spill.h"

/*
 * Attributes in a listing save a lookup for each job. But the kernel then makes an inode for each,
 * which triples the time of a plain `ls`. Few people go on to read the jobs of a longer listing.
 */
enum {
    MAX_DESCRIBED_JOBS = 32768
};

/* In memory, a larger listing would be the first to be evicted, and be made again for each page. */
enum {
    MAX_LISTING_IN_MEMORY_BYTES = 2 << 20
};

struct listed_job {
    uint32_t number;
    uint32_t end; /* 0 while it is active */
    uint32_t id;
    uint32_t index;
    uint32_t submit;
    GQuark cluster;
    enum job_name_kind kind;
};

struct job_listing {
    const struct request *request;
    GArray *jobs;
    const char *cluster;
    GQuark cluster_quark;
};

static int add_job(void *data, const struct match *match)
{
    struct job_listing *listing = data;
    if (match->owner->cluster != listing->cluster) {
        listing->cluster = match->owner->cluster;
        listing->cluster_quark = g_quark_from_string(match->owner->cluster);
    }
    const struct job_name name = match_name(match);
    const struct listed_job listed = {
        .number = (uint32_t)match->runs->number,
        .end = (uint32_t)CLAMP(match_last_run(match)->end, 0, UINT32_MAX),
        .id = name.id,
        .index = name.index,
        .submit = (uint32_t)name.submit,
        .cluster = listing->cluster_quark,
        .kind = name.kind,
    };
    g_array_append_val(listing->jobs, listed);
    return request_is_cancelled(listing->request) ? -EINTR : 0;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(((const struct listed_job *)a)->number, ((const struct listed_job *)b)->number);
}

/* By job number, which is also the order in which the records lie in the store. */
static int gather_jobs(struct request *request, GBytes **ret_listing)
{
    g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(struct listed_job));
    struct job_listing listing = {.request = request, .jobs = jobs};
    int r = request_read(request);
    const struct query_scope scope = {request->slot->view,
                                      request->txn,
                                      request->site,
                                      request->now,
                                      cache_progress(request->fs->cache).as_of,
                                      .cancelled = request->cancelled};
    if (r == 0)
        r = query_scan(&scope, NAME_COLUMNS | COLUMN(number) | COLUMN(end), add_job, &listing,
                       NULL);
    if (r != 0)
        return r;
    g_array_sort(jobs, compare_numbers);
    const size_t size_bytes = jobs->len * sizeof(struct listed_job);
    *ret_listing = g_bytes_new_take(g_array_free(g_steal_pointer(&jobs), false), size_bytes);
    return 0;
}

/* A full disk leaves it where it is. */
static void move_to_disk(const struct request *request, struct result *listing)
{
    g_auto(Spill) spill = {.request = request};
    size_t size_bytes = 0;
    const char *bytes = g_bytes_get_data(listing->bytes, &size_bytes);
    GBytes *mapped = NULL;
    if (spill_finish(&spill, bytes, size_bytes, &mapped) < 0)
        return;
    g_bytes_unref(listing->bytes);
    listing->bytes = mapped;
    listing->pool = POOL_DISK;
}

static uint64_t key_of(const struct listed_job *job)
{
    return DIRBUF_FIRST_KEY + job->number;
}

static size_t first_after(const struct listed_job *jobs, size_t n_jobs, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = n_jobs; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (key_of(&jobs[middle]) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t next_listed_jobs(const struct request *request, uint32_t previous, uint32_t skipped,
                          uint32_t *ret_jobs, uint32_t most)
{
    g_auto(Result) listing = {0};
    const uint64_t id = node_id(node_of_jobs(request->node.slot, request->site));
    if (!result_cache_get(request->fs->results, id, &listing))
        return 0;
    size_t size_bytes = 0;
    const struct listed_job *jobs = g_bytes_get_data(listing.bytes, &size_bytes);
    const size_t n_jobs = size_bytes / sizeof(*jobs);
    const ptrdiff_t end = (ptrdiff_t)n_jobs;
    const ptrdiff_t at =
        (ptrdiff_t)first_after(jobs, n_jobs, DIRBUF_FIRST_KEY + request->node.job) - 1;
    const ptrdiff_t step = previous < request->node.job ? 1 : -1;
    if (at - step < 0 || at - step >= end || jobs[at - step].number != previous)
        return 0;

    uint32_t count = 0;
    for (ptrdiff_t i = at + step * (skipped + 1); i >= 0 && i < end && count < most; i += step)
        ret_jobs[count++] = jobs[i].number;
    return count;
}

static void name_job(const struct request *request, const struct listed_job *job,
                     char text[static JOB_NAME_BYTES])
{
    struct job_name name = {job->kind, job->id, job->index, job->submit, ""};
    g_strlcpy(name.cluster, g_quark_to_string(job->cluster), sizeof(name.cluster));
    job_name_format(&name, request->site->entities->local_cluster, text);
}

/* An outdated listing still names its jobs, but must not make the kernel hold them. */
static int reply_page(struct request *request, GBytes *listing, bool is_current)
{
    size_t size_bytes = 0;
    const struct listed_job *jobs = g_bytes_get_data(listing, &size_bytes);
    const size_t n_jobs = size_bytes / sizeof(*jobs);
    const bool describes = is_current && n_jobs <= MAX_DESCRIBED_JOBS &&
                           request->node.version == request->site->results_version;
    const double name_timeout_s = job_name_timeout_s(request);

    struct dirbuf dirbuf = dirbuf_begin(request);
    bool has_room = true;
    for (size_t i = first_after(jobs, n_jobs, request->offset); has_room && i < n_jobs; i++) {
        const struct listed_job *job = &jobs[i];
        char name[JOB_NAME_BYTES];
        name_job(request, job, name);
        const struct node node = node_of_job(request->node, job->number, name);
        if (describes && job->end != 0) {
            struct fuse_entry_param found = describe_job(request, node, job->end, true);
            found.entry_timeout = name_timeout_s;
            has_room = dirbuf_add(&dirbuf, name, key_of(job), &found);
        } else {
            has_room = dirbuf_add_name(&dirbuf, name, key_of(job), node.entry,
                                       inode_number(request->slot, node));
        }
    }
    return dirbuf_reply(&dirbuf);
}

int handle_readdir_jobs(struct request *request)
{
    struct result_cache *results = request->fs->results;
    const struct slot *slot = request->slot;
    const int64_t changed_us = slot->jobs_changed_us;
    const bool moves = query_follows_clock(slot->view, request->site, request->now);
    /* The slot may have been another view's, and a period that has just begun was empty before. */
    const uint64_t hash = slot->path_hash + moves;

    /* A listing under way keeps to its scan, or it would never end while jobs pour in. */
    g_auto(Result) listing = {0};
    if (result_cache_get(results, request->id, &listing) && listing.hash == hash) {
        const bool is_current = listing.mtime_us == changed_us;
        if (request->offset > 0 || (is_current && !moves))
            return reply_page(request, listing.bytes, is_current);
    }
    if (request->work != WORK_SCAN)
        return request_defer(request, WORK_SCAN);

    result_clear(&listing);
    listing = (struct result){.hash = hash, .mtime_us = changed_us, .pool = POOL_LISTINGS};
    const int r = gather_jobs(request, &listing.bytes);
    if (r < 0)
        return r;
    if (g_bytes_get_size(listing.bytes) > MAX_LISTING_IN_MEMORY_BYTES)
        move_to_disk(request, &listing);
    result_cache_put(results, request->id, &listing, request->uid);
    return reply_page(request, listing.bytes, slot->jobs_changed_us == changed_us);
}

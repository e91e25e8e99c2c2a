#include "fs/kernel/page_pusher.h"

enum {
    /*
     * That of Linux 6.12. Before 6.11, mmap() could show old memory after a pushed file:
     * CVE-2024-44947. The kernel's own number would not tell what a vendor has backported.
     */
    SAFE_PROTOCOL_MINOR = 41,
    MAX_FILES = 8,
    MAX_FILE_BYTES = 16 << 10,
    MAX_AGE_US = 100000, /* later, the id might name another version */

    /* `find` and `du` list jobs too. Only one who has read this many of a job's files gets more. */
    MIN_READS = 3,
    JOBS_UNTIL_NEXT_TEST = 32,
};

struct noted_file {
    uint64_t id;
    GBytes *bytes;
};

struct noted_files {
    uint64_t dir_id;
    int64_t noted_us;
    uint32_t count;
    struct noted_file each[MAX_FILES];
};

/* Two threads whose ids fall on one of these only make each other's pushes useless. */
struct job_walker {
    struct noted_files files;
    struct noted_files passed; /* by a glob that has gone on to the next job */
    uint32_t reads;            /* since the last listing */
    uint32_t jobs_to_push;
};

struct page_pusher {
    atomic_bool is_on;
    GMutex pushing;
    GMutex lock; /* guards the walkers */
    struct job_walker walkers[WALKERS];
};

static void clear_files(struct noted_files *files)
{
    for (; files->count > 0; files->count--)
        g_bytes_unref(files->each[files->count - 1].bytes);
}

struct page_pusher *page_pusher_new(uint32_t protocol_minor)
{
    struct page_pusher *pusher = g_new0(struct page_pusher, 1);
    g_mutex_init(&pusher->pushing);
    g_mutex_init(&pusher->lock);
    pusher->is_on = protocol_minor >= SAFE_PROTOCOL_MINOR;
    return pusher;
}

void page_pusher_stop(struct page_pusher *pusher)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pusher->pushing);
    pusher->is_on = false;
}

void page_pusher_free(struct page_pusher *pusher)
{
    for (size_t i = 0; i < WALKERS; i++) {
        clear_files(&pusher->walkers[i].files);
        clear_files(&pusher->walkers[i].passed);
    }
    g_mutex_clear(&pusher->lock);
    g_mutex_clear(&pusher->pushing);
    g_free(pusher);
}

/* Use it under the lock. */
static struct job_walker *walker_of(const struct request *request)
{
    return &request->fs->pusher->walkers[request->pid % WALKERS];
}

void push_note_file(const struct request *request, uint64_t id, GBytes *bytes)
{
    struct page_pusher *pusher = request->fs->pusher;
    if (!pusher->is_on || g_bytes_get_size(bytes) > MAX_FILE_BYTES)
        return;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pusher->lock);
    struct noted_files *files = &walker_of(request)->files;
    const int64_t now_us = g_get_monotonic_time();
    if (files->dir_id != request->id || now_us - files->noted_us > MAX_AGE_US)
        clear_files(files);
    if (files->count == 0)
        *files = (struct noted_files){.dir_id = request->id, .noted_us = now_us};
    if (files->count < MAX_FILES)
        files->each[files->count++] = (struct noted_file){id, g_bytes_ref(bytes)};
}

void push_note_read(const struct request *request)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&request->fs->pusher->lock);
    struct job_walker *walker = walker_of(request);
    walker->reads++;
    clear_files(&walker->files);
}

/*
 * A push waits for any READ of the same page. So only one worker pushes at a time, and the others
 * stay free to answer.
 */
static void push(struct fs *fs, struct noted_files *files)
{
    struct page_pusher *pusher = fs->pusher;
    if (files->count > 0 && g_get_monotonic_time() - files->noted_us <= MAX_AGE_US &&
        g_mutex_trylock(&pusher->pushing)) {
        for (uint32_t i = 0; i < files->count && pusher->is_on; i++) {
            struct fuse_bufvec buffer = FUSE_BUFVEC_INIT(g_bytes_get_size(files->each[i].bytes));
            buffer.buf[0].mem = (void *)g_bytes_get_data(files->each[i].bytes, NULL);
            fuse_lowlevel_notify_store(fs->session, files->each[i].id, 0, &buffer,
                                       FUSE_BUF_NO_SPLICE);
        }
        g_mutex_unlock(&pusher->pushing);
    }
    clear_files(files);
}

static struct noted_files take_files(struct noted_files *noted)
{
    const struct noted_files files = *noted;
    noted->count = 0;
    return files;
}

/* A shell that expands a glob looks up the same file in one job after another. */
void push_note_lookup(const struct request *request, const struct entry *entry)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&request->fs->pusher->lock);
    struct job_walker *walker = walker_of(request);
    clear_files(&walker->passed);
    if (walker->files.count == 1 && walker->files.dir_id != request->id &&
        node_of(walker->files.each[0].id).entry == entry)
        walker->passed = take_files(&walker->files);
}

void push_after_lookup(const struct request *request)
{
    g_mutex_lock(&request->fs->pusher->lock);
    struct noted_files files = take_files(&walker_of(request)->passed);
    g_mutex_unlock(&request->fs->pusher->lock);
    push(request->fs, &files);
}

void push_after_listing(const struct request *request)
{
    struct noted_files files = {0};
    g_mutex_lock(&request->fs->pusher->lock);
    struct job_walker *walker = walker_of(request);
    if (walker->reads >= MIN_READS)
        walker->jobs_to_push = JOBS_UNTIL_NEXT_TEST;
    walker->reads = 0;
    if (walker->jobs_to_push > 0 && walker->files.dir_id == request->id) {
        walker->jobs_to_push--;
        files = take_files(&walker->files);
    }
    g_mutex_unlock(&request->fs->pusher->lock);
    push(request->fs, &files);
}

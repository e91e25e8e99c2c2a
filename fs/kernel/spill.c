#include "fs/kernel/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Exports must not take the room that the store needs to grow. */
#define SPARE_DISK_BYTES (UINT64_C(256) << 20)

void spill_clear(struct spill *spill)
{
    g_clear_pointer(&spill->file, fclose);
}

static int spill_open(struct spill *spill)
{
    const char *dir = spill->request->site->config->cache_dir;
    const int fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    spill->file = fdopen(fd, "w");
    if (spill->file)
        return 0;
    close(fd);
    return -ENOMEM;
}

static int make_room(const struct spill *spill, size_t size_bytes)
{
    struct statvfs disk;
    if (fstatvfs(fileno(spill->file), &disk) < 0)
        return -errno;
    const uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    const uint64_t needed_bytes = SPARE_DISK_BYTES + size_bytes;
    if (free_bytes >= needed_bytes)
        return 0;
    const struct request *request = spill->request;
    return spill->may_evict && result_cache_make_room(request->fs->results, POOL_DISK, request->uid,
                                                      spill->size_bytes, needed_bytes - free_bytes)
               ? 0
               : -ENOSPC;
}

int spill_append(void *data, const char *bytes, size_t size_bytes)
{
    struct spill *spill = data;
    if (request_is_cancelled(spill->request))
        return -EINTR;
    spill->size_bytes += size_bytes;
    if (spill->size_bytes > RESULT_MAX_BYTES)
        return -EFBIG;
    const int r = (spill->file ? 0 : spill_open(spill)) ?: make_room(spill, size_bytes);
    if (r < 0)
        return r;
    if (fwrite(bytes, 1, size_bytes, spill->file) != size_bytes || fflush(spill->file) != 0)
        return -errno;
    return 0;
}

int spill_finish(struct spill *spill, const char *rest, size_t size_bytes, GBytes **ret_bytes)
{
    const int r = spill_append(spill, rest, size_bytes);
    if (r < 0)
        return r;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fileno(spill->file), false, NULL);
    if (!mapped)
        return -ENOMEM;
    *ret_bytes = g_mapped_file_get_bytes(mapped);
    return 0;
}

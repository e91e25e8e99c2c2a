/* A fuzzer's input under a path, for code that reads files. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct memory_file {
    int fd;
    char path[32];
} MemoryFile;

static inline struct memory_file memory_file(const uint8_t *data, size_t size_bytes)
{
    struct memory_file file = {.fd = memfd_create("input", MFD_CLOEXEC)};
    g_assert_true(write(file.fd, data, size_bytes) == (ssize_t)size_bytes);
    g_snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

static inline void memory_file_clear(struct memory_file *file)
{
    close(file->fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MemoryFile, memory_file_clear)

static inline void assert_one_line(const GError *error)
{
    g_assert_true(error && !strchr(error->message, '\n'));
}

#include "fs/cli/keepalive.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* The largest cache is read in this time at 40 MB/s. One that takes longer counts as hung. */
static const int64_t LONGEST_OPENING_US = G_TIME_SPAN_HOUR;

static bool is_told_to_exit(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT);
}

struct keepalive_queues {
    GAsyncQueue *running;
    GAsyncQueue *stop;
};

static void *keep_alive(void *data)
{
    const struct keepalive_queues queues = *(const struct keepalive_queues *)data;
    GAsyncQueue *stop = queues.stop;
    g_async_queue_push(queues.running, stop);
    const int64_t until_us = g_get_monotonic_time() + LONGEST_OPENING_US;
    while (!g_async_queue_timeout_pop(stop, G_USEC_PER_SEC)) {
        /* The cache is safe, as it is after a kill. The next start verifies it again. */
        if (is_told_to_exit())
            _exit(EXIT_SUCCESS);
        if (g_get_monotonic_time() < until_us)
            sd_notify(false, "WATCHDOG=1\nEXTEND_TIMEOUT_USEC=120000000\nSTATUS=Opening the cache");
    }
    return NULL;
}

struct keepalive keepalive_start(void)
{
    g_autoptr(GAsyncQueue) running = g_async_queue_new();
    struct keepalive_queues queues = {running, g_async_queue_new()};
    GThread *thread = g_thread_new("keepalive", keep_alive, &queues);
    /* Opening the cache forks, and a thread that is starting may hold an allocator's lock. */
    return (struct keepalive){thread, g_async_queue_pop(running)};
}

void keepalive_stop(struct keepalive keepalive)
{
    g_async_queue_push(keepalive.stop, keepalive.thread);
    g_thread_join(keepalive.thread);
    g_async_queue_unref(keepalive.stop);
}

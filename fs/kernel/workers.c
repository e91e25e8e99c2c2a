#include "fs/kernel/workers.h"

#include "fs/limits/priority.h"

#include <errno.h>
#include <fuse_lowlevel.h>
#include <glib-unix.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/*
 * A reader who walks the tree sends one small request after another, and waking a thread for each
 * costs more than answering it. So one worker listens, and busy-polls for a moment after each
 * request if a core is spare. The others poll now and then, and help for as long as there is work.
 */
enum {
    N_WORKERS = 4,
    BUSY_POLL_US = 60,
    STANDBY_POLL_US = 2000,
    QUIET_US = 50000, /* after which all sleep until the next request */
    LOAD_CHECK_US = 10000,
};

struct worker {
    struct worker_pool *all;
    GThread *thread;
    _Atomic uint64_t steps; /* odd while it is at a request */
    uint64_t steps_seen;
};

struct worker_pool {
    struct fuse_session *session;
    int stop_fd;
    uint32_t n_cores;
    atomic_bool stopping;
    atomic_bool has_listener;
    _Atomic int64_t active_us;
    struct worker each[N_WORKERS];

    /* The listener's. */
    atomic_bool *has_spare_core;
    int64_t load_checked_us;
};

/* Whether the machine has a core for each runnable thread, but for one that may be passing by. */
static bool has_spare_core(struct worker_pool *all)
{
    if (all->active_us - all->load_checked_us > LOAD_CHECK_US) {
        all->load_checked_us = all->active_us;
        g_autofree char *load = NULL; /* "0.20 0.18 0.12 1/80 11206" */
        g_file_get_contents("/proc/loadavg", &load, NULL, NULL);
        g_auto(GStrv) words = g_strsplit(load ?: "", " ", 4);
        *all->has_spare_core = all->n_cores > 1 && g_strv_length(words) == 4 &&
                               g_ascii_strtoull(words[3], NULL, 10) <= all->n_cores + 1;
    }
    return *all->has_spare_core;
}

static bool request_comes(const struct worker_pool *all, int timeout_ms)
{
    struct pollfd fds[] = {
        {.fd = fuse_session_fd(all->session), .events = POLLIN},
        {.fd = all->stop_fd, .events = POLLIN},
    };
    return poll(fds, G_N_ELEMENTS(fds), timeout_ms) > 0;
}

static void listen_for_request(struct worker_pool *all)
{
    const int64_t until_us = all->active_us + (has_spare_core(all) ? BUSY_POLL_US : 0);
    while (!request_comes(all, g_get_monotonic_time() < until_us ? 0 : -1))
        continue;
}

static void await_request(struct worker_pool *all)
{
    if (!atomic_exchange(&all->has_listener, true)) {
        listen_for_request(all);
        all->has_listener = false;
    } else if (g_get_monotonic_time() - all->active_us < QUIET_US) {
        g_usleep(STANDBY_POLL_US);
    } else {
        request_comes(all, -1);
    }
}

static void *work(void *data)
{
    struct worker *worker = data;
    struct worker_pool *all = worker->all;
    struct fuse_buf buffer = {0};
    thread_ask_for_short_slices();
    while (!all->stopping) {
        const int r = fuse_session_receive_buf(all->session, &buffer);
        if (r > 0) {
            worker->steps++;
            fuse_session_process_buf(all->session, &buffer);
            worker->steps++;
            all->active_us = g_get_monotonic_time();
        } else if (r == -EAGAIN) {
            await_request(all);
        } else if (r != -EINTR) {
            kill(getpid(), SIGTERM);
            break;
        }
    }
    free(buffer.mem);
    return NULL;
}

struct worker_pool *worker_pool_start(struct fuse_session *session, atomic_bool *core_is_spare)
{
    struct worker_pool *workers = g_new0(struct worker_pool, 1);
    workers->session = session;
    workers->has_spare_core = core_is_spare;
    workers->n_cores = g_get_num_processors();
    workers->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (workers->stop_fd < 0 || !g_unix_set_fd_nonblocking(fuse_session_fd(session), true, NULL))
        g_error("cannot start the workers: %s", g_strerror(errno));
    for (struct worker *worker = workers->each; worker < workers->each + N_WORKERS; worker++) {
        worker->all = workers;
        worker->thread = g_thread_new("worker", work, worker);
    }
    return workers;
}

void worker_pool_stop(struct worker_pool *workers)
{
    workers->stopping = true;
    eventfd_write(workers->stop_fd, 1);
    for (size_t i = 0; i < N_WORKERS; i++)
        g_thread_join(workers->each[i].thread);
    close(workers->stop_fd);
    g_free(workers);
}

uint64_t worker_pool_requests(const struct worker_pool *workers)
{
    uint64_t requests = 0;
    for (size_t i = 0; i < N_WORKERS; i++)
        requests += (workers->each[i].steps + 1) / 2;
    return requests;
}

bool worker_pool_progress(struct worker_pool *workers)
{
    bool progress = false;
    for (struct worker *worker = workers->each; worker < workers->each + N_WORKERS; worker++) {
        const uint64_t steps = worker->steps;
        progress |= steps % 2 == 0 || steps != worker->steps_seen;
        worker->steps_seen = steps;
    }
    return progress;
}

#include "fs/workers.h"

#include <errno.h>
#include <fuse_lowlevel.h>
#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    N_WORKERS = 4,
    WAKE_SIGNAL = SIGUSR2
};

struct worker {
    struct workers *all;
    pthread_t thread;
    _Atomic uint64_t steps; /* odd while it is at a request */
    uint64_t steps_seen;
};

struct workers {
    struct fuse_session *session;
    atomic_bool stopping;
    struct worker each[N_WORKERS];
};

static void *work(void *data)
{
    struct worker *worker = data;
    struct workers *all = worker->all;
    struct fuse_buf buffer = {0};
    while (!all->stopping) {
        const int r = fuse_session_receive_buf(all->session, &buffer);
        if (r > 0) {
            worker->steps++;
            fuse_session_process_buf(all->session, &buffer);
            worker->steps++;
        } else if (r != -EINTR) {
            kill(getpid(), SIGTERM);
            break;
        }
    }
    free(buffer.mem);
    return NULL;
}

static void interrupt(int number)
{
    (void)number;
}

struct workers *workers_start(struct fuse_session *session)
{
    const struct sigaction wake = {.sa_handler = interrupt};
    sigaction(WAKE_SIGNAL, &wake, NULL);

    struct workers *workers = g_new0(struct workers, 1);
    workers->session = session;
    for (struct worker *worker = workers->each; worker < workers->each + N_WORKERS; worker++) {
        worker->all = workers;
        const int r = pthread_create(&worker->thread, NULL, work, worker);
        if (r != 0)
            g_error("cannot start a thread: %s", g_strerror(r));
        pthread_setname_np(worker->thread, "worker");
    }
    return workers;
}

void workers_stop(struct workers *workers)
{
    workers->stopping = true;
    for (struct worker *worker = workers->each; worker < workers->each + N_WORKERS; worker++) {
        /* A signal that comes just before the read does not end it. */
        while (pthread_tryjoin_np(worker->thread, NULL) == EBUSY) {
            pthread_kill(worker->thread, WAKE_SIGNAL);
            g_usleep(G_TIME_SPAN_MILLISECOND);
        }
    }
    g_free(workers);
}

uint64_t workers_requests(const struct workers *workers)
{
    uint64_t requests = 0;
    for (size_t i = 0; i < N_WORKERS; i++)
        requests += (workers->each[i].steps + 1) / 2;
    return requests;
}

bool workers_progress(struct workers *workers)
{
    bool progress = false;
    for (struct worker *worker = workers->each; worker < workers->each + N_WORKERS; worker++) {
        const uint64_t steps = worker->steps;
        progress |= steps % 2 == 0 || steps != worker->steps_seen;
        worker->steps_seen = steps;
    }
    return progress;
}

/*
 * Keeps systemd's watchdog and start timeout from ending the daemon while it opens the cache.
 * Verifying a large cache can outlast both, and would begin again after each restart.
 */
#pragma once

#include <glib.h>

struct keepalive {
    GThread *thread;
    GAsyncQueue *stop; /* an item tells the thread to stop */
};

/* Nothing may be mounted, since SIGTERM and SIGINT now end the process. They must be blocked. */
struct keepalive keepalive_start(void);
void keepalive_stop(struct keepalive keepalive);

/* The threads that read the kernel's requests. They never wait for anything else. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fuse_session;
struct workers;

/* When the tree is unmounted from outside, the process is sent SIGTERM. */
struct workers *workers_start(struct fuse_session *session);
void workers_stop(struct workers *workers);

uint64_t workers_requests(const struct workers *workers);

/* False if every worker is still at the request that it had at the last call. One caller only. */
bool workers_progress(struct workers *workers);

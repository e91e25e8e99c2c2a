/* The threads that read the kernel's requests. They never wait for anything else. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct fuse_session;

/*
 * The workers keep `core_is_spare` up to date while requests come. When the tree is unmounted from
 * outside, the process is sent SIGTERM.
 */
struct worker_pool *worker_pool_start(struct fuse_session *session, atomic_bool *core_is_spare);
void worker_pool_stop(struct worker_pool *workers);

uint64_t worker_pool_requests(const struct worker_pool *workers);

/* False if every worker is still at the request that it had at the last call. One caller only. */
bool worker_pool_progress(struct worker_pool *workers);

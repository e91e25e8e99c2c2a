/* The FUSE operations, and those of their handlers that have files of their own. */
#pragma once

#include "fs/kernel/request.h"

extern const struct fuse_lowlevel_ops operations;

/* Answers the kernel's first request. Fails if the kernel lacks what access control needs. */
int operations_negotiate(struct fuse_session *session, uint32_t *ret_minor, GError **error);

void forget_node(struct fs *fs, uint64_t id, uint64_t lookups);

/* lookup.c */
handler handle_lookup;
/* For how long the kernel may keep a finished job's name in the request's view. */
double job_name_timeout_s(const struct request *request);

/* readdir.c, readdir_jobs.c */
handler handle_readdir;
handler handle_readdir_jobs;
/*
 * Gives the jobs that follow the request's in its listing, seen from `previous`, without the first
 * `skipped`. Returns their number: 0 unless `previous` is listed next to the request's job.
 */
uint32_t next_listed_jobs(const struct request *request, uint32_t previous, uint32_t skipped,
                          uint32_t *ret_jobs, uint32_t most);

/* readlink.c */
handler handle_readlink;
/* As much of a link's target as its attributes need. */
int link_measure(struct request *request, const struct entry *entry, const char *name,
                 struct result *ret_target);

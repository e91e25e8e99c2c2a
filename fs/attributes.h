/* What stat shows of each node, and for how long the kernel may believe it. */
#pragma once

#include "fs/request.h"

/* What the kernel is told to drop, or can never change, it may keep for long. */
#define KEEP_LONG_S 86400.0
#define KEEP_BRIEFLY_S 1.0

/* Whether a row is there in the request's directory; `job` is NULL outside a job's. */
bool is_present(const struct request *request, const struct entry *entry, const struct job *job);

/* st_ino: the same for a path whatever its version, or `cp` would refuse the file. */
uint64_t inode_number(const struct place *place, struct node node);

struct door door_of(const struct place *place, const struct entry *entry);

/*
 * A door has an ACL even while it is open. The kernel asks for mode and ACL apart, and a closed
 * door's mode with no ACL would shut out everyone at the moment that it opens.
 */
bool has_acl(const struct request *request, const struct entry *entry);

/* Any directory but a job's. */
struct fuse_entry_param describe_directory(const struct request *request, const struct place *place,
                                           struct node node);

/* Whether the directory is the one through which changes to that job are announced. */
bool is_announced(const struct request *request, struct node directory, const struct job *job);

struct fuse_entry_param describe_job(const struct request *request, struct node node, int64_t mtime,
                                     bool steady);

/* A file or a link. The kernel may keep the name only if the caller sets `entry_timeout`. */
struct fuse_entry_param describe_file(const struct request *request, const struct place *place,
                                      struct node node, const struct content *content);

/*
 * Sends invalidations to the kernel, from threads of its own. A notification waits for locks that
 * pending requests hold, so a handler that sent one could deadlock.
 *
 * Listings, names and evictions have a thread each, because dropping a name waits for every lookup
 * in its directory. Those lookups are hurried meanwhile. On each thread, the users who cause the
 * notifications take turns.
 */
#pragma once

#include "fs/node.h"

struct deferred_table;
struct fuse_session;

/* The `uid` of the notifications that no user's doing has caused. */
#define NOTIFY_FOR_ALL UINT32_MAX

struct notifier *notifier_new(struct fuse_session *session, struct deferred_table *deferred);
/* Discards what is queued, and all that comes later. Requests must still be answered meanwhile. */
void notifier_stop(struct notifier *notifier);
void notifier_free(struct notifier *notifier);

/* A name, and everything below it. */
void notify_name(struct notifier *notifier, uint32_t uid, uint64_t parent_id, const char *name);

/* A directory's attributes, ACL and listing. */
void notify_directory(struct notifier *notifier, uint32_t uid, struct node dir);

/*
 * The same for a job's directory in `jobs`, and the names of its files. If the kernel holds that
 * directory, its name is dropped too, unless `name` is "".
 */
void notify_job(struct notifier *notifier, uint32_t uid, struct node jobs, struct node dir,
                const char *name);

/* Makes the kernel forget a slot, at once or when its files are closed. Hold the table's lock. */
void notify_eviction(struct notifier *notifier, const struct slot *slot);
uint64_t notifier_queued_evictions(struct notifier *notifier, uint32_t uid);

/* A directory's attributes and ACL. This alone never waits, and is sent at once. */
void notify_access(struct notifier *notifier, struct node dir);

/*
 * Hands a request that would block a worker to a work queue, and cancels it when its reader is
 * killed. The kernel keeps such a reader alive until its request is answered.
 */
#pragma once

#include "fs/kernel/request.h"

struct deferred_table *deferred_table_new(void);
void deferred_table_free(struct deferred_table *table);

/*
 * Whether a request waits in that directory: any user's if `uid` is UNKNOWN, else that user's. The
 * calling thread's own request does not count.
 */
bool deferred_waits_in(struct deferred_table *table, uint64_t dir_id, uint64_t uid);

/* Whether a request waits for a file of that slot, outside its jobs/. */
bool deferred_waits_in_slot(struct deferred_table *table, uint32_t number);

/*
 * Between these calls, each request in that directory goes ahead of its user's other queued work.
 * Such a request holds the directory's lock, so whoever needs the lock would wait for all that
 * work.
 */
void deferred_begin_hurry(struct deferred_table *table, uint64_t dir_id);
void deferred_end_hurry(struct deferred_table *table, uint64_t dir_id);

/* Call it about once a second. The kernel reports only the first signal that a reader gets. */
void deferred_check_readers(struct fs *fs);

/* Makes the work that is under way end soon. */
void deferred_cancel_all(struct deferred_table *table);

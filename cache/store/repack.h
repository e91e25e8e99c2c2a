/*
 * A job's record grows as the job runs, which splits pages and leaves them a third empty. LMDB
 * fills pages only when it appends, so now and then the newest records are appended again.
 */
#pragma once

#include "cache/store/db.h"

/* Call it for each new job number. */
int repack_before(struct txn *txn, uint32_t number);

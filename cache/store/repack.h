/*
 * A job's record grows as the job runs, which splits pages and leaves them a third empty. Writing
 * the records again in order, once they have stopped growing, fills the pages.
 */
#pragma once

#include "cache/store/db.h"

/* Call it for each new job number. Now and then it repacks some jobs that lie well before it. */
int repack_behind(struct txn *txn, uint32_t number);

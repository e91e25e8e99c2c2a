/* The walk over all of LMDB's pages. On a damaged file it may crash: see verify.h. */
#pragma once

#include "cache/store/db.h"

/* 0 if every record is whole and can be found, and each of the `n_pages` has exactly one use. */
int pages_verify(struct txn *txn, size_t n_pages, GError **error);

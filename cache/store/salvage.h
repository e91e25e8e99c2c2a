/* Recovers what slurmdbd can no longer give, from a store that was set aside or from a backup. */
#pragma once

#include "cache/store/store.h"

struct salvage {
    uint64_t runs_added;
    uint64_t runs_completed; /* they were there, and got back steps or measurements */
};

/*
 * Reads every job record of the store in `folder` that passes its checksum, however little else is
 * left of the file. Takes finished runs only, and replaces nothing that `store` knows.
 */
int store_salvage(struct store *store, const char *folder, int64_t now, struct salvage *ret_salvage,
                  GError **error);

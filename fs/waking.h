/*
 * An ordinary user's own mount rests while nobody reads it. A listing cannot say that it is stale,
 * so whoever comes back waits a little for the sync to catch up.
 */
#pragma once

#include "fs/fs.h"

/* Notes that a request has come, and says whether it should wait. */
bool waking_holds_up(struct fs *fs);

/* Wakes the sync. Returns once it has caught up or failed, or three seconds after the wake. */
void waking_wait(struct fs *fs);

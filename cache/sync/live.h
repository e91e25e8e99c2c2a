/* Questions to slurmctld, asked when a file needs them and remembered for a few seconds. */
#pragma once

#include "backend/model/live.h"
#include "cache/cache.h"

/*
 * Both wait up to two seconds, so hold no transaction. Callers at the same time share one question.
 * The result lives in `arena`. -EHOSTDOWN if slurmctld does not answer, at once if it has just
 * failed to; -EACCES if its PrivateData hides the answer from this daemon.
 */
int cache_live_cluster(struct cache *cache, struct arena *arena, struct live_cluster *ret_cluster);
int cache_live_shares(struct cache *cache, struct arena *arena, struct live_shares *ret_shares);

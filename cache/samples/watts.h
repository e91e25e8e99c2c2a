/* A node's power, by its sampler. */
#pragma once

#include "cache/store/store.h"

/* A figure: the mean over its last interval. Unknown without a meter, or if the node is late. */
uint64_t node_watts(struct txn *txn, const char *cluster, const char *node, int64_t now);

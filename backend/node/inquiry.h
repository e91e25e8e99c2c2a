/*
 * Finds out what each new job holds of this node: from its cpuset where that is enough, else from
 * slurmctld. The nodes of a wide job ask at random moments, some twenty a second between them.
 */
#pragma once

#include "backend/node/tenant.h"

struct inquiry;

struct inquiry *inquiry_new(const struct cgroups *cgroups, const char *node, bool node_has_gpus);
void inquiry_free(struct inquiry *inquiry);

/* The tenant's holding is settled within some 75 s, and may still become known after that. */
void inquiry_add(struct inquiry *inquiry, struct tenant *tenant);

/* Never waits. Call it when inquiry_fd(), which may be -1, is readable, and by the time returned.
 */
int64_t inquiry_work(struct inquiry *inquiry, int64_t now_ms);
int inquiry_fd(const struct inquiry *inquiry);

/* How long a node waits before it asks. `luck` is from 0 to 1; `nodes` is a figure. */
int64_t inquiry_delay_ms(uint64_t nodes, double luck);

/* Sums a run's stays into the figures that are stored with it. */
#pragma once

#include "cache/samples/stay.h"

/* `nodes` is from stays_by_node(). The runs of a resized job divide those between them by time. */
struct measured digest_run(const struct job *job, const struct run *run, struct stays nodes,
                           struct arena *arena);

/*
 * Renders the next jobs of a reader who walks through a listing, while a core is spare. A worker
 * then only has to hand them to the kernel. grep and find walk forwards, and bash expands a glob
 * backwards.
 */
#pragma once

#include "fs/kernel/request.h"

/*
 * Call it after the reply to a lookup of the file `only` in a job, or with NULL after the reply
 * that lists the job.
 */
void read_ahead(const struct request *request, const struct entry *only);

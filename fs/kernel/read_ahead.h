/* Renders the next job of a reader who walks through jobs, while that reader is busy with one. */
#pragma once

#include "fs/kernel/request.h"

/*
 * Call it after the reply to a lookup of the file `only` in a job, or with NULL after the reply
 * that lists the job. The reader then needs a while to wake and to take the reply in.
 */
void read_ahead(struct request *request, const struct entry *only);

/* The kernel keeps finished jobs and ACLs for a day. This finds where it holds what has changed. */
#pragma once

#include "fs/fs.h"

/* The cache's events; `data` is the struct fs. */
void changes_of_jobs(void *data, const struct job_change *changes, size_t n_changes);
void changes_of_site(void *data, const struct site *before, const struct site *after);

void changes_tick(struct fs *fs);

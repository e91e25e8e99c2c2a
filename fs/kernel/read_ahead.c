#include "fs/kernel/read_ahead.h"

#include "fs/kernel/attributes.h"
#include "fs/kernel/file.h"
#include "fs/kernel/operations.h"

void read_ahead(struct request *request, const struct entry *only)
{
    _Atomic uint32_t *last_job = &request->fs->last_jobs[request->pid % WALKERS];
    const uint32_t previous = atomic_exchange(last_job, request->node.job);
    const uint32_t next = request->work == WORK_INLINE ? next_listed_job(request, previous) : 0;
    struct job job;
    if (next == 0 || request_get_job(request, next, &job) != 0 || job_is_active(&job))
        return;
    for (const struct entry *row = tree_next(DIR_JOB, NULL); row; row = tree_next(DIR_JOB, row))
        if ((!only || row == only) && is_present(request, row, &job))
            file_render_ahead(request, row, &job);
}

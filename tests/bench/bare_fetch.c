/*
 * Usage: bare-fetch FROM TO SLICE_SECONDS
 *
 * The backfill's peer: fetches the jobs that ended in a period, with their steps, throws them away,
 * and prints how many that was a second.
 */
#include <glib.h>
#include <slurm/slurmdb.h>
#include <stdio.h>
#include <stdlib.h>

static time_t number(const char *text)
{
    return (time_t)g_ascii_strtoll(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc != 4 || number(argv[3]) <= 0)
        return EXIT_FAILURE;
    slurm_init(NULL);
    void *connection = slurmdb_connection_get(NULL);

    slurmdb_job_cond_t condition = {
        .db_flags = SLURMDB_JOB_FLAG_NOTSET,
        .flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_TRUNC | JOBCOND_FLAG_NO_DEFAULT_USAGE,
        .state_list = slurm_list_create(g_free),
    };
    for (int state = JOB_COMPLETE; state < JOB_END; state++)
        slurm_list_append(condition.state_list, g_strdup_printf("%d", state));

    const int64_t began_us = g_get_monotonic_time();
    int64_t n_jobs = 0;
    for (time_t to = number(argv[2]); to > number(argv[1]); to -= number(argv[3])) {
        condition.usage_start = to - number(argv[3]);
        condition.usage_end = to - 1;
        void *jobs = slurmdb_jobs_get(connection, &condition);
        if (!jobs)
            return EXIT_FAILURE;
        n_jobs += slurm_list_count(jobs);
        slurm_list_destroy(jobs);
    }
    printf("%.0f\n", (double)n_jobs * G_USEC_PER_SEC / (double)(g_get_monotonic_time() - began_us));
    slurm_list_destroy(condition.state_list);
    slurmdb_connection_close(&connection);
    return EXIT_SUCCESS;
}

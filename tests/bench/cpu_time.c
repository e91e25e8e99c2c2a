/*
 * Usage: cpu-time PID...
 *
 * Prints the CPU time that these processes have used, in microseconds. /proc has it only in
 * hundredths of a second, or without the threads that have ended.
 */
#include <err.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    int64_t total_us = 0;
    for (int i = 1; i < argc; i++) {
        clockid_t clock;
        struct timespec used;
        if (clock_getcpuclockid((pid_t)g_ascii_strtoll(argv[i], NULL, 10), &clock) != 0 ||
            clock_gettime(clock, &used) < 0)
            errx(EXIT_FAILURE, "there is no process %s", argv[i]);
        total_us += used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
    }
    printf("%" G_GINT64_FORMAT "\n", total_us);
    return EXIT_SUCCESS;
}

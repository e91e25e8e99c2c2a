#include "fs/cli/log.h"

#include <glib.h>
#include <stdio.h>
#include <syslog.h>

static void write_stderr(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
    (void)domain;
    (void)data;
    if (level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        fprintf(stderr, "acctfs: CRITICAL: %s\n", text);
    else if (level & (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE))
        fprintf(stderr, "acctfs: %s%s\n", level & G_LOG_LEVEL_WARNING ? "warning: " : "", text);
}

static void write_syslog(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
    (void)domain;
    (void)data;
    if (level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        syslog(LOG_CRIT, "%s", text);
    else if (level & (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE))
        syslog(level & G_LOG_LEVEL_WARNING ? LOG_WARNING : LOG_INFO, "%s", text);
}

void log_to_stderr(void)
{
    g_log_set_default_handler(write_stderr, NULL);
}

void log_to_syslog(void)
{
    openlog("acctfs", LOG_PID, LOG_DAEMON);
    g_log_set_default_handler(write_syslog, NULL);
}

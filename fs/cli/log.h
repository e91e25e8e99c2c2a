/* Where g_message() and g_warning() go: one line each. */
#pragma once

void log_to_stderr(void);
void log_to_syslog(void);

/* The folder to mount on. */
#pragma once

#include <glib.h>

/*
 * Checks that this user can mount there, and clears a mount that a dead acctfs left. Gives the
 * folder's real path.
 */
int mountpoint_prepare(const char *given, const char *cache_dir, char **ret_path, GError **error);

/* The store's folder: private, on a local disk, and used by one acctfs at a time. */
#pragma once

#include <glib.h>

/* Fails if the folder is, or would be, on a network filesystem. Makes nothing. */
int folder_check_local(const char *folder, GError **error);

/* Makes it if need be. Returns a descriptor that holds the lock, or a negative errno. */
int folder_claim(const char *folder, GError **error);

/* Moves the data into a new folder within, and gives that folder's path. */
int folder_set_aside(const char *folder, char **ret_path, GError **error);

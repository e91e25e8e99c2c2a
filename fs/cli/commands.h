/* What `acctfs` can be told to do, besides mounting. Each returns the exit status. */
#pragma once

#include "backend/config/config.h"

/* `arguments` are the words after the command's name, NULL-terminated. -c and -o are in `config`.
 */
int command_check(const struct config *config, char *const *arguments);
int command_doctor(const struct config *config, char *const *arguments);
int command_sync(const struct config *config, char *const *arguments);

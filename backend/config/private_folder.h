/* A folder of one's own in a place where everyone may write, such as /var/tmp. */
#pragma once

#include <sys/types.h>

/*
 * The folder PARENT/acctfs-UID-RANDOM that this user made earlier, or else a name for one. Nobody
 * can take that name first, since it cannot be guessed; what others planted is passed over.
 * Creates nothing.
 */
char *private_folder(const char *parent, uid_t uid);

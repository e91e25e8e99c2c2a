/* Apart from the rest, because <grp.h> and the directory each have a struct group. */
#pragma once

#include <stdint.h>

/* "" if this host has no such group. It lasts until the next call. */
const char *host_group_name(uint32_t gid);

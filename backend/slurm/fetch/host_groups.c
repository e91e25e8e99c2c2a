#include "backend/slurm/fetch/host_groups.h"

#include <grp.h>

const char *host_group_name(uint32_t gid)
{
    const struct group *group = getgrgid(gid);
    return group ? group->gr_name : "";
}

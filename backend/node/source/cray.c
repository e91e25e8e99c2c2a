/* HPE Cray's pm_counters: lines such as "1360621494 J 1734094386309238 us". */
#include "backend/node/source/source.h"

static const struct {
    const char *file;
    enum scope scope;
} counters[] = {
    {"energy", SCOPE_NODE},
    {"cpu_energy", SCOPE_CPU},
    {"memory_energy", SCOPE_DRAM},
};

void probe_cray(struct probe *probe)
{
    const char *folder = arena_printf(probe->arena, "%s/cray/pm_counters", probe->sysfs);
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        if (!*find_paths(folder, counters[i].file, probe->arena))
            continue;
        offer_meter(probe, &(struct meter){.label = counters[i].file,
                                           .scope = counters[i].scope,
                                           .kind = METER_COUNTER,
                                           .folder = folder,
                                           .file = counters[i].file,
                                           .scale = 1000000});
    }
    for (const char **path = find_paths(folder, "accel*_energy", probe->arena); *path; path++)
        pass_over(probe, path_name(*path), "a GPU's energy is taken from its driver");
}

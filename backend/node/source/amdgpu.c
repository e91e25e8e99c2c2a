/* AMD GPUs, through the amdgpu driver's files. */
#include "backend/node/source/source.h"

static struct gpu_reading read_gpu(const struct gpu *gpu)
{
    return (struct gpu_reading){
        .busy_percent = read_number(gpu->handle, "gpu_busy_percent"),
        .mem_bytes = read_number(gpu->handle, "mem_info_vram_used"),
        .mem_total_bytes = read_number(gpu->handle, "mem_info_vram_total"),
    };
}

/* Models have one gauge or the other. The second die of an MI250 has none that works. */
static bool find_gauge(struct probe *probe, const char *device, struct meter *meter)
{
    static const char *const files[] = {"power1_average", "power1_input"};
    meter->folder = *find_paths(device, "hwmon/hwmon*", probe->arena);
    if (!meter->folder)
        return false;
    /* Only an APU has this rail. */
    if (g_str_equal(read_line(meter->folder, "in1_label", probe->arena), "vddnb")) {
        pass_over(probe, meter->label, "an APU's power includes the processor's");
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        meter->file = files[i];
        const uint64_t power_uw = meter_read(meter);
        if (known(power_uw) && power_uw > 0)
            return true;
    }
    return false;
}

/* gres.conf names these GPUs by their render nodes. */
void probe_amdgpu(struct probe *probe)
{
    struct arena *arena = probe->arena;
    for (const char **at = find_paths(probe->sysfs, "class/drm/renderD*", arena); *at; at++) {
        char *device = arena_printf(arena, "%s/device", *at);
        if (!*find_paths(device, "gpu_busy_percent", arena))
            continue;
        const char *model = read_line(device, "product_name", arena);
        const char *card = *find_paths(device, "drm/card*", arena);
        const struct gpu gpu = {.device = path_name(*at),
                                .other_device = card ? path_name(card) : NULL,
                                .model = *model ? model : "AMD GPU",
                                .read = read_gpu,
                                .handle = device};
        struct meter meter = {.label = gpu.device, .scope = SCOPE_GPU, .kind = METER_GAUGE};
        offer_gpu(probe, &gpu, find_gauge(probe, device, &meter) ? &meter : NULL);
    }
}

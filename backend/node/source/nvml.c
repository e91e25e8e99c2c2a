/* NVIDIA GPUs, through the driver's NVML. It is loaded here, so building needs none of NVIDIA's. */
#include "backend/node/source/source.h"

#include <dlfcn.h>

#define LIBRARY "libnvidia-ml.so.1"

enum {
    NVML_SUCCESS = 0,
    NVML_NAME_BYTES = 96
};

struct nvml_utilization {
    unsigned gpu;
    unsigned memory;
};

struct nvml_memory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

/* Like NVML's own state, this is the process's. */
static struct {
    int (*init)(void);
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*minor)(void *device, unsigned *minor);
    int (*name)(void *device, char *name, unsigned size);
    int (*utilization)(void *device, struct nvml_utilization *utilization);
    int (*memory)(void *device, struct nvml_memory *memory);
    int (*power)(void *device, unsigned *mw);
    int (*energy)(void *device, unsigned long long *mj);
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending);
} nvml;

static const struct {
    const char *name;
    void **function;
    bool optional;
} symbols[] = {
    {"nvmlInit_v2", (void **)&nvml.init, false},
    {"nvmlShutdown", (void **)&nvml.shutdown, false},
    {"nvmlDeviceGetCount_v2", (void **)&nvml.count, false},
    {"nvmlDeviceGetHandleByIndex_v2", (void **)&nvml.handle, false},
    {"nvmlDeviceGetMinorNumber", (void **)&nvml.minor, false},
    {"nvmlDeviceGetName", (void **)&nvml.name, false},
    {"nvmlDeviceGetUtilizationRates", (void **)&nvml.utilization, false},
    {"nvmlDeviceGetMemoryInfo", (void **)&nvml.memory, false},
    {"nvmlDeviceGetPowerUsage", (void **)&nvml.power, false},
    {"nvmlDeviceGetTotalEnergyConsumption", (void **)&nvml.energy, true},
    {"nvmlDeviceGetMigMode", (void **)&nvml.mig_mode, true},
};

static uint64_t read_energy(const struct meter *meter)
{
    unsigned long long mj;
    return nvml.energy && nvml.energy(meter->handle, &mj) == NVML_SUCCESS ? mj * 1000 : UNKNOWN;
}

static uint64_t read_power(const struct meter *meter)
{
    unsigned mw;
    return nvml.power(meter->handle, &mw) == NVML_SUCCESS ? mw * UINT64_C(1000) : UNKNOWN;
}

static struct gpu_reading read_gpu(const struct gpu *gpu)
{
    struct gpu_reading reading = {UNKNOWN, UNKNOWN, UNKNOWN};
    struct nvml_utilization utilization;
    struct nvml_memory memory;
    if (nvml.utilization(gpu->handle, &utilization) == NVML_SUCCESS)
        reading.busy_percent = utilization.gpu;
    if (nvml.memory(gpu->handle, &memory) == NVML_SUCCESS) {
        reading.mem_bytes = memory.used;
        reading.mem_total_bytes = memory.total;
    }
    return reading;
}

static void probe_device(struct probe *probe, unsigned index)
{
    void *device;
    unsigned minor;
    if (nvml.handle(index, &device) != NVML_SUCCESS || nvml.minor(device, &minor) != NVML_SUCCESS) {
        pass_over(probe, arena_printf(probe->arena, "GPU %u", index), "it is lost, or forbidden");
        offer_gpu(probe, &(struct gpu){.device = NULL}, NULL);
        return;
    }

    char model[NVML_NAME_BYTES] = "";
    unsigned mig = 0;
    unsigned pending_mig;
    nvml.name(device, model, sizeof(model) - 1);
    const struct gpu gpu = {
        .device = arena_printf(probe->arena, "nvidia%u", minor),
        .model = arena_strdup(probe->arena, model),
        .sliced = nvml.mig_mode && nvml.mig_mode(device, &mig, &pending_mig) == NVML_SUCCESS && mig,
        .read = read_gpu,
        .handle = device,
    };

    /* GPUs before Volta have no counter. */
    struct meter meter = {.label = gpu.device, .scope = SCOPE_GPU, .handle = device};
    meter.kind = known(read_energy(&meter)) ? METER_COUNTER : METER_GAUGE;
    meter.read = meter.kind == METER_COUNTER ? read_energy : read_power;
    offer_gpu(probe, &gpu, known(meter_read(&meter)) ? &meter : NULL);
}

static void shut_down(G_GNUC_UNUSED void *data)
{
    nvml.shutdown();
}

void probe_nvml(struct probe *probe)
{
    /* Never closed: the library may have started threads. */
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        *symbols[i].function = dlsym(library, symbols[i].name);
        if (!*symbols[i].function && !symbols[i].optional) {
            pass_over(probe, LIBRARY, arena_printf(probe->arena, "it lacks %s", symbols[i].name));
            return;
        }
    }
    const int status = nvml.init();
    if (status != NVML_SUCCESS) {
        pass_over(probe, LIBRARY, arena_printf(probe->arena, "it fails with error %d", status));
        return;
    }
    release_later(probe, shut_down, NULL);

    unsigned count = 0;
    nvml.count(&count);
    for (unsigned index = 0; index < count; index++)
        probe_device(probe, index);
}

/*
 * A stand-in for NVIDIA's library. $STANDIN_GPUS lists the GPUs in NVML's order, each as
 * MINOR:PERCENT:WATTS:KIND. KIND is c with an energy counter, p with only power, l for a lost GPU
 * and m under MIG.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#pragma GCC visibility push(default)

enum {
    SUCCESS = 0,
    NOT_SUPPORTED = 3,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15
};

struct gpu {
    unsigned minor, percent, watts;
    char kind;
};

static struct gpu gpus[16];
static unsigned n_gpus;

int nvmlInit_v2(void)
{
    const char *list = getenv("STANDIN_GPUS");
    if (!list)
        return DRIVER_NOT_LOADED;
    for (n_gpus = 0; *list && n_gpus < sizeof(gpus) / sizeof(*gpus); n_gpus++) {
        char *at;
        gpus[n_gpus].minor = strtoul(list, &at, 10);
        gpus[n_gpus].percent = strtoul(at + 1, &at, 10);
        gpus[n_gpus].watts = strtoul(at + 1, &at, 10);
        gpus[n_gpus].kind = at[1];
        list = at + 2;
    }
    return SUCCESS;
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = n_gpus;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu)
{
    *gpu = &gpus[index];
    return gpus[index].kind == 'l' ? GPU_IS_LOST : SUCCESS;
}

int nvmlDeviceGetMinorNumber(const struct gpu *gpu, unsigned *minor)
{
    *minor = gpu->minor;
    return SUCCESS;
}

int nvmlDeviceGetName(const struct gpu *gpu, char *name, unsigned size)
{
    snprintf(name, size, "Stand-in %s", gpu->kind == 'p' ? "P100" : "A100");
    return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(const struct gpu *gpu, unsigned rates[2])
{
    rates[0] = gpu->percent;
    rates[1] = 7;
    return gpu->kind == 'm' ? NOT_SUPPORTED : SUCCESS;
}

/* Total, free and used: 40 GiB, and 100 MiB for each percent. */
int nvmlDeviceGetMemoryInfo(const struct gpu *gpu, unsigned long long bytes[3])
{
    bytes[0] = 40ULL << 30;
    bytes[2] = gpu->percent * (100ULL << 20);
    bytes[1] = bytes[0] - bytes[2];
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(const struct gpu *gpu, unsigned *mw)
{
    *mw = gpu->watts * 1000;
    return SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(const struct gpu *gpu, unsigned long long *mj)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *mj = gpu->watts * (now.tv_sec * 1000ULL + now.tv_nsec / 1000000);
    return gpu->kind == 'p' ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetMigMode(const struct gpu *gpu, unsigned *current, unsigned *pending)
{
    *current = *pending = gpu->kind == 'm';
    return SUCCESS;
}

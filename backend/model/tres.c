#include "backend/model/tres.h"

#include <string.h>

static const struct field tres_count_fields[] = {
    CODEC_TEXT(1, struct tres_count, name),
    CODEC_UINT(2, struct tres_count, count),
};
const struct schema tres_count_schema = CODEC_SCHEMA(struct tres_count, tres_count_fields);

static const struct field tres_fields[] = {
    CODEC_UINT(1, struct tres, cpus),
    CODEC_UINT(2, struct tres, mem_mib),
    CODEC_UINT(3, struct tres, nodes),
    CODEC_NEAR(4, struct tres, billing, cpus),
    CODEC_LIST(5, struct tres, others, tres_count_schema),
};
const struct schema tres_schema = CODEC_SCHEMA(struct tres, tres_fields);

uint64_t tres_get(const struct tres *tres, const char *name)
{
    const struct tres_count fixed[] = {
        {"cpu", tres->cpus},
        {"mem", tres->mem_mib},
        {"node", tres->nodes},
        {"billing", tres->billing},
    };
    for (uint32_t i = 0; i < tres->n_others; i++)
        if (strcmp(tres->others[i].name, name) == 0)
            return tres->others[i].count;
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        if (strcmp(fixed[i].name, name) == 0)
            return fixed[i].count;
    return 0;
}

uint64_t tres_gpus(const struct tres *tres)
{
    uint64_t typed = 0;
    for (uint32_t i = 0; i < tres->n_others; i++) {
        if (strcmp(tres->others[i].name, "gres/gpu") == 0)
            return tres->others[i].count;
        if (tres_gpu_type(tres->others[i].name))
            typed += tres->others[i].count;
    }
    return typed;
}

const char *tres_gpu_type(const char *name)
{
    static const char prefix[] = "gres/gpu:";
    return g_str_has_prefix(name, prefix) ? name + strlen(prefix) : NULL;
}

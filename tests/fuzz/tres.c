/* Slurm's TRES, GRES and array texts give sorted, consistent records, whatever they hold. */
#include "backend/slurm/parse.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static const char *name_of(uint32_t id)
{
    static const char *const names[] = {NULL,      "cpu",     "mem",      "energy", "node",
                                        "billing", "fs/disk", "gres/gpu", "bb/x"};
    return id < G_N_ELEMENTS(names) ? names[id] : NULL;
}

static void check_others(const struct tres *tres)
{
    for (uint32_t i = 0; i < tres->n_others; i++) {
        g_assert_true(tres->others[i].count > 0 && known(tres->others[i].count));
        g_assert_cmpstr(tres->others[i].name, !=, "energy");
        g_assert_true(i == 0 || strcmp(tres->others[i - 1].name, tres->others[i].name) < 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    g_autofree char *text = g_strndup(size_bytes > 0 ? (const char *)bytes : "", size_bytes);
    g_auto(Arena) arena = {0};
    const struct tres by_id = parse_tres_by_id(text, name_of, &arena);
    const struct tres by_name = parse_tres_by_name(text, &arena);
    check_others(&by_id);
    check_others(&by_name);
    const uint64_t cpus = parse_tres_count(text, 1);
    g_assert_true(!known(cpus) || cpus == 0 || cpus == by_id.cpus);

    struct live_node node = {0};
    parse_gpus(text, text, &arena, &node);
    for (uint32_t i = 0; i < node.n_gpus; i++)
        g_assert_cmpuint(node.gpus[i].total, ==, node.gpus[i].allocated);

    uint32_t n_tasks = 0;
    const char *tasks = parse_task_mask(text, 0, &arena, &n_tasks);
    g_assert_true(!g_str_has_prefix(text, "0x") || (n_tasks == 0) == (*tasks == '\0'));
    return 0;
}

/* A configuration is refused in one line, or holds what its users rely on. */
#include "backend/config/config.h"
#include "tests/fuzz/memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_auto(MemoryFile) file = memory_file(data, size_bytes);
    g_autoptr(Config) config = NULL;
    g_autoptr(GError) error = NULL;
    if (config_load(file.path, NULL, &config, &error) < 0) {
        assert_one_line(error);
        return 0;
    }

    g_assert_true(config->cache_dir[0] == '/' && config->poll_s > 0 && config->pue >= 1);
    for (uint32_t i = 1; i < config->n_prices; i++)
        g_assert_cmpint(config->prices[i - 1].from, <, config->prices[i].from);
    const int64_t time = 1751284800;
    for (uint32_t i = 0; config->zone && i < config->n_allocations; i++)
        g_assert_true(
            period_contains(allocation_year(&config->allocations[i], config->zone, time), time));
    config_power(config, "g01");
    return 0;
}

/* An inventory is refused in one line, or gives assets that can be shown. */
#include "backend/config/inventory.h"
#include "tests/fuzz/memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_auto(MemoryFile) file = memory_file(data, size_bytes);
    const struct config config = {.inventory_file = file.path, .node_life_months = 60};
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(Inventory) inventory = NULL;
    g_autoptr(GError) error = NULL;
    if (inventory_load(&config, zone, &inventory, &error) < 0) {
        assert_one_line(error);
        return 0;
    }

    const struct asset *asset = inventory_find(inventory, "g01");
    if (asset) {
        g_assert_true(g_utf8_validate(asset->serial, -1, NULL));
        g_assert_true(known(asset_months_left(asset, zone, 1751284800)) == (asset->retires != 0));
    }
    return 0;
}

/* What the site knows of its nodes and Slurm does not, from a CSV file. */
#pragma once

#include "backend/config/config.h"
#include "backend/config/sheet.h"

struct asset {
    const char *serial; /* "" if not given */
    int64_t purchased;  /* both 0 if not known */
    int64_t retires;
    uint32_t line;
};

typedef struct inventory Inventory;

/* With no file configured, gives an empty one. */
int inventory_load(const struct config *config, GTimeZone *zone, struct inventory **ret_inventory,
                   GError **error);
int inventory_read(const struct sheet *sheet, const struct config *config, GTimeZone *zone,
                   struct inventory **ret_inventory, GError **error);
void inventory_free(struct inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inventory, inventory_free)

uint32_t inventory_size(const struct inventory *inventory);

/* Ignores letter case and a domain. NULL if the node is not listed. */
const struct asset *inventory_find(const struct inventory *inventory, const char *node);

/* Whole calendar months until it retires, and 0 afterwards. A figure. */
uint64_t asset_months_left(const struct asset *asset, GTimeZone *zone, int64_t now);

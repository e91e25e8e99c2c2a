#include "cache/totals/subtotals.h"

#include "cache/totals/subtotal.h"

struct subtotals {
    GMutex lock;
    GTree *by_source;
    size_t left_bytes;
};

static int by_owner_and_slot(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    const struct subtotal_source *a = left;
    const struct subtotal_source *b = right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    return (a->slot > b->slot) - (a->slot < b->slot);
}

static void release(void *subtotal)
{
    subtotal_unref(subtotal);
}

struct subtotals *subtotals_new(size_t room_bytes)
{
    struct subtotals *subtotals = g_new0(struct subtotals, 1);
    g_mutex_init(&subtotals->lock);
    subtotals->by_source = g_tree_new_full(by_owner_and_slot, NULL, NULL, release);
    subtotals->left_bytes = room_bytes;
    return subtotals;
}

void subtotals_free(struct subtotals *subtotals)
{
    g_tree_unref(subtotals->by_source);
    g_mutex_clear(&subtotals->lock);
    g_free(subtotals);
}

void subtotals_put(struct subtotals *subtotals, const struct subtotal *subtotal)
{
    const struct subtotal_source *source = subtotal_source(subtotal);
    g_mutex_lock(&subtotals->lock);
    const struct subtotal *older = g_tree_lookup(subtotals->by_source, source);
    if (older) {
        subtotals->left_bytes += subtotal_bytes(older);
        g_tree_remove(subtotals->by_source, source);
    }
    if (subtotal_bytes(subtotal) <= subtotals->left_bytes) {
        subtotals->left_bytes -= subtotal_bytes(subtotal);
        g_tree_insert(subtotals->by_source, (void *)source, subtotal_ref(subtotal));
    }
    g_mutex_unlock(&subtotals->lock);
}

struct subtotal *subtotals_next(struct subtotals *subtotals, uint32_t owner, uint32_t slot)
{
    const struct subtotal_source first = {.owner = owner, .slot = slot};
    g_mutex_lock(&subtotals->lock);
    GTreeNode *node = g_tree_lower_bound(subtotals->by_source, &first);
    struct subtotal *found = node ? g_tree_node_value(node) : NULL;
    found = found && subtotal_source(found)->owner == owner ? subtotal_ref(found) : NULL;
    g_mutex_unlock(&subtotals->lock);
    return found;
}

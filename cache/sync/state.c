#include "cache/sync/sync.h"

static struct key key_named(const char *name)
{
    struct key key = {0};
    key_add_text(&key, name);
    return key;
}

int write_result(int r, GError **error)
{
    return r < 0 ? failure(error, -r, "cannot write to the cache: %s", g_strerror(-r)) : 0;
}

int state_get(struct cache *cache, const char *name, const struct schema *schema,
              struct arena *arena, void *record)
{
    const struct key key = key_named(name);
    g_autoptr(Txn) txn = NULL;
    const int r =
        store_read(cache->store, &txn) ?: table_get(txn, TABLE_STATE, &key, schema, arena, record);
    if (r < 0)
        codec_init(schema, record);
    return r;
}

int state_put(struct cache *cache, const char *name, const struct schema *schema,
              const void *record, GError **error)
{
    const struct key key = key_named(name);
    g_autoptr(Txn) txn = NULL;
    const int r =
        store_write(cache->store, &txn) ?: table_put(txn, TABLE_STATE, &key, schema, record);
    return write_result(r ?: txn_commit(g_steal_pointer(&txn)), error);
}

void state_load_logbook(struct cache *cache)
{
    g_auto(Arena) arena = {0};
    struct logbook_record record;
    state_get(cache, "logbook", &logbook_schema, &arena, &record);
    logbook_from_record(&cache->logbook, &record);
}

int state_save_logbook(struct cache *cache, GError **error)
{
    g_autoptr(Txn) txn = NULL;
    int r = store_write(cache->store, &txn);
    if (r < 0)
        return write_result(r, error);

    /* Copied within the transaction, so that an older copy never replaces a newer one. */
    g_auto(Arena) arena = {0};
    struct logbook_record record;
    g_mutex_lock(&cache->lock);
    logbook_to_record(&cache->logbook, &arena, &record);
    g_mutex_unlock(&cache->lock);
    const struct key key = key_named("logbook");
    r = table_put(txn, TABLE_STATE, &key, &logbook_schema, &record);
    return write_result(r ?: txn_commit(g_steal_pointer(&txn)), error);
}

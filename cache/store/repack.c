#include "cache/store/repack.h"

#include <unistd.h>

enum {
    STRETCH_JOBS = 1024,
    FULL_ENOUGH_PERCENT = 80
};

/* In stretches. The later passes are for sites whose queue is longer than the first lag. */
static const uint32_t lags[] = {8, 64, 512};

struct record {
    MDB_val key;
    MDB_val value;
};

struct stretch {
    struct arena arena;
    GArray *records;
    size_t page_bytes;
    uintptr_t last_page;
    size_t n_pages;
    size_t size_bytes;
};

static MDB_val copy_bytes(struct arena *arena, MDB_val bytes)
{
    return bytes_at(arena_copy(arena, bytes.mv_data, bytes.mv_size), bytes.mv_size);
}

/* Leaves out the records that have pages of their own. */
static int take_record(void *data, MDB_val key, MDB_val value)
{
    struct stretch *stretch = data;
    const uintptr_t page = (uintptr_t)key.mv_data / stretch->page_bytes;
    stretch->n_pages += page != stretch->last_page;
    stretch->last_page = page;
    if (value.mv_size < stretch->page_bytes / 2) {
        const struct record record = {copy_bytes(&stretch->arena, key),
                                      copy_bytes(&stretch->arena, value)};
        g_array_append_val(stretch->records, record);
        stretch->size_bytes += value.mv_size;
    }
    return 0;
}

static int rewrite(struct txn *txn, const GArray *records)
{
    int r = 0;
    for (uint32_t i = 0; i < records->len && r == 0; i++)
        r = db_remove(txn, DB_JOBS, g_array_index(records, struct record, i).key);
    for (uint32_t i = 0; i < records->len && r == 0; i++) {
        const struct record *record = &g_array_index(records, struct record, i);
        r = db_put(txn, DB_JOBS, record->key, record->value);
    }
    return r;
}

static int repack_stretch(struct txn *txn, uint32_t index)
{
    uint8_t first[sizeof(uint32_t)];
    uint8_t last[sizeof(uint32_t)];
    put_u32(first, index * STRETCH_JOBS);
    put_u32(last, (index + 1) * STRETCH_JOBS - 1);
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct record));
    struct stretch stretch = {.records = records, .page_bytes = (size_t)sysconf(_SC_PAGESIZE)};
    int r = db_each(txn, DB_JOBS, bytes_at(first, sizeof(first)), bytes_at(last, sizeof(last)),
                    take_record, &stretch);
    if (r == 0 &&
        stretch.size_bytes * 100 < stretch.n_pages * stretch.page_bytes * FULL_ENOUGH_PERCENT)
        r = rewrite(txn, records);
    arena_clear(&stretch.arena);
    return r;
}

int repack_behind(struct txn *txn, uint32_t number)
{
    int r = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(lags) && r == 0; i++)
        if (number % STRETCH_JOBS == 0 && number / STRETCH_JOBS >= lags[i])
            r = repack_stretch(txn, number / STRETCH_JOBS - lags[i]);
    return r;
}

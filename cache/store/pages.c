#include "cache/store/pages.h"

#include "backend/model/error.h"

#include <errno.h>

struct census {
    MDB_txn *txn;
    size_t page_bytes;
    size_t n_pages;
    const char *map;
    uint8_t *seen; /* for each page */
    size_t n_seen;
    size_t n_branches;
};

static const struct page *page_around(const struct census *census, const void *bytes)
{
    const size_t offset = (size_t)((const char *)bytes - census->map) % census->page_bytes;
    return (const struct page *)((const char *)bytes - offset);
}

static bool claim(struct census *census, size_t first, size_t count)
{
    if (first < META_PAGES || first >= census->n_pages || count > census->n_pages - first)
        return false;
    for (size_t i = first; i < first + count; i++)
        if (census->seen[i]++)
            return false;
    census->n_seen += count;
    return true;
}

/* Readers never look at most of a page's header, but the next write relies on it. */
static bool header_is_sound(const struct census *census, const struct page *page, uint16_t flags)
{
    if (page->number != (size_t)((const char *)page - census->map) / census->page_bytes ||
        page->flags != flags)
        return false;
    if (flags == PAGE_OVERFLOW)
        return true;
    if (page->lower < sizeof(*page) || page->lower > page->upper || page->lower % 2 != 0)
        return false;
    size_t lowest = census->page_bytes;
    for (size_t i = 0; i < (page->lower - sizeof(*page)) / sizeof(uint16_t); i++)
        lowest = MIN(lowest, page->node_offsets[i]);
    return page->upper == lowest;
}

static bool claim_value(struct census *census, const struct page *leaf, MDB_val value)
{
    const struct page *page = page_around(census, value.mv_data);
    if (page == leaf)
        return true;
    return header_is_sound(census, page, PAGE_OVERFLOW) &&
           sizeof(*page) + value.mv_size <= page->n_overflow_pages * census->page_bytes &&
           claim(census, page->number, page->n_overflow_pages);
}

/* A record of the free list is a count, and that many page numbers in descending order. */
static bool claim_free_pages(struct census *census, MDB_val key, MDB_val value)
{
    size_t freed_by = 0;
    size_t count = 0;
    if (key.mv_size != sizeof(freed_by) || value.mv_size < sizeof(count))
        return false;
    memcpy(&freed_by, key.mv_data, sizeof(freed_by));
    memcpy(&count, value.mv_data, sizeof(count));
    if (freed_by > mdb_txn_id(census->txn) || count >= value.mv_size / sizeof(count))
        return false;
    for (size_t i = 1; i <= count; i++) {
        size_t number = 0;
        memcpy(&number, (const char *)value.mv_data + i * sizeof(number), sizeof(number));
        if (!claim(census, number, 1))
            return false;
    }
    return true;
}

/* If a search finds the first and the last key of a leaf, it finds those between. */
static bool search_finds(const struct census *census, MDB_dbi tree, MDB_val key, MDB_val value)
{
    g_autoptr(Cursor) cursor = NULL;
    MDB_val found;
    return mdb_cursor_open(census->txn, tree, &cursor) == 0 &&
           mdb_cursor_get(cursor, &key, &found, MDB_SET) == 0 && found.mv_data == value.mv_data;
}

/* What is wrong with the tree, or NULL. `db` is DB_COUNT for LMDB's own. */
static const char *tree_fault(struct census *census, MDB_dbi tree, enum db db)
{
    g_autoptr(Cursor) cursor = NULL;
    MDB_stat stated;
    unsigned flags = 0;
    if (mdb_stat(census->txn, tree, &stated) || mdb_cursor_open(census->txn, tree, &cursor) ||
        (tree != FREE_TREE && (mdb_dbi_flags(census->txn, tree, &flags) || flags != 0)))
        return "its root is wrong";

    const struct page *leaf = NULL;
    size_t n_entries = 0;
    MDB_val key;
    MDB_val value;
    MDB_val last_key = {0};
    MDB_val last_value = {0};
    int code = 0;
    for (; (code = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) == 0; n_entries++) {
        if (leaf && mdb_cmp(census->txn, tree, &last_key, &key) >= 0)
            return "its keys are out of order";
        if (page_around(census, key.mv_data) != leaf) {
            if ((leaf && !search_finds(census, tree, last_key, last_value)) ||
                !search_finds(census, tree, key, value))
                return "a record cannot be found";
            leaf = page_around(census, key.mv_data);
            if (!header_is_sound(census, leaf, PAGE_LEAF) || !claim(census, leaf->number, 1))
                return "a page's header is wrong";
        }
        last_key = key;
        last_value = value;
        if (!claim_value(census, leaf, value))
            return "a page's header is wrong";
        if (tree == FREE_TREE && !claim_free_pages(census, key, value))
            return "a page has two uses";
        if (db != DB_COUNT && !db_unseal(db, key, &value))
            return "a record fails its checksum";
    }
    if (leaf && !search_finds(census, tree, last_key, last_value))
        return "a record cannot be found";
    census->n_branches += stated.ms_branch_pages;
    return code != MDB_NOTFOUND || n_entries != stated.ms_entries ? "records are missing" : NULL;
}

/* No cursor shows a branch page: they are those that are left. */
static bool rest_are_branches(const struct census *census)
{
    if (META_PAGES + census->n_seen + census->n_branches != census->n_pages)
        return false;
    for (size_t i = META_PAGES; i < census->n_pages; i++) {
        const struct page *page = (const struct page *)(census->map + i * census->page_bytes);
        if (!census->seen[i] && !header_is_sound(census, page, PAGE_BRANCH))
            return false;
    }
    return true;
}

/* The map begins as many pages before any leaf as that leaf's number says. */
static bool find_map(struct census *census)
{
    g_autoptr(Cursor) cursor = NULL;
    MDB_stat main;
    MDB_val key;
    MDB_val value;
    if (mdb_stat(census->txn, MAIN_TREE, &main) ||
        mdb_cursor_open(census->txn, MAIN_TREE, &cursor) ||
        mdb_cursor_get(cursor, &key, &value, MDB_FIRST))
        return false;
    census->page_bytes = main.ms_psize;
    const char *leaf = (const char *)key.mv_data - (uintptr_t)key.mv_data % census->page_bytes;
    census->map = leaf - ((const struct page *)leaf)->number * census->page_bytes;
    return true;
}

int pages_verify(struct txn *txn, size_t n_pages, GError **error)
{
    g_autofree uint8_t *seen = g_try_malloc0(n_pages);
    struct census census = {.txn = txn->mdb, .n_pages = n_pages, .seen = seen};
    const char *fault =
        seen && find_map(&census) ? tree_fault(&census, MAIN_TREE, DB_COUNT) : "its root is wrong";
    if (fault)
        return failure(error, EBADMSG, "in the list of tables, %s", fault);
    for (enum db db = 0; db < DB_COUNT; db++) {
        fault = tree_fault(&census, txn->store->dbs[db], db);
        if (fault)
            return failure(error, EBADMSG, "in \"%s\", %s", db_name(db), fault);
    }
    fault = tree_fault(&census, FREE_TREE, DB_COUNT);
    if (fault)
        return failure(error, EBADMSG, "in the list of free pages, %s", fault);
    return rest_are_branches(&census) ? 0 : failure(error, EBADMSG, "its pages do not add up");
}

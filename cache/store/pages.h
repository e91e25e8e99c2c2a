/* LMDB's file, read without LMDB, which believes whatever it finds there. */
#pragma once

#include "cache/store/db.h"

#if MDB_VERSION_MAJOR != 0 || MDB_VERSION_MINOR != 9
#error "These are the pages of LMDB 0.9. With another layout, every cache would look damaged."
#endif

enum {
    PAGE_BRANCH = 0x01,
    PAGE_LEAF = 0x02,
    PAGE_OVERFLOW = 0x04,
    NODE_OVERFLOWS = 0x01,
    NODE_IS_TREE = 0x02,
};

struct page {
    size_t number;
    uint16_t unused;
    uint16_t flags;
    union {
        uint32_t n_overflow_pages;
        struct {
            uint16_t lower; /* the free space lies between these */
            uint16_t upper;
        };
    };
    uint16_t node_offsets[];
};

/*
 * The key follows, and in a leaf then the value, or the number of the page that it overflows to.
 * In a branch, `value_bytes` and `flags` are the low and high parts of a page's number.
 */
struct node {
    uint32_t value_bytes;
    uint16_t flags;
    uint16_t key_bytes;
};

/*
 * 0 if every record that `txn` sees is whole and in its place, and every page has exactly one use;
 * else -EBADMSG. -ESTALE if the file no longer has that commit's root.
 */
int pages_verify(struct txn *txn, GError **error);

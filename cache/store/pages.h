/* LMDB's pages, for finding damage and for getting past it. */
#pragma once

#include "cache/store/db.h"

/* What LMDB's API does not tell: its two fixed trees, and how its pages begin. */
enum {
    FREE_TREE = 0,
    MAIN_TREE = 1,
    META_PAGES = 2,
    PAGE_BRANCH = 0x01,
    PAGE_LEAF = 0x02,
    PAGE_OVERFLOW = 0x04,
    NODE_OVERFLOWS = 0x01,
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

/* In a leaf. The key follows, then the value or the number of the page that holds it. */
struct node {
    uint32_t value_bytes;
    uint16_t flags;
    uint16_t key_bytes;
};

/*
 * 0 if every record is whole and can be found, and each of the `n_pages` has exactly one use. On a
 * damaged file it may crash: see verify.h.
 */
int pages_verify(struct txn *txn, size_t n_pages, GError **error);

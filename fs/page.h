/*
 * One reply's worth of a listing. An entry's offset is a key that it keeps whatever else comes or
 * goes, so a directory that changes while it is listed shows nothing twice.
 */
#pragma once

#include "fs/request.h"

/* "." and ".." come before these. */
enum {
    PAGE_FIRST_KEY = 3
};

struct page {
    struct request *request;
    char *bytes;
    size_t used_bytes;
};

/* Begins with "." and "..", where the request's offset lies before them. */
struct page page_begin(struct request *request);

bool page_has_room(const struct page *page, const char *name);

/* Both return false if there is no room. This one makes the kernel hold the node. */
bool page_add(struct page *page, const char *name, uint64_t key,
              const struct fuse_entry_param *found);
/* This one leaves it to a lookup. */
bool page_add_name(struct page *page, const char *name, uint64_t key, const struct entry *entry,
                   uint64_t inode_number);

int page_reply(const struct page *page);

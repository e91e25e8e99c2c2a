/*
 * Puts a job's small files into the kernel's page cache just before a reader who walks the jobs
 * opens them, which saves a READ request for each. A file can be pushed only once the kernel has
 * its inode, so it is noted at one request and pushed at the same reader's next.
 */
#pragma once

#include "fs/kernel/request.h"

/* It does nothing if a kernel with that minor version of the FUSE protocol is not safe for it. */
struct page_pusher *page_pusher_new(uint32_t protocol_minor);
/* Waits for a push that is under way. Requests must still be answered meanwhile. */
void page_pusher_stop(struct page_pusher *pusher);
void page_pusher_free(struct page_pusher *pusher);

/* The request's reply gives the kernel this file of a finished job. */
void push_note_file(const struct request *request, uint64_t id, GBytes *bytes);
/* The request reads a job's file. */
void push_note_read(const struct request *request);
/* The request looks up that file in a job. */
void push_note_lookup(const struct request *request, const struct entry *entry);

/* Call it after the reply to that lookup. Nobody reads a glob's files until it is expanded. */
void push_after_lookup(const struct request *request);
/* Call it before the reply that ends a job's listing. A later push would race the reader. */
void push_after_listing(const struct request *request);

/*
 * A node id says what it names, so the daemon keeps nothing per job, however many the kernel holds:
 *
 *     place (15 bits) | job number (27) | version (16) | row of the tree (6)     in a job
 *     place (15 bits) | version (43)                   | row of the tree (6)     elsewhere
 *
 * A file's version is a hash of its bytes. So an inode's contents never change, a reader never sees
 * two versions spliced, and a file that reads the same as before stays in the kernel's cache.
 */
#pragma once

#include "fs/tree.h"

enum {
    PLACE_BITS = 15
};

struct node {
    uint32_t place; /* its slot; 0 outside any */
    const struct entry *entry;
    uint32_t job; /* 0 outside a job */
    uint64_t version;
};

/* Keeps as many bits of `version` as there is room for. */
uint64_t node_id(struct node node);

/* `entry` is NULL if the id names no row. */
struct node node_of(uint64_t id);

/*
 * A view's jobs/ is a new directory whenever the site's figures change, and a job's is a new one
 * under each of its names: the kernel allows a directory one name only.
 */
struct node node_of_jobs(uint32_t place, const struct site *site);
struct node node_of_job(struct node jobs, uint32_t number, const char *name);

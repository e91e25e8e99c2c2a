#include "fs/node.h"

#include <string.h>
#include <xxhash.h>

enum {
    PLACE_SHIFT = 64 - PLACE_BITS,
    JOB_SHIFT = PLACE_SHIFT - JOB_NUMBER_BITS,
};

static uint64_t low_bits(uint64_t value, uint32_t count)
{
    return value & ((UINT64_C(1) << count) - 1);
}

static uint32_t version_bits(const struct entry *entry)
{
    return (entry_is_of_job(entry) ? JOB_SHIFT : PLACE_SHIFT) - TREE_INDEX_BITS;
}

/*
 * The kernel's hash of inodes ignores an id's top bits, so without this all views would share one
 * chain. It is its own inverse.
 */
static uint64_t mix_in_place(uint64_t id)
{
    return id ^ (id >> PLACE_SHIFT << TREE_INDEX_BITS);
}

uint64_t node_id(struct node node)
{
    return mix_in_place((uint64_t)node.place << PLACE_SHIFT | (uint64_t)node.job << JOB_SHIFT |
                        low_bits(node.version, version_bits(node.entry)) << TREE_INDEX_BITS |
                        tree_index(node.entry));
}

struct node node_of(uint64_t id)
{
    id = mix_in_place(id);
    struct node node = {
        .place = (uint32_t)(id >> PLACE_SHIFT),
        .entry = tree_entry((uint32_t)low_bits(id, TREE_INDEX_BITS)),
    };
    if (!node.entry)
        return node;
    node.version = low_bits(id >> TREE_INDEX_BITS, version_bits(node.entry));
    if (entry_is_of_job(node.entry))
        node.job = (uint32_t)low_bits(id >> JOB_SHIFT, JOB_NUMBER_BITS);
    return node;
}

struct node node_of_jobs(uint32_t place, const struct site *site)
{
    return (struct node){place, tree_folder(FOLDER_JOBS), 0, site->figures_version};
}

struct node node_of_job(struct node jobs, uint32_t number, const char *name)
{
    /* Added, not mixed in, so that two versions of jobs/ never share a child. */
    const uint64_t version = XXH3_64bits(name, strlen(name)) + jobs.version;
    return (struct node){jobs.place, tree_folder(FOLDER_JOB), number, version};
}

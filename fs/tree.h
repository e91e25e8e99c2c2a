/* The tree, as one table. Lookups, listings and reads all walk it. */
#pragma once

#include "fs/access.h"
#include "fs/lanes.h"
#include "fs/render/render.h"

enum folder {
    NO_FOLDER,
    FOLDER_ROOT,
    FOLDER_USERS,
    FOLDER_ACCOUNTS,
    FOLDER_CLUSTER,
    FOLDER_PARTITIONS,
    FOLDER_VIEW,
    FOLDER_MEMBERSHIPS,
    FOLDER_EXPORT,
    FOLDER_JOBS,
    FOLDER_JOB,
};

enum presence {
    ALWAYS,
    IN_USER_GATE,    /* users/<u>, with no selector */
    IN_ACCOUNT_GATE, /* accounts/<a>, with no selector */
    LISTED_IN_GATES, /* found in every view, but listed only where no selector is in use */
    WHILE_RUNNING,
};

struct entry {
    enum folder in;
    const char *name; /* NULL stands for the names that no other row has */
    enum folder is;   /* a directory; otherwise */
    renderer *show;   /* a file's contents, or a link's target */
    bool is_link;
    enum lane lane;
    enum audience audience;
    enum presence presence;
};

enum {
    TREE_INDEX_BITS = 6
};

/* NULL past the last row. Index 1 is the root, as in FUSE. */
const struct entry *tree_entry(uint32_t index);
uint32_t tree_index(const struct entry *entry);

/* The row for a name, or NULL. */
const struct entry *tree_find(enum folder in, const char *name);

/* The first row that is that directory. */
const struct entry *tree_folder(enum folder folder);

/* The named row after `previous`, which is NULL at first; NULL after the last. */
const struct entry *tree_next(enum folder in, const struct entry *previous);

/* Whether it is a job's directory, or lies in one. */
static inline bool entry_is_of_job(const struct entry *entry)
{
    return entry->is == FOLDER_JOB || entry->in == FOLDER_JOB;
}

/* Whether the row alone does not say what it shows, so that it needs a place: see places.h. */
static inline bool entry_is_place(const struct entry *entry)
{
    return entry->is == FOLDER_VIEW || (!entry->name && !entry_is_of_job(entry));
}

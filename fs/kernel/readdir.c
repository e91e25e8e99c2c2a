/* The READDIRPLUS request, for every directory except jobs/. */
#include "backend/base/order.h"
#include "cache/totals/group_key.h"
#include "fs/kernel/attributes.h"
#include "fs/kernel/dirbuf.h"
#include "fs/kernel/file.h"
#include "fs/kernel/operations.h"
#include "fs/kernel/page_pusher.h"
#include "fs/kernel/read_ahead.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <xxhash.h>

static uint64_t key_of_row(const struct entry *entry)
{
    return DIRBUF_FIRST_KEY + tree_index(entry);
}

/* The named row at which the request goes on, or NULL. */
static const struct entry *first_row(const struct request *request)
{
    const enum dir_kind dir = request->node.entry->is;
    const struct entry *entry = tree_next(dir, NULL);
    while (entry && key_of_row(entry) <= request->offset)
        entry = tree_next(dir, entry);
    return entry;
}

/* Renders nothing: `ls` of a view must not total it. */
static int list_rows(struct request *request)
{
    struct dirbuf dirbuf = dirbuf_begin(request);
    for (const struct entry *row = first_row(request); row; row = tree_next(row->in, row)) {
        if (!is_present(request, row, NULL) || row->presence == UNLISTED_IN_USER_ROOT ||
            (row->presence == LISTED_IN_ROOTS && query_depth(request->slot->view) > 0))
            continue;
        const uint64_t inode = inode_number(request->slot, (struct node){.entry = row});
        if (!dirbuf_add_name(&dirbuf, row->name, key_of_row(row), row, inode))
            break;
    }
    return dirbuf_reply(&dirbuf);
}

static int end_job_listing(struct request *request)
{
    push_after_listing(request);
    struct dirbuf dirbuf = dirbuf_begin(request);
    return dirbuf_reply(&dirbuf);
}

/* Renders every file of a small job: whoever lists its directory is about to read them. */
static int list_job(struct request *request)
{
    const struct entry *row = first_row(request);
    if (!row)
        return end_job_listing(request);
    struct job job;
    const int r = request_job(request, &job);
    if (r < 0)
        return r;

    struct dirbuf dirbuf = dirbuf_begin(request);
    for (; row && dirbuf_has_room(&dirbuf, row->name); row = tree_next(DIR_JOB, row)) {
        if (!is_present(request, row, &job))
            continue;
        struct fuse_entry_param found;
        if (!request->job_is_large && !entry_asks_ctld(row, &job) &&
            file_publish_for_job(request, row, &job, &found) == 0)
            dirbuf_add(&dirbuf, row->name, key_of_row(row), &found);
        else /* its lookup will tell of any error */
            dirbuf_add_name(&dirbuf, row->name, key_of_row(row), row, key_of_row(row));
    }
    dirbuf_reply(&dirbuf);
    read_ahead(request, NULL);
    return 0;
}

struct listed_name {
    uint64_t key;
    const char *text;
};

struct name_listing {
    struct request *request;
    GArray *found; /* of struct listed_name: those after the request's offset */
};

static int add_name(void *data, const char *text)
{
    struct name_listing *names = data;
    const size_t length = strlen(text);
    if (length == 0 || length > NAME_MAX || strchr(text, '/') || strspn(text, ".") == length)
        return 0;
    struct listed_name name = {DIRBUF_FIRST_KEY + (XXH3_64bits(text, length) >> 2), NULL};
    if (name.key > names->request->offset) {
        name.text = arena_strdup(&names->request->arena, text);
        g_array_append_val(names->found, name);
    }
    return 0;
}

static int add_owners(struct name_listing *names, enum owner_kind kind)
{
    const int r = request_read(names->request);
    return r < 0 ? r : store_each_owner(names->request->txn, kind, add_name, names);
}

static int gather_names(struct name_listing *names)
{
    const struct request *request = names->request;
    const struct entities *entities = request->site->entities;
    const struct user *user = NULL;
    switch (request->node.entry->is) {
    case DIR_USERS:
        for (uint32_t i = 0; i < entities->n_users; i++)
            add_name(names, entities->users[i].name);
        return add_owners(names, OWNER_USER);
    case DIR_ACCOUNTS:
        for (uint32_t i = 0; i < entities->n_accounts; i++)
            add_name(names, entities->accounts[i]);
        return add_owners(names, OWNER_ACCOUNT);
    case DIR_BY:
        for (const char *const *key = listed_keys; *key; key++)
            add_name(names, *key);
        return 0;
    case DIR_PARTITIONS:
        for (uint32_t i = 0; i < entities->n_weights; i++)
            add_name(names, entities->weights[i].partition);
        return 0;
    default:
        user = entities_user(entities, query_root_name(request->slot->view));
        for (uint32_t i = 0; user && i < user->n_accounts; i++)
            add_name(names, user->accounts[i]);
        return 0;
    }
}

static int compare_names(const void *a, const void *b)
{
    return COMPARE(((const struct listed_name *)a)->key, ((const struct listed_name *)b)->key);
}

static int list_names(struct request *request, const struct entry *row)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct listed_name));
    struct name_listing names = {request, found};
    const int r = gather_names(&names);
    if (r < 0)
        return r;
    g_array_sort(found, compare_names);

    struct dirbuf dirbuf = dirbuf_begin(request);
    uint64_t previous_key = 0;
    for (uint32_t i = 0; i < found->len; i++) {
        const struct listed_name *name = &g_array_index(found, struct listed_name, i);
        if (name->key != previous_key &&
            !dirbuf_add_name(&dirbuf, name->text, name->key, row, name->key))
            break;
        previous_key = name->key;
    }
    return dirbuf_reply(&dirbuf);
}

int handle_readdir(struct request *request)
{
    const enum dir_kind dir = request->node.entry->is;
    switch (dir) {
    case NOT_A_DIR:
        return -ENOTDIR;
    case DIR_JOBS:
        return handle_readdir_jobs(request);
    case DIR_JOB:
        return list_job(request);
    default:
        return tree_next(dir, NULL) ? list_rows(request) : list_names(request, tree_find(dir, ""));
    }
}

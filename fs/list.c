/* Listing any directory but jobs/. */
#include "fs/attributes.h"
#include "fs/file.h"
#include "fs/operations.h"
#include "fs/page.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <xxhash.h>

static uint64_t key_of_row(const struct entry *entry)
{
    return PAGE_FIRST_KEY + tree_index(entry);
}

/* The named row at which the request goes on, or NULL. */
static const struct entry *first_row(const struct request *request)
{
    const enum folder folder = request->node.entry->is;
    const struct entry *entry = tree_next(folder, NULL);
    while (entry && key_of_row(entry) <= request->offset)
        entry = tree_next(folder, entry);
    return entry;
}

/* Renders nothing: `ls` of a view must not total it. */
static int list_rows(struct request *request)
{
    struct page page = page_begin(request);
    for (const struct entry *row = first_row(request); row; row = tree_next(row->in, row)) {
        if (!is_present(request, row, NULL) ||
            (row->presence == LISTED_IN_GATES && query_depth(request->place->view) > 0))
            continue;
        const uint64_t inode = inode_number(request->place, (struct node){.entry = row});
        if (!page_add_name(&page, row->name, key_of_row(row), row, inode))
            break;
    }
    return page_reply(&page);
}

/* Renders everything: whoever lists a job's directory is about to read it. */
static int list_job(struct request *request)
{
    const struct entry *row = first_row(request);
    struct job job;
    const int r = row ? request_job(request, &job) : 0;
    if (r < 0)
        return r;

    struct page page = page_begin(request);
    for (; row && page_has_room(&page, row->name); row = tree_next(FOLDER_JOB, row)) {
        if (!is_present(request, row, &job))
            continue;
        struct fuse_entry_param found;
        if (file_offer_of_job(request, row, &job, &found) == 0)
            page_add(&page, row->name, key_of_row(row), &found);
        else /* its lookup will tell why */
            page_add_name(&page, row->name, key_of_row(row), row, key_of_row(row));
    }
    return page_reply(&page);
}

struct name {
    uint64_t key;
    const char *text;
};

struct names {
    struct request *request;
    GArray *found; /* of struct name: those after the request's offset */
};

static int add_name(void *data, const char *text)
{
    struct names *names = data;
    const size_t length = strlen(text);
    if (length == 0 || length > NAME_MAX || strchr(text, '/') || strspn(text, ".") == length)
        return 0;
    struct name name = {PAGE_FIRST_KEY + (XXH3_64bits(text, length) >> 2), NULL};
    if (name.key > names->request->offset) {
        name.text = arena_strdup(&names->request->arena, text);
        g_array_append_val(names->found, name);
    }
    return 0;
}

static int add_owners(struct names *names, enum owner_kind kind)
{
    const int r = request_read(names->request);
    return r < 0 ? r : store_each_owner(names->request->txn, kind, add_name, names);
}

static int gather_names(struct names *names)
{
    const struct request *request = names->request;
    const struct directory *directory = request->site->directory;
    const struct user *user = NULL;
    switch (request->node.entry->is) {
    case FOLDER_USERS:
        for (uint32_t i = 0; i < directory->n_users; i++)
            add_name(names, directory->users[i].name);
        return add_owners(names, OWNER_USER);
    case FOLDER_ACCOUNTS:
        for (uint32_t i = 0; i < directory->n_accounts; i++)
            add_name(names, directory->accounts[i]);
        return add_owners(names, OWNER_ACCOUNT);
    case FOLDER_PARTITIONS:
        for (uint32_t i = 0; i < directory->n_weights; i++)
            add_name(names, directory->weights[i].partition);
        return 0;
    default:
        user = directory_user(directory, query_gate_name(request->place->view));
        for (uint32_t i = 0; user && i < user->n_accounts; i++)
            add_name(names, user->accounts[i]);
        return 0;
    }
}

static int compare_names(const void *a, const void *b)
{
    const uint64_t left = ((const struct name *)a)->key;
    const uint64_t right = ((const struct name *)b)->key;
    return (left > right) - (left < right);
}

static int list_names(struct request *request, const struct entry *row)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct name));
    struct names names = {request, found};
    const int r = gather_names(&names);
    if (r < 0)
        return r;
    g_array_sort(found, compare_names);

    struct page page = page_begin(request);
    uint64_t previous_key = 0;
    for (uint32_t i = 0; i < found->len; i++) {
        const struct name *name = &g_array_index(found, struct name, i);
        if (name->key != previous_key &&
            !page_add_name(&page, name->text, name->key, row, name->key))
            break;
        previous_key = name->key;
    }
    return page_reply(&page);
}

int handle_list(struct request *request)
{
    const enum folder folder = request->node.entry->is;
    switch (folder) {
    case NO_FOLDER:
        return -ENOTDIR;
    case FOLDER_JOBS:
        return handle_list_jobs(request);
    case FOLDER_JOB:
        return list_job(request);
    default:
        return tree_next(folder, NULL) ? list_rows(request)
                                       : list_names(request, tree_find(folder, ""));
    }
}

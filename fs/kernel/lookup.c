/* The LOOKUP request: finds the node for a name in a directory. */
#include "cache/query/scan.h"
#include "fs/kernel/attributes.h"
#include "fs/kernel/deferred.h"
#include "fs/kernel/file.h"
#include "fs/kernel/operations.h"
#include "fs/kernel/page_pusher.h"
#include "fs/kernel/read_ahead.h"
#include "fs/render/renderers.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_QUEUED_EVICTIONS = 256
};

/* Jobs leave a view such as "7d" as time passes, and nothing invalidates their names. */
#define TIMEOUT_MOVING_VIEW_S 60.0

static int reply(const struct request *request, const struct fuse_entry_param *found)
{
    if (fuse_reply_entry(request->reply_to, found) != 0 && found->ino != 0)
        forget_node(request->fs, found->ino, 1);
    return 0;
}

/* For a name that can never exist. Search tools ask every directory for several. */
static int reply_never(const struct request *request)
{
    return reply(request, &(struct fuse_entry_param){.entry_timeout = TIMEOUT_LONG_S});
}

static int find_job(struct request *request, const struct job_name *name, struct job *job)
{
    /* To tell the jobs of one id apart, the store decodes them all. */
    if (name->submit != 0 && request->work == WORK_INLINE)
        return JOB_TOO_LARGE_FOR_WORKER;
    uint32_t number = 0;
    const int r = request_read(request) ?: store_find_job(request->txn, name, &number);
    return r < 0 ? r : request_get_job(request, number, job);
}

double job_name_timeout_s(const struct request *request)
{
    const double timeout_s = watched_timeout_s(request);
    return query_follows_clock(request->slot->view, request->site, request->now)
               ? MIN(timeout_s, TIMEOUT_MOVING_VIEW_S)
               : timeout_s;
}

static int look_up_job(struct request *request)
{
    struct job_name name;
    if (!g_ascii_isdigit(request->name[0]))
        return reply_never(request);
    if (job_name_parse(request->name, request->site->entities->local_cluster, &name) < 0)
        return -ENOENT;

    int r =
        request->work == WORK_DBD ? cache_fetch_job(request->fs->cache, &name, request->uid) : 0;
    if (r < 0)
        return r;
    struct job job;
    r = find_job(request, &name, &job);
    if (r == -ENOENT && request->work != WORK_DBD)
        return request_defer(request, WORK_DBD);
    if (r < 0)
        return r;
    const int64_t as_of = cache_progress(request->fs->cache).as_of;
    if (!query_holds_as_of(request->slot->view, request->site, request->now, as_of, &job))
        return -ENOENT;

    const struct node node = node_of_job(request->node, job.number, request->name);
    const bool cacheable = is_cacheable(request, node, &job);
    struct fuse_entry_param found = describe_job(request, node, job_mtime(&job), cacheable);
    found.entry_timeout = MIN(found.entry_timeout, job_name_timeout_s(request));
    return reply(request, &found);
}

static int look_up_job_file(struct request *request, const struct entry *entry)
{
    struct job job;
    struct fuse_entry_param found;
    struct cache *cache = request->fs->cache;
    push_note_lookup(request, entry);
    if (request->work == WORK_CTLD)
        cache_refresh_pending(cache, true);
    int r = request_job(request, &job);
    /* If the reader has too much queued, the file is rendered with what is known. */
    if (r == 0 && request->work != WORK_CTLD && entry_asks_ctld(entry, &job) &&
        cache_refresh_pending(cache, false) && request_defer(request, WORK_CTLD) == 0)
        return 0;
    if (r == 0)
        r = is_present(request, entry, &job) ? file_publish_for_job(request, entry, &job, &found)
                                             : -ENOENT;
    if (r != 0)
        return r;
    reply(request, &found);
    push_after_lookup(request);
    read_ahead(request, entry);
    return 0;
}

static int check_owner(struct request *request, enum owner_kind kind, const char *name)
{
    const struct entities *entities = request->site->entities;
    if (kind == OWNER_USER ? entities_user(entities, name) != NULL
                           : entities_has_account(entities, name))
        return 0;
    const int r = request_read(request);
    if (r < 0 || store_has_owner(request->txn, kind, name))
        return r;
    /* Until slurmdbd has answered once, nobody is known to be absent. */
    return entities->n_accounts == 0 ? -EHOSTDOWN : -ENOENT;
}

/* sacctmgr takes a name in any letter case, and stores it in lower case. */
static int check_account(struct request *request, struct query **ret_view)
{
    g_autofree char *lower = g_ascii_strdown(request->name, -1);
    const char *name =
        check_owner(request, OWNER_ACCOUNT, request->name) == 0 ? request->name : lower;
    *ret_view = query_new(ROOT_ACCOUNT, name);
    return check_owner(request, OWNER_ACCOUNT, name);
}

static int take_first(void *data, const struct match *match)
{
    *(uint32_t *)data = (uint32_t)match->runs->number;
    return 1;
}

/* Where accounting is not enforced, people run jobs without being users of slurmdbd's. */
static bool needs_uid_from_jobs(struct request *request, const struct entry *entry)
{
    return entry->in == DIR_USERS && !entities_user(request->site->entities, request->name) &&
           check_owner(request, OWNER_USER, request->name) == 0;
}

/* The slot keeps the uid, so a scan that fails must fail the lookup, or it would lock them out. */
static int uid_from_jobs(struct request *request, const struct query *view, uint64_t *ret_uid)
{
    const struct query_scope scope = {view, request->txn, request->site, .now = request->now,
                                      .cancelled = request->cancelled};
    uint32_t number = 0;
    struct job job;
    int r = query_scan(&scope, COLUMN(number), take_first, &number, NULL);
    if (r <= 0)
        return r;
    r = store_get_job(request->txn, number, &request->arena, &job);
    if (r == 0)
        *ret_uid = job_last_run(&job)->uid;
    return r;
}

static bool looks_like_selector(const char *name)
{
    return strchr(name, '=') || strstr(name, "..") || g_ascii_isdigit(name[0]) || name[0] == '@';
}

static int check_membership(const struct request *request)
{
    const struct user *user =
        entities_user(request->site->entities, query_root_name(request->slot->view));
    for (uint32_t i = 0; user && i < user->n_accounts; i++)
        if (strcmp(user->accounts[i], request->name) == 0)
            return 0;
    return -ENOENT;
}

/* Checks a name that needs a slot. If it names a view, gives its query. */
static int check_name(struct request *request, const struct entry *entry, struct query **ret_view)
{
    switch (entry->in) {
    case DIR_ROOT:
        *ret_view = query_new(ROOT_ALL, "");
        return 0;
    case DIR_USERS:
        *ret_view = query_new(ROOT_USER, request->name);
        return check_owner(request, OWNER_USER, request->name);
    case DIR_ACCOUNTS:
        return check_account(request, ret_view);
    case DIR_VIEW:
        if (!looks_like_selector(request->name))
            return -ENOENT;
        return query_narrow(request->slot->view, request->name, ret_view);
    case DIR_MEMBER_OF:
        *ret_view = query_new(ROOT_ACCOUNT, request->name);
        return check_membership(request);
    case DIR_MEMBERSHIPS:
        return check_membership(request);
    case DIR_BY:
        return check_by_name(request->name);
    default:
        return 0;
    }
}

/* Makes a slot for the request's name. It is not in the table yet. */
static int make_slot(struct request *request, const struct entry *entry, struct slot **ret_slot)
{
    g_autoptr(Query) view = NULL;
    uint64_t jobs_uid = request->slot->jobs_uid;
    int r = check_name(request, entry, &view);
    if (r == 0 && needs_uid_from_jobs(request, entry))
        r = uid_from_jobs(request, view, &jobs_uid);
    if (r < 0)
        return r;

    const struct entry *parent = request->node.entry;
    const char *between = parent == request->slot->entry ? "" : parent->name;
    const char *path = arena_printf(&request->arena, "%s/%s%s%s", request->slot->path, between,
                                    *between ? "/" : "", request->name);
    struct slot *slot = slot_new(entry, path, view);
    slot->parent_id = request->id;
    slot->parent_number = request->slot->number;
    slot->jobs_uid = jobs_uid;
    slot->member = g_strdup(entry->in == DIR_MEMBER_OF ? query_root_name(request->slot->view)
                                                       : request->slot->member);
    *ret_slot = slot;
    return 0;
}

/* Gives the slot in which a child lives, and counts the lookup if the child is that slot. */
static int enter(const struct request *request, struct slot *wanted, struct slot **ret_slot)
{
    if (wanted)
        return slot_table_enter(request->fs->slots, wanted, request->uid, ret_slot);
    *ret_slot = slot_ref(request->slot);
    return 0;
}

static int look_up_directory(struct request *request, const struct entry *entry,
                             struct slot *wanted)
{
    g_autoptr(Slot) slot = NULL;
    const int r = enter(request, wanted, &slot);
    if (r < 0)
        return r;
    struct node node = {.slot = slot->number, .entry = entry};
    if (entry->is == DIR_JOBS) {
        request->watched_until_us = slot_table_watch(request->fs->slots, slot, request->uid);
        node = node_of_jobs(slot->number, request->site);
    }
    const struct fuse_entry_param found = describe_directory(request, slot, node);
    return reply(request, &found);
}

static int look_up_link(struct request *request, const struct entry *entry, struct slot *wanted)
{
    g_auto(Result) target = {0};
    g_autoptr(Slot) slot = NULL;
    int r = link_measure(request, entry, request->name, &target);
    if (r == 0)
        r = enter(request, wanted, &slot);
    if (r != 0)
        return r;
    const struct node node = {.slot = slot->number, .entry = entry};
    struct fuse_entry_param found = describe_file(request, slot, node, &target);
    found.entry_timeout = wanted ? TIMEOUT_SHORT_S : TIMEOUT_LONG_S;
    return reply(request, &found);
}

/* The kernel keeps none of these names, so each open gets the file as it is then. */
static int look_up_file(struct request *request, const struct entry *entry, struct slot *wanted)
{
    struct result_cache *results = request->fs->results;
    const uint64_t path_hash =
        inode_number(wanted ? wanted : request->slot, (struct node){.entry = entry});
    const int64_t began_us = g_get_monotonic_time();

    g_auto(Result) result = {0};
    const bool is_new = !result_cache_get_latest(results, path_hash, &result);
    if (is_new && request->work != entry->work && request->work != WORK_TABLE)
        return request_defer(request, entry->work);
    int r = is_new ? file_render(request, entry, NULL, request->name, &result) : 0;
    if (r == TABLE_TOO_LONG_FOR_SCAN && request->work == WORK_SCAN)
        return request_defer(request, WORK_TABLE);
    g_autoptr(Slot) slot = NULL;
    if (r == 0)
        r = enter(request, wanted, &slot);
    if (r != 0)
        return r;

    const struct node node = {.slot = slot->number, .entry = entry};
    const struct fuse_entry_param found = file_publish(request, slot, node, &result);
    if (is_new && entry->work != WORK_INLINE)
        file_set_latest(results, path_hash, found.ino, began_us);
    return reply(request, &found);
}

/*
 * A user who looks up new names faster than the old ones are evicted would soon be refused. Only
 * one of their lookups is slowed at a time, since each holds up the directory's evictions too.
 */
static bool outruns_evictions(const struct request *request)
{
    return request->may_wait &&
           notifier_queued_evictions(request->fs->notifier, request->uid) > MAX_QUEUED_EVICTIONS &&
           !deferred_waits_in(request->fs->deferred, request->id, request->uid);
}

int handle_lookup(struct request *request)
{
    const struct entry *entry = tree_find(request->node.entry->is, request->name);
    if (!entry)
        return reply_never(request);
    if (entry->is == DIR_JOB)
        return look_up_job(request);
    if (entry->in == DIR_JOB)
        return look_up_job_file(request, entry);
    if (!is_present(request, entry, NULL))
        return -ENOENT;
    if (entry_needs_slot(entry) && outruns_evictions(request))
        return request_defer(request, WORK_PAUSE);
    if (request->work != WORK_SCAN && needs_uid_from_jobs(request, entry))
        return request_defer(request, WORK_SCAN);

    g_autoptr(Slot) wanted = NULL;
    const int r = entry_needs_slot(entry) ? make_slot(request, entry, &wanted) : 0;
    if (r < 0)
        return r;
    if (entry->is)
        return look_up_directory(request, entry, wanted);
    return entry->is_link ? look_up_link(request, entry, wanted)
                          : look_up_file(request, entry, wanted);
}

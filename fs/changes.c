#include "fs/changes.h"

#include <string.h>

enum {
    GATE_COUNT = GATE_ACCOUNT + 1
};

/* A view whose jobs the kernel may hold. */
struct watch {
    struct place *place;
    bool follows_clock;
    bool listing_changed;
    struct watch *next; /* behind the same gate */
};

struct batch {
    struct fs *fs;
    const struct site *site;
    int64_t now;
    GHashTable *watches[GATE_COUNT]; /* by the gate's name */
};

static void name_job(const struct batch *batch, const struct job *job,
                     char text[static JOB_NAME_BYTES])
{
    const struct job_name name = job_name_of(job);
    job_name_format(&name, batch->site->directory->local_cluster, text);
}

/* The kernel asks again for an active job's files within a second, unprompted. */
static bool outdates_files(const struct job_change *change)
{
    return !job_is_active(change->before) || !job_is_active(change->after) ||
           job_last_run(change->before)->state != job_last_run(change->after)->state;
}

static void tell_view(const struct batch *batch, struct watch *watch,
                      const struct job_change *change)
{
    if (!change->before && watch->listing_changed)
        return;
    const struct query *view = watch->place->view;
    const bool was_in =
        change->before &&
        (watch->follows_clock || query_holds(view, batch->site, batch->now, change->before));
    const bool is_in = change->after && query_holds(view, batch->site, batch->now, change->after);
    if (!was_in) {
        watch->listing_changed |= is_in;
        return;
    }

    char old_name[JOB_NAME_BYTES];
    char new_name[JOB_NAME_BYTES] = "";
    name_job(batch, change->before, old_name);
    if (is_in)
        name_job(batch, change->after, new_name);
    const bool stays = strcmp(old_name, new_name) == 0;

    const struct node jobs = node_of_jobs(watch->place->slot, batch->site);
    if (!stays || outdates_files(change))
        notify_job(batch->fs->notifier, node_of_job(jobs, change->before->number, old_name));
    if (!stays)
        notify_name(batch->fs->notifier, node_id(jobs), old_name);
    /* A listing carries each finished job's time. */
    if (!stays || (!job_is_active(change->before) &&
                   job_last_run(change->before)->end != job_last_run(change->after)->end))
        watch->listing_changed = true;
}

static void tell_gate(const struct batch *batch, enum gate gate, const char *name,
                      const struct job_change *change)
{
    for (struct watch *watch = g_hash_table_lookup(batch->watches[gate], name); watch;
         watch = watch->next)
        tell_view(batch, watch, change);
}

static void tell_owners(const struct batch *batch, const struct run *run,
                        const struct job_change *change)
{
    tell_gate(batch, GATE_USER, run->user, change);
    const char *account = run->account;
    for (uint32_t depth = 0; account && depth < MAX_ACCOUNT_DEPTH; depth++) {
        tell_gate(batch, GATE_ACCOUNT, account, change);
        account = directory_parent(batch->site->directory, run->cluster, account);
    }
}

static bool same_owner(const struct run *a, const struct run *b)
{
    return strcmp(a->user, b->user) == 0 && strcmp(a->account, b->account) == 0;
}

/* Returns whether users/ or accounts/ may list another name for it. */
static bool tell_all(const struct batch *batch, const struct job_change *change)
{
    const struct run *before = change->before ? job_last_run(change->before) : NULL;
    const struct run *after = change->after ? job_last_run(change->after) : NULL;
    tell_gate(batch, GATE_ALL, "", change);
    if (before)
        tell_owners(batch, before, change);
    if (!after || (before && same_owner(before, after)))
        return false;
    tell_owners(batch, after, change);
    const struct directory *directory = batch->site->directory;
    return !directory_user(directory, after->user) ||
           !directory_has_account(directory, after->account);
}

static void drop_names(struct fs *fs)
{
    static const enum folder lists[] = {FOLDER_USERS, FOLDER_ACCOUNTS, FOLDER_PARTITIONS};
    mark_changed(&fs->names_changed_us);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        notify_directory(fs->notifier, (struct node){.entry = tree_folder(lists[i])});
}

/*
 * The new time matters as much as the notice: a listing that was under way as the notice came is
 * cached afterwards, but under the old time.
 */
static void drop_listing(struct fs *fs, struct place *view, const struct site *site)
{
    mark_changed(&view->jobs_changed_us);
    notify_directory(fs->notifier, node_of_jobs(view->slot, site));
}

void changes_of_jobs(void *data, const struct job_change *changes, size_t n_changes)
{
    struct fs *fs = data;
    g_autoptr(Site) site = cache_site(fs->cache);
    struct batch batch = {.fs = fs, .site = site, .now = g_get_real_time() / G_USEC_PER_SEC};
    for (enum gate gate = 0; (int)gate < GATE_COUNT; gate++)
        batch.watches[gate] = g_hash_table_new(g_str_hash, g_str_equal);

    g_autoptr(GPtrArray) views = places_views(fs->places);
    g_autofree struct watch *watches = g_new0(struct watch, views->len);
    for (uint32_t i = 0; i < views->len; i++) {
        struct place *place = views->pdata[i];
        if (!place->shows_jobs)
            continue;
        GHashTable *gates = batch.watches[query_gate(place->view)];
        const char *name = query_gate_name(place->view);
        watches[i] = (struct watch){
            .place = place,
            .follows_clock = query_follows_clock(place->view, site, batch.now),
            .next = g_hash_table_lookup(gates, name),
        };
        g_hash_table_insert(gates, (void *)name, &watches[i]);
    }

    bool names_changed = false;
    for (size_t i = 0; i < n_changes; i++)
        names_changed |= tell_all(&batch, &changes[i]);
    if (names_changed)
        drop_names(fs);
    for (uint32_t i = 0; i < views->len; i++)
        if (watches[i].listing_changed)
            drop_listing(fs, watches[i].place, site);

    for (enum gate gate = 0; (int)gate < GATE_COUNT; gate++)
        g_hash_table_unref(batch.watches[gate]);
}

static struct node node_of_view(const struct place *view)
{
    return (struct node){.place = view->slot, .entry = view->entry};
}

static void drop_access(struct fs *fs, const struct site *site)
{
    const struct entry *entry = NULL;
    for (uint32_t index = 1; (entry = tree_entry(index)); index++)
        if (entry->is && entry->audience != AUDIENCE_ANYONE && entry->audience != AUDIENCE_GATE)
            notify_access(fs->notifier, (struct node){.entry = entry});

    g_autoptr(GPtrArray) views = places_views(fs->places);
    for (uint32_t i = 0; i < views->len; i++) {
        const struct place *view = views->pdata[i];
        notify_access(fs->notifier, node_of_view(view));
        for (entry = NULL; (entry = tree_next(FOLDER_VIEW, entry));)
            if (entry->is == FOLDER_JOBS)
                notify_access(fs->notifier, node_of_jobs(view->slot, site));
            else if (entry->is)
                notify_access(fs->notifier, (struct node){.place = view->slot, .entry = entry});
    }
}

static void drop_all_jobs(struct fs *fs, const struct site *before)
{
    g_autoptr(GPtrArray) views = places_views(fs->places);
    for (uint32_t i = 0; i < views->len; i++) {
        struct place *view = views->pdata[i];
        drop_listing(fs, view, before);
        notify_name(fs->notifier, node_id(node_of_view(view)), tree_folder(FOLDER_JOBS)->name);
    }
}

void changes_of_site(void *data, const struct site *before, const struct site *after)
{
    struct fs *fs = data;
    drop_access(fs, before);
    drop_names(fs);
    if (before->figures_version != after->figures_version)
        drop_all_jobs(fs, before);
    /* A reply with the old mode may have been on its way, for an inode the kernel lacked. */
    fs->access_rounds = 2;
}

void changes_tick(struct fs *fs)
{
    if (fs->access_rounds == 0 || --fs->access_rounds > 0)
        return;
    g_autoptr(Site) site = cache_site(fs->cache);
    drop_access(fs, site);
}

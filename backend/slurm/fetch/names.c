#include "backend/slurm/fetch/fetch.h"
#include "backend/slurm/fetch/host_groups.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>

/* After this long all is forgotten, so that what was renamed is seen. */
enum {
    MEMORY_S = 600
};

/* One of slurmdbd's lists, which is loaded again for an id that it has never been asked for. */
struct listing {
    GHashTable *names; /* by id; NULL for an id that slurmdbd does not know */
    bool fresh;        /* loaded during this request */
};

static struct {
    struct arena arena;
    int64_t since_us;
    int slurm_error;
    struct listing tres;
    struct listing qos;
    GHashTable *clusters; /* each one's struct listing of associations' accounts */
    GHashTable *users;
    GHashTable *groups;
} memory;

static void remember(GHashTable *names, uint32_t id, const char *name)
{
    const char *known_name = g_hash_table_lookup(names, GUINT_TO_POINTER(id));
    if (!known_name || strcmp(known_name, name) != 0)
        g_hash_table_insert(names, GUINT_TO_POINTER(id), arena_strdup(&memory.arena, name));
}

/* Notes a failure, and passes the list on. */
static SlurmList *checked(SlurmList *list)
{
    if (!list && errno != ESLURM_ACCESS_DENIED)
        memory.slurm_error = errno ?: SLURM_ERROR;
    return list;
}

typedef void loader(GHashTable *names, const char *cluster, struct arena *arena);

static void load_tres(GHashTable *names, const char *cluster G_GNUC_UNUSED, struct arena *arena)
{
    slurmdb_tres_cond_t all = {.count = NO_VAL64, .with_deleted = 1};
    g_autoptr(SlurmList) list = checked(slurmdb_tres_get(connection(), &all));
    for (slurmdb_tres_rec_t **tres = list_items(list, arena); *tres; tres++) {
        const char *name = text_or_empty((*tres)->name);
        remember(names, (*tres)->id,
                 arena_printf(arena, "%s%s%s", (*tres)->type, *name ? "/" : "", name));
    }
}

static void load_qos(GHashTable *names, const char *cluster G_GNUC_UNUSED, struct arena *arena)
{
    slurmdb_qos_cond_t all = compat_all_qos();
    g_autoptr(SlurmList) list = checked(slurmdb_qos_get(connection(), &all));
    for (slurmdb_qos_rec_t **qos = list_items(list, arena); *qos; qos++)
        remember(names, (*qos)->id, text_or_empty((*qos)->name));
}

static void load_accounts(GHashTable *names, const char *cluster, struct arena *arena)
{
    g_autoptr(SlurmList) clusters = list_of_texts(&cluster, 1);
    slurmdb_assoc_cond_t all = compat_all_associations(false);
    all.cluster_list = clusters;
    g_autoptr(SlurmList) list = checked(slurmdb_associations_get(connection(), &all));
    for (slurmdb_assoc_rec_t **row = list_items(list, arena); *row; row++)
        remember(names, (*row)->id, text_or_empty((*row)->acct));
}

static const char *look_up(struct listing *listing, uint32_t id, loader *load, const char *cluster)
{
    void *const key = GUINT_TO_POINTER(id);
    if (id != 0 && !g_hash_table_contains(listing->names, key)) {
        g_auto(Arena) arena = {0};
        g_hash_table_insert(listing->names, key, NULL);
        if (!listing->fresh && !memory.slurm_error)
            load(listing->names, cluster, &arena);
        listing->fresh = true;
    }
    return g_hash_table_lookup(listing->names, key);
}

static void free_listing(void *data)
{
    struct listing *listing = data;
    g_hash_table_unref(listing->names);
    g_free(listing);
}

static void forget_all(void)
{
    GHashTable **const tables[] = {&memory.tres.names, &memory.qos.names, &memory.users,
                                   &memory.groups};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_clear_pointer(tables[i], g_hash_table_unref);
        *tables[i] = g_hash_table_new(NULL, NULL);
    }
    g_clear_pointer(&memory.clusters, g_hash_table_unref);
    memory.clusters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_listing);
    arena_clear(&memory.arena);
    memory.slurm_error = 0;
    memory.since_us = g_get_monotonic_time();
}

static void mark_stale(void *cluster G_GNUC_UNUSED, void *listing, void *data G_GNUC_UNUSED)
{
    ((struct listing *)listing)->fresh = false;
}

void names_begin(void)
{
    const int64_t age_s = (g_get_monotonic_time() - memory.since_us) / G_USEC_PER_SEC;
    if (!memory.clusters || memory.slurm_error || age_s > MEMORY_S)
        forget_all();
    memory.tres.fresh = memory.qos.fresh = false;
    g_hash_table_foreach(memory.clusters, mark_stale, NULL);
}

int names_check(struct answer *answer)
{
    errno = memory.slurm_error;
    return errno != 0 ? answer_failed(answer) : 0;
}

const char *tres_name(uint32_t id)
{
    return look_up(&memory.tres, id, load_tres, NULL);
}

uint32_t tres_id(const char *name)
{
    if (!tres_name(TRES_ID_CPU))
        return 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, memory.tres.names);
    for (void *id, *known_name; g_hash_table_iter_next(&each, &id, &known_name);)
        if (g_strcmp0(known_name, name) == 0)
            return GPOINTER_TO_UINT(id);
    return 0;
}

const char *qos_name(uint32_t id)
{
    return text_or_empty(look_up(&memory.qos, id, load_qos, NULL));
}

const char *association_account(const char *cluster, uint32_t id)
{
    struct listing *listing = g_hash_table_lookup(memory.clusters, cluster);
    if (!listing) {
        listing = g_new0(struct listing, 1);
        listing->names = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(memory.clusters, g_strdup(cluster), listing);
    }
    return look_up(listing, id, load_accounts, cluster);
}

const char *user_name(uint32_t uid)
{
    if (!g_hash_table_contains(memory.users, GUINT_TO_POINTER(uid))) {
        const struct passwd *user = getpwuid(uid);
        remember(memory.users, uid, user ? user->pw_name : arena_printf(&memory.arena, "%u", uid));
    }
    return g_hash_table_lookup(memory.users, GUINT_TO_POINTER(uid));
}

const char *group_name(uint32_t gid)
{
    if (!g_hash_table_contains(memory.groups, GUINT_TO_POINTER(gid)))
        remember(memory.groups, gid, host_group_name(gid));
    return g_hash_table_lookup(memory.groups, GUINT_TO_POINTER(gid));
}

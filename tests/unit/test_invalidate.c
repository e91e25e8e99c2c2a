/* What the kernel is told when a job or the site changes. The test stands in for libfuse. */
#include "fs/kernel/deferred.h"
#include "fs/kernel/invalidate.h"
#include "tests/unit/views.h"

#include <fuse_lowlevel.h>

static const char *const paths[] = {"all",           "users/ana",        "users/ben",
                                    "accounts/chem", "accounts/physics", "all/state=failed"};

enum {
    READER = 2001
};

static struct slot_table *slots;
static struct deferred_table *deferred;
static struct notifier *notifier;
static struct invalidator *invalidator;
static GAsyncQueue *sent; /* of text */

static void note(uint64_t id, const char *what)
{
    const struct node node = node_of(id);
    g_autoptr(Slot) slot = slot_table_get(slots, node.slot, 0);
    const char *below = node.entry->is == DIR_JOB    ? "/jobs/N"
                        : node.entry->is == DIR_JOBS ? "/jobs"
                                                     : "";
    g_async_queue_push(
        sent, g_strconcat(*slot->path ? slot->path + 1 : node.entry->name, below, what, NULL));
}

int fuse_lowlevel_notify_inval_inode(G_GNUC_UNUSED struct fuse_session *se, fuse_ino_t ino,
                                     off_t off, G_GNUC_UNUSED off_t len)
{
    note(ino, off < 0 ? ":acl" : "");
    return 0;
}

int fuse_lowlevel_notify_inval_entry(G_GNUC_UNUSED struct fuse_session *se, fuse_ino_t parent,
                                     const char *name, G_GNUC_UNUSED size_t namelen)
{
    g_autofree char *what = g_strconcat(":", name, NULL);
    note(parent, what);
    return 0;
}

/* Returns all that was sent since the last call, each between spaces. */
static const char *take_sent(struct world *world)
{
    static const uint32_t uids[] = {READER, NOTIFY_FOR_ALL};
    for (size_t i = 0; i < G_N_ELEMENTS(uids); i++) {
        notify_name(notifier, uids[i], FUSE_ROOT_ID, "end");
        notify_directory(notifier, uids[i], (struct node){.entry = tree_dir(DIR_CLUSTER)});
    }
    const char *all = " ";
    for (size_t ends = 0; ends < 2 * G_N_ELEMENTS(uids);) {
        g_autofree char *one = g_async_queue_pop(sent);
        if (g_str_equal(one, ":end") || g_str_equal(one, "cluster"))
            ends++;
        else
            all = arena_printf(&world->arena, "%s%s ", all, one);
    }
    return all;
}

/* The table keeps the slot. */
static struct slot *open_view(const char *text)
{
    g_autoptr(Query) view = query_at(text);
    g_autofree char *path = g_strconcat("/", text, NULL);
    g_autoptr(Slot) wanted = slot_new(tree_dir(DIR_VIEW), path, view);
    g_autoptr(Slot) slot = NULL;
    assert_int_equal(slot_table_enter(slots, wanted, READER, &slot), 0);
    return slot;
}

static int set_up(void **state)
{
    sent = g_async_queue_new_full(g_free);
    slots = slot_table_new(tree_dir(DIR_ROOT), NULL, NULL);
    deferred = deferred_table_new();
    notifier = notifier_new(NULL, deferred);
    invalidator = invalidator_new(slots, notifier);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        assert_true(slot_table_watch(slots, open_view(paths[i]), READER) > 0);
    return world_setup(state);
}

static int tear_down(void **state)
{
    notifier_stop(notifier);
    g_free(invalidator);
    notifier_free(notifier);
    deferred_table_free(deferred);
    slot_table_free(slots);
    g_async_queue_unref(sent);
    return world_teardown(state);
}

static const char *change(struct world *world, struct run *before, struct run *after)
{
    const struct job jobs[] = {{.number = 5, .runs = before, .n_runs = 1},
                               {.number = 5, .runs = after, .n_runs = 1}};
    const struct job_change one = {.before = before ? &jobs[0] : NULL, .after = &jobs[1]};
    invalidate_jobs(invalidator, &world->site, &one, 1);
    return take_sent(world);
}

static void a_new_job_changes_the_listings_that_hold_it(void **state)
{
    struct run of_cleo = new_run(*state, 3, 1, MARCH, APRIL); /* in organic, below chem */
    const char *told = change(*state, NULL, &of_cleo);
    assert_non_null(strstr(told, " all/jobs "));
    assert_non_null(strstr(told, " accounts/chem/jobs "));
    assert_non_null(strstr(told, " users ")); /* the site does not know her yet */
    assert_null(strstr(told, "users/"));
    assert_null(strstr(told, "physics"));
    assert_null(strstr(told, "failed"));
}

static void a_job_that_moves_leaves_one_view_and_enters_another(void **state)
{
    struct run before = new_run(*state, 1, 1, MARCH, APRIL);
    struct run after = before;
    after.account = "physics";
    const char *told = change(*state, &before, &after);
    assert_non_null(strstr(told, " accounts/chem/jobs:1 "));
    assert_non_null(strstr(told, " accounts/chem/jobs "));
    assert_non_null(strstr(told, " accounts/physics/jobs "));
    assert_non_null(strstr(told, " users/ana/jobs/N:billing "));
    assert_null(strstr(told, " users/ana/jobs "));
    assert_null(strstr(told, "ben"));
}

static void a_running_job_is_invalidated_only_when_its_state_changes(void **state)
{
    struct run before = new_run(*state, 1, 1, MARCH, 0);
    before.state = STATE_RUNNING;
    struct run after = before;
    after.priority++;
    assert_string_equal(change(*state, &before, &after), " ");
    after.state = STATE_SUSPENDED;
    assert_non_null(strstr(change(*state, &before, &after), " all/jobs/N:eff "));
}

static void a_commit_concerns_only_a_few_of_a_users_views(void **state)
{
    struct world *world = *state;
    struct slot *last = NULL;
    int watched = 1; /* all/state=failed */
    for (int i = 1; i <= 2000; i++) {
        last = open_view(arena_printf(&world->arena, "all/@%d..", i));
        watched += slot_table_watch(slots, last, READER) > 0;
    }
    assert_int_equal(watched, WATCHED_VIEWS_PER_USER);
    assert_true(slot_table_watch(slots, open_view("all/state=timeout"), READER + 1) > 0);

    const int64_t mtime_us = last->jobs_changed_us;
    struct run run = new_run(world, 1, 1, MARCH, APRIL);
    const char *told = change(world, NULL, &run);
    assert_non_null(strstr(told, " all/@1../jobs "));
    assert_null(strstr(told, "@2000"));
    assert_int_equal(slot_table_watch(slots, last, READER), 0);
    assert_true(last->jobs_changed_us > mtime_us);

    slot_table_expire(slots, g_get_monotonic_time() + G_TIME_SPAN_HOUR);
    assert_true(slot_table_watch(slots, last, READER) > 0);
    told = change(world, NULL, &run);
    assert_non_null(strstr(told, " all/@2000../jobs "));
    assert_non_null(strstr(told, " all/jobs "));
    assert_null(strstr(told, "@1.."));
}

static void a_view_with_long_selectors_is_not_watched(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) path = g_string_new("all/node=n1");
    while (path->len + strlen(",n0[0-999]x") <= WATCHED_PATH_MAX_BYTES)
        g_string_append(path, ",n0[0-999]x");
    assert_true(slot_table_watch(slots, open_view(path->str), READER) > 0);
    g_string_append(path, ",n0[0-999]x");
    assert_int_equal(slot_table_watch(slots, open_view(path->str), READER), 0);
}

static void a_new_site_drops_acls_twice_and_jobs_only_if_results_change(void **state)
{
    struct world *world = *state;
    struct site after = world->site;
    invalidate_site(invalidator, &world->site, &after);
    const char *told = take_sent(world);
    assert_non_null(strstr(told, " users/ben:acl "));
    assert_non_null(strstr(told, " users/ben/jobs:acl "));
    assert_null(strstr(told, ":jobs "));

    invalidator_tick(invalidator, &after);
    invalidator_tick(invalidator, &after);
    assert_non_null(strstr(take_sent(world), " users/ben:acl "));
    invalidator_tick(invalidator, &after);
    assert_string_equal(take_sent(world), " ");

    after.results_version++;
    invalidate_site(invalidator, &world->site, &after);
    assert_non_null(strstr(take_sent(world), " users/ben:jobs "));
}

#define mount_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_new_job_changes_the_listings_that_hold_it),
        mount_test(a_job_that_moves_leaves_one_view_and_enters_another),
        mount_test(a_running_job_is_invalidated_only_when_its_state_changes),
        mount_test(a_commit_concerns_only_a_few_of_a_users_views),
        mount_test(a_view_with_long_selectors_is_not_watched),
        mount_test(a_new_site_drops_acls_twice_and_jobs_only_if_results_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "backend/base/order.h"
#include "cache/query/scan.h"
#include "tests/unit/stores.h"

#include <string.h>

static struct association associations[] = {
    {"sol", 1, "root", "", "", "", false},        {"sol", 2, "science", "root", "", "", false},
    {"sol", 3, "chem", "science", "", "", false}, {"sol", 4, "arts", "root", "", "", false},
    {"luna", 1, "root", "", "", "", false},       {"luna", 2, "chem", "root", "", "", false},
};
static struct entities entities = {.associations = associations,
                                   .n_associations = G_N_ELEMENTS(associations)};
static const struct config config = {.pue = 1, .carbon_g_per_kwh = NAN};
static struct site site = {.config = &config, .entities = &entities};

/* `path` is as under the mount point: "users/ana/2025". */
static struct query *query_at(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    const enum view_root root = *path == 'u' ? ROOT_USER : path[1] == 'c' ? ROOT_ACCOUNT : ROOT_ALL;
    struct query *query = query_new(root, root == ROOT_ALL ? "" : parts[1]);
    for (char **part = parts + (root == ROOT_ALL ? 1 : 2); *part; part++) {
        g_autoptr(Query) wider = query;
        if (query_narrow(wider, *part, &query) < 0)
            fail_msg("%s was refused", *part);
    }
    assert_string_equal(query_text(query), path);
    return query;
}

struct listing {
    const struct query *query;
    struct arena *arena;
    GPtrArray *names;
    const char *user;
};

static void add_name(struct listing *listing, struct job_name name)
{
    char text[JOB_NAME_BYTES];
    g_ptr_array_add(listing->names,
                    arena_strdup(listing->arena, job_name_format(&name, "sol", text)));
}

static int add_match(void *data, const struct match *match)
{
    struct listing *listing = data;
    assert_true(strcmp(match->owner->user, listing->user) >= 0);
    listing->user = match->owner->user;
    add_name(listing, match_name(match));
    return 0;
}

static int add_if_held(void *data, const struct job *job)
{
    struct listing *listing = data;
    if (query_holds(listing->query, &site, NOW, job))
        add_name(listing, job_name_of(job));
    return 0;
}

static char *join_names(GPtrArray *names)
{
    g_ptr_array_sort(names, compare_texts);
    g_ptr_array_add(names, NULL);
    char *text = g_strjoinv(" ", (char **)names->pdata);
    g_ptr_array_set_size(names, 0);
    return text;
}

/* The view's job names, sorted. The scan must agree with a test of every job. */
static const char *jobs_at(struct fixture *f, const char *path)
{
    g_autoptr(Query) query = query_at(path);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    struct listing listing = {query, &f->arena, names, ""};
    g_autoptr(Txn) txn = NULL;
    assert_int_equal(store_read(f->store, &txn), 0);
    assert_int_equal(query_scan(&(struct query_scope){query, txn, &site, NOW, .as_of = NOW},
                                NAME_COLUMNS, add_match, &listing, NULL),
                     0);
    g_autofree char *scanned = join_names(names);
    assert_int_equal(store_each_job(txn, add_if_held, &listing), 0);
    g_autofree char *held = join_names(names);
    if (!g_str_equal(scanned, held))
        fail_msg("%s scans as [%.300s] but holds [%.300s]", path, scanned, held);
    return arena_strdup(&f->arena, scanned);
}

struct expectation {
    const char *path;
    const char *jobs;
};

static void expect_views(struct fixture *f, const struct expectation *cases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!g_str_equal(jobs_at(f, cases[i].path), cases[i].jobs))
            fail_msg("%s holds [%s], not [%s]", cases[i].path, jobs_at(f, cases[i].path),
                     cases[i].jobs);
}

static void each_filter_selects_its_jobs(void **state)
{
    struct run runs[] = {
        row(1, T0),
        row(2, T0),
        row(3, T0),
        row(4, T0),
        row(4, T0 + 700),
        row(1, T0),
        task_row(11, T0, 10, 0),
        task_row(10, T0, 10, UNKNOWN),
        row(20, T0),
        row(21, T0),
    };
    runs[0].name = "a/b,c 50%";
    runs[1].user = "ben";
    runs[1].account = "arts";
    runs[1].state = STATE_TIMEOUT;
    runs[1].qos = "high";
    runs[1].workdir = "/home/ben/paper2/run";
    runs[1].wait_status = 3 << 8;
    runs[1].allocated = (struct tres){.cpus = 64, .mem_mib = 65536, .nodes = 1};
    runs[3].failed_node = "g07";
    runs[5].wait_status = 9;
    runs[2].nodelist = "g[01-04],c2";
    runs[2].partition = "gpu";
    runs[2].state = STATE_RUNNING;
    runs[2].end = runs[7].end = runs[7].start = 0;
    runs[3].state = STATE_NODE_FAIL;
    runs[3].partition = "gpu-long";
    runs[3].nodelist = "g07";
    runs[5].cluster = "luna";
    runs[7].state = STATE_PENDING;
    runs[7].partition = "cpu,gpu";
    runs[8].het_id = runs[9].het_id = 20;
    runs[9].het_offset = 1;
    put_rows(*state, runs, G_N_ELEMENTS(runs));

    static const struct expectation cases[] = {
        {"all", "1 10_0 10_pending 1@luna 2 20+0 20+1 3 4"},
        {"users/ben", "2"},
        {"users/ben/user=ana", ""},
        {"users/ben/job=1", ""},
        {"users/nobody", ""},
        {"accounts/arts/account=root", "2"},
        {"accounts/science/job=1,2", "1"},
        {"all/account=chem/job=1,2", "1 1@luna"},
        {"all/user=ben,nobody", "2"},
        {"all/user=ben/user=ana", ""},
        {"all/cluster=luna", "1@luna"},
        {"all/state=to", "2"},
        {"all/state=Timeout,R", "2 3"},
        {"all/state=active", "10_pending 3"},
        {"all/state=finished/state=R,TO", "2"},
        {"all/state=NF", ""},
        {"all/partition=gpu", "10_pending 3"},
        {"all/partition=gpu-long", "4"},
        {"all/qos=high", "2"},
        {"all/node=g02", "3"},
        {"all/node=g2", ""},
        {"all/node=g[05,07-09],c2", "3 4"},
        {"all/node=g[0001-9999]", ""},
        {"all/name=a%2Fb%2cc 50%", "1"},
        {"all/name=[a-c]?b*,none", "1"},
        {"all/name=rela", ""},
        {"all/job=10", "10_0 10_pending"},
        {"all/job=11,11", "10_0"},
        {"all/job=10_pending,20+1,1@luna", "10_pending 1@luna 20+1"},
        {"all/job=20", "20+0 20+1"},
        {"all/array=10", "10_0 10_pending"},
        {"all/array=11,20,1", ""},
        {"all/job=2..4,21..", "2 20+1 3 4"},
        {"all/job=^..19", "20+0 20+1"},
        {"all/array=5..", "10_0 10_pending"},
        {"all/state=^completed", "10_pending 2 3"},
        {"all/user=^ana", "2"},
        {"all/user=BEN/account=Arts/qos=HIGH/cluster=Sol", "2"},
        {"all/partition=^cpu", "3"},
        {"all/node=unknown", ""},
        {"all/failed_node=g[06-08]", "4"},
        {"all/workdir=*paper2*", "2"},
        {"all/workdir=%2Fhome%2F*/wckey=unknown", "2"},
        {"all/exit_code=3", "2"},
        {"all/exit_code=0:9,4..", "1@luna"},
        {"all/exit_code=unknown", "10_pending 3"},
        {"all/elapsed=11m..", "3"},
        {"all/elapsed=..599", "10_pending"},
        {"all/elapsed=0.1h..10min/job=1..2", "1 1@luna 2"},
        {"all/wait=unknown", "10_pending"},
        {"all/start=unknown", "10_pending"},
        {"all/ended=^2025", "10_pending 3"},
        {"all/mem=64G", "2"},
        {"all/mem_bytes=65537M..", ""},
        {"all/cpus=64../sort=^cpu_eff", "2"},
        {"all/cpu_alloc=10h..11h", "2"},
        {"all/cost=0..", ""},
    };
    expect_views(*state, cases, G_N_ELEMENTS(cases));
}

static void a_period_holds_the_jobs_that_were_there(void **state)
{
    struct run runs[] = {row(1, T0 - 661),   row(2, T0 - 660),         row(3, T0 + DAY_S - 1),
                         row(4, T0 + DAY_S), row(5, T0 - 100 * DAY_S), row(6, T0 + 2 * DAY_S),
                         row(7, NOW),        row(8, T0 + 3 * DAY_S)};
    runs[4].end = T0 + 100 * DAY_S;
    runs[5].end = runs[6].end = 0;
    runs[7].start = T0 + 5; /* before its submission */
    put_rows(*state, runs, G_N_ELEMENTS(runs));

    static const struct expectation cases[] = {
        {"all/2025-01-01", "2 3 5 8"},
        {"all/2024", "1 2 5"},
        {"all/2025-01-02../..2025-01-02", "3 4 5 8"},
        {"all/2025-06", "6"},
        {"all/2024/2025", ""},
        {"all/2025..2024", ""},
        {"all/2030", ""},
        {"all/1h", "6 7"},
        {"all/submitted=2025-01-01", "3"},
        {"all/submitted=1h", "7"},
        {"all/ended=2025-01-01", "2"},
        {"all/ended=2025-02..", "5"},
    };
    expect_views(*state, cases, G_N_ELEMENTS(cases));
}

static void a_query_knows_its_period_and_its_limits(void **state G_GNUC_UNUSED)
{
    g_autoptr(Query) owned = query_at("users/ana/2025/cluster=sol/..2025-01-02");
    assert_int_equal(query_period(owned, &site, NOW).from, T0);
    assert_int_equal(query_period(owned, &site, NOW).to, T0 + 2 * DAY_S);
    assert_true(query_is_by_owner(owned));
    assert_false(query_follows_clock(owned, &site, NOW));
    assert_true(query_follows_clock(owned, &site, T0 - 1));

    g_autoptr(Query) deepest = query_at("all/ended=1d/qos=a/qos=b/qos=c/qos=d/qos=e/qos=f/qos=g");
    struct query *deeper = NULL;
    assert_int_equal(query_period(deepest, &site, NOW).from, TIME_MIN);
    assert_false(query_is_by_owner(deepest));
    assert_true(query_follows_clock(deepest, &site, NOW));
    assert_int_equal(query_narrow(deepest, "2025", &deeper), -EINVAL);
}

#define PICK(random, ...)                                                                          \
    ((const char *[]){                                                                             \
        __VA_ARGS__})[g_rand_int_range(random, 0, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))]

/* Few ids and submit times, so that rows often replace and continue each other. */
static struct run random_row(GRand *random)
{
    const uint32_t id = g_rand_int_range(random, 1, 700);
    struct run run = row(id, T0 + id * 3 * HOUR_S + g_rand_int_range(random, 0, 3) * DAY_S);
    run.cluster = PICK(random, "sol", "sol", "luna");
    run.user = id % 5 ? "ana" : PICK(random, "ben", "cleo");
    run.account = id % 7 ? "chem" : "arts";
    run.partition = PICK(random, "cpu", "gpu", "cpu,gpu", "");
    run.qos = PICK(random, "normal", "high");
    run.state = g_rand_int_range(random, 0, STATE_COUNT);
    run.array_id = id % 4 ? 0 : id / 40 + 1;
    run.array_task = id % 40;
    run.end = run.submit + (1L << g_rand_int_range(random, 6, 24));
    switch (g_rand_int_range(random, 0, 20)) {
    case 0:
    case 1:
        run.end = 0;
        break;
    case 2:
        run.start -= 40 * DAY_S;
        break;
    case 3:
        run.end = run.submit - 3 * DAY_S;
        break;
    case 4:
        run.end = INT64_MAX;
        break;
    }
    return run;
}

static const char *random_selector(struct fixture *f, GRand *random)
{
    if (g_rand_boolean(random))
        return PICK(random, "state=R,TO,PD", "state=finished", "state=active", "partition=gpu",
                    "qos=high", "user=ana,ben", "account=science", "cluster=sol", "array=2,3",
                    "job=1,5,8,100", "350d", "2025-02", "state=^F,R", "elapsed=1h..30d",
                    "job=300..", "ended=^2025-02", "partition=^cpu");
    const int from = T0 + g_rand_int_range(random, -100, 2400) * HOUR_S;
    return arena_printf(&f->arena, "%s@%d..@%d", PICK(random, "", "", "submitted=", "ended="), from,
                        from + (1 << g_rand_int_range(random, 10, 24)));
}

static void scans_follow_any_changes_in_any_order_of_selectors(void **state)
{
    struct fixture *f = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int with_jobs = 0;
    for (int round = 0; round < 25; round++) {
        struct run runs[200];
        const size_t count = g_rand_int_range(random, 1, G_N_ELEMENTS(runs));
        for (size_t i = 0; i < count; i++)
            runs[i] = random_row(random);
        put_rows(f, runs, count);

        for (int i = 0; i < 12; i++) {
            const char *root = PICK(random, "all", "users/ana", "accounts/science");
            const char *a = random_selector(f, random);
            const char *b = random_selector(f, random);
            const char *jobs = jobs_at(f, arena_printf(&f->arena, "%s/%s/%s", root, a, b));
            assert_string_equal(jobs_at(f, arena_printf(&f->arena, "%s/%s/%s", root, b, a)), jobs);
            with_jobs += *jobs != '\0';
        }
    }
    assert_true(with_jobs > 100);
    assert_whole(f);
}

static int count_match(void *count, const struct match *match G_GNUC_UNUSED)
{
    ++*(uint32_t *)count;
    return 0;
}

static void an_array_may_have_100000_tasks(void **state)
{
    enum {
        TASKS = 100000,
        BATCH = 5000
    };
    struct fixture *f = *state;
    struct run *runs = arena_new(&f->arena, struct run, BATCH);
    for (uint32_t first = 0; first < TASKS; first += BATCH) {
        for (uint32_t i = 0; i < BATCH; i++)
            runs[i] = task_row(TASKS - first - i, T0, 1, first + i);
        put_rows(f, runs, BATCH);
    }
    assert_int_equal(job_named(f, "1_0").runs[0].id, TASKS);
    assert_int_equal(job_named(f, "1").runs[0].array_task, TASKS - 1);

    g_autoptr(Query) query = query_at("users/ana/array=1");
    g_autoptr(Txn) txn = NULL;
    uint32_t count = 0;
    assert_int_equal(store_read(f->store, &txn), 0);
    assert_int_equal(query_scan(&(struct query_scope){query, txn, &site, NOW, .as_of = NOW}, 0,
                                count_match, &count, NULL),
                     0);
    assert_int_equal(count, TASKS);
}

int main(void)
{
    g_autoptr(GTimeZone) zone = site.zone = g_time_zone_new_utc();
    entities_sort(&entities);
    const struct CMUnitTest tests[] = {
        store_test(each_filter_selects_its_jobs),
        store_test(a_period_holds_the_jobs_that_were_there),
        cmocka_unit_test(a_query_knows_its_period_and_its_limits),
        store_test(scans_follow_any_changes_in_any_order_of_selectors),
        store_test(an_array_may_have_100000_tasks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

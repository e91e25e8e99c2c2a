/* Which jobs a FUSE worker may render. */
#include "fs/kernel/request.h"
#include "tests/unit/stores.h"

/* What request_get_job() tells a worker about that run. */
static int on_a_worker(struct fixture *f, struct run run)
{
    put_row(f, run);
    const uint32_t number = job_named(f, arena_printf(&f->arena, "%u", run.id)).number;
    g_autoptr(Txn) txn = NULL;
    assert_int_equal(store_read(f->store, &txn), 0);
    struct request request = {.work = WORK_INLINE, .txn = txn};
    struct job job;
    const int r = request_get_job(&request, number, &job);
    arena_clear(&request.arena);
    return r;
}

static struct run sampled_run(uint32_t id, uint64_t nodes, const char *nodelist)
{
    struct run run = row(id, T0);
    run.allocated.nodes = nodes;
    run.nodelist = nodelist;
    run.measured.sampled_at = run.end;
    return run;
}

static void over_128_sampled_nodes_are_too_many_by_count_or_by_list(void **state)
{
    assert_int_equal(on_a_worker(*state, sampled_run(1, 128, "n[1-128]")), 0);
    assert_int_equal(on_a_worker(*state, sampled_run(2, 129, "n1")), JOB_TOO_LARGE_FOR_WORKER);
    assert_int_equal(on_a_worker(*state, sampled_run(3, 1, "n[1-129]")), JOB_TOO_LARGE_FOR_WORKER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(over_128_sampled_nodes_are_too_many_by_count_or_by_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

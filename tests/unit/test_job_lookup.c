#include "tests/unit/scripted_sync.h"

static int ask(const char *text)
{
    struct job_name name;
    assert_int_equal(job_name_parse(text, "sol", &name), 0);
    return job_lookup_ask(lookup, &name, 0);
}

static void a_job_is_stored_even_after_its_readers_gave_up(void **state)
{
    catch_up();
    assert_true(round_of(THREAD_LOOKUPS));
    slurm_run(1, DAY_S);
    slurm.asked[FETCH_JOBS] = 0;
    assert_int_equal(ask("1"), -EHOSTDOWN);
    assert_int_equal(ask("1"), -EHOSTDOWN);
    assert_int_equal(ask("1@luna"), -EHOSTDOWN);
    assert_true(round_of(THREAD_LOOKUPS));
    assert_int_equal(slurm.asked[FETCH_JOBS], 1);
    assert_int_equal(stored_run(*state, "1").n_steps, 1);
}

static void a_job_that_slurmdbd_lacks_does_not_exist(void **state G_GNUC_UNUSED)
{
    catch_up();
    int r;
    while ((r = ask("9")) == -EHOSTDOWN)
        assert_true(round_of(THREAD_LOOKUPS));
    assert_int_equal(r, -ENOENT);
}

static void a_stored_task_is_not_fetched_again_for_another_submit_time(void **state G_GNUC_UNUSED)
{
    struct run *task = slurm_run(1, DAY_S);
    task->array_id = 1;
    task->array_task = 7;
    catch_up();
    assert_true(round_of(THREAD_LOOKUPS));
    slurm.asked[FETCH_JOBS] = 0;
    int r;
    while ((r = ask("1_7~1700000000")) == -EHOSTDOWN)
        assert_true(round_of(THREAD_LOOKUPS));
    assert_int_equal(r, -ENOENT);
    assert_int_equal(slurm.asked[FETCH_JOBS], 0);
}

static void nothing_is_asked_while_slurmdbd_is_down(void **state)
{
    catch_up();
    slurm_run(1, DAY_S);
    slurm.failing[FETCH_ENDED] = EHOSTDOWN;
    assert_false(round_of(THREAD_ENDED));
    assert_int_equal(ask("1"), -EHOSTDOWN);
    assert_true(round_of(THREAD_LOOKUPS));
    assert_int_equal(facts_of(*state).jobs, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sync_test(a_job_is_stored_even_after_its_readers_gave_up),
        sync_test(a_job_that_slurmdbd_lacks_does_not_exist),
        sync_test(a_stored_task_is_not_fetched_again_for_another_submit_time),
        sync_test(nothing_is_asked_while_slurmdbd_is_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

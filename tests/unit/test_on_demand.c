#include "cache/sync/on_demand.h"
#include "tests/unit/scripted_sync.h"

static struct on_demand *new_requests(uint32_t max_pending, uint32_t max_keys, uint32_t burst)
{
    return on_demand_new(parts.threads, (struct on_demand_rules){
                                            THREAD_ENDED, sizeof(int), TIME_MAX, true, max_pending,
                                            max_keys, 4, burst, DAY_S * SECOND_US});
}

/* Does not wait. */
static int ask(struct on_demand *requests, int key)
{
    return on_demand_ask(requests, &key, 0, NULL);
}

/* Answers each pending request with -ENOENT, and returns their keys as decimal digits. */
static int answer_all(struct on_demand *requests, int64_t keep_us)
{
    int keys = 0;
    for (int key; on_demand_next(requests, &key); keys = keys * 10 + key)
        on_demand_answer(requests, &key, -ENOENT, NULL, keep_us);
    return keys;
}

static bool is_odd(const void *key, const void *data G_GNUC_UNUSED)
{
    return *(const int *)key % 2;
}

static void equal_requests_are_one_and_answers_last_until_they_expire(void **state G_GNUC_UNUSED)
{
    struct on_demand *requests = new_requests(8, 8, 0);
    for (int i = 0; i < 6; i++)
        assert_int_equal(ask(requests, 1 + i % 3), -EHOSTDOWN);
    assert_int_equal(answer_all(requests, TIME_MAX), 123);
    assert_int_equal(ask(requests, 1), -ENOENT);
    on_demand_expire(requests, is_odd, NULL);
    assert_int_equal(ask(requests, 1), -EHOSTDOWN);
    assert_int_equal(ask(requests, 2), -ENOENT);
    assert_int_equal(answer_all(requests, -SECOND_US), 1);
    assert_int_equal(ask(requests, 1), -EHOSTDOWN);
    on_demand_free(requests);
}

static void requests_and_answers_are_bounded(void **state G_GNUC_UNUSED)
{
    struct on_demand *requests = new_requests(2, 3, 0);
    for (int key = 1; key <= 3; key++)
        ask(requests, key);
    assert_int_equal(answer_all(requests, TIME_MAX), 12);
    ask(requests, 3);
    ask(requests, 4);
    assert_int_equal(answer_all(requests, TIME_MAX), 34);
    assert_int_equal(ask(requests, 2), -ENOENT);
    assert_int_equal(ask(requests, 1), -EHOSTDOWN);
    on_demand_free(requests);
}

static void only_new_requests_count_for_the_rate_limit(void **state G_GNUC_UNUSED)
{
    struct on_demand *requests = new_requests(9, 9, 3);
    for (int i = 2; i < 20; i++)
        ask(requests, i / 2);
    /* A fourth passes as soon as the clock has moved at all. */
    const int keys = answer_all(requests, TIME_MAX);
    assert_true(keys == 123 || keys / 10 == 123);
    assert_int_equal(ask(requests, 1), -ENOENT);
    on_demand_free(requests);
}

static void one_users_requests_do_not_count_for_another(void **state G_GNUC_UNUSED)
{
    struct on_demand *requests = new_requests(9, 9, 5);
    for (int key = 1; key <= 8; key++)
        ask(requests, key);
    on_demand_ask_as(requests, &(int){9}, 2001, 0, NULL);
    assert_int_equal(answer_all(requests, -SECOND_US), 12349);

    for (int key = 1; key <= 8; key++)
        ask(requests, key);
    on_demand_ask_as(requests, &(int){9}, 2001, 0, NULL);
    /* A sixth passes as soon as the clock has moved at all. */
    const int keys = answer_all(requests, 0);
    assert_true(keys == 19 || (keys / 100 == 1 && keys % 10 == 9));
    on_demand_free(requests);
}

static void *wait_for_frames(void *requests)
{
    struct reply reply = {0};
    const int r = on_demand_ask(requests, &(int){1}, TIME_MAX, &reply);
    return r == 0 ? g_string_free(reply.frames, false) : NULL;
}

static GThread *start_waiter(struct on_demand *requests)
{
    GThread *waiter = g_thread_new("waiter", wait_for_frames, requests);
    for (uint64_t seen = 0; !on_demand_next(requests, &(int){0});)
        assert_true(threads_await(parts.threads, &seen, TIME_MAX));
    return waiter;
}

static void a_waiter_gets_even_an_answer_that_is_not_kept(void **state G_GNUC_UNUSED)
{
    struct on_demand *requests = new_requests(1, 1, 0);
    GThread *waiter = start_waiter(requests);
    g_auto(Reply) reply = {.frames = g_string_new("abc")};
    on_demand_answer(requests, &(int){1}, 0, &reply, 0);
    g_autofree char *frames = g_thread_join(waiter);
    assert_string_equal(frames, "abc");
    on_demand_free(requests);
}

static void a_failed_round_ends_the_wait_but_not_the_request(void **state G_GNUC_UNUSED)
{
    struct on_demand *requests = new_requests(1, 1, 0);
    GThread *waiter = start_waiter(requests);
    slurm.failing[FETCH_ENDED] = EHOSTDOWN;
    assert_false(round_of(THREAD_ENDED));
    assert_null(g_thread_join(waiter));
    assert_int_equal(answer_all(requests, 0), 1);
    on_demand_free(requests);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sync_test(equal_requests_are_one_and_answers_last_until_they_expire),
        sync_test(requests_and_answers_are_bounded),
        sync_test(only_new_requests_count_for_the_rate_limit),
        sync_test(one_users_requests_do_not_count_for_another),
        sync_test(a_waiter_gets_even_an_answer_that_is_not_kept),
        sync_test(a_failed_round_ends_the_wait_but_not_the_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

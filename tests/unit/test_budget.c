/* The per-user budget, and the work queues that take turns by it. */
#include "fs/limits/budget.h"
#include "fs/limits/work_queue.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/resource.h>

enum {
    ANA = 2001,
    BEN = 2002
};

static void whoever_has_most_loses_their_oldest(G_GNUC_UNUSED void **state)
{
    struct budget budget = {0};
    struct budget_charge charges[3];
    budget_add(&budget, ANA, &charges[0], &charges[0], 5);
    budget_add(&budget, BEN, &charges[1], &charges[1], 3);
    budget_add(&budget, BEN, &charges[2], &charges[2], 4);
    assert_int_equal(budget.total, 12);
    assert_int_equal(budget_used(&budget, BEN), 7);
    assert_ptr_equal(budget_oldest_of_largest(&budget), &charges[1]);

    budget_renew(&charges[1]);
    assert_ptr_equal(budget_oldest(&budget, BEN), &charges[2]);

    budget_remove(&budget, &charges[2]);
    budget_remove(&budget, &charges[2]);
    assert_int_equal(budget.total, 8);
    assert_ptr_equal(budget_oldest_of_largest(&budget), &charges[0]);

    budget_remove(&budget, &charges[0]);
    budget_remove(&budget, &charges[1]);
    assert_int_equal(budget_used(&budget, BEN), 0);
    assert_null(budget_oldest_of_largest(&budget));
    assert_null(budget_next_in_turn(&budget));
}

/* The queue under test has one thread, which `block` holds until the test has queued the rest. */
static GAsyncQueue *started;
static GAsyncQueue *released;
static GString *order;

static void block(void *data)
{
    g_async_queue_push(started, data);
    g_async_queue_pop(released);
}

static void note(void *letter)
{
    g_string_append(order, letter);
}

static struct work_queue *blocked_queue(void)
{
    started = g_async_queue_new();
    released = g_async_queue_new();
    order = g_string_new(NULL);
    struct work_queue *queue = work_queue_new(WORK_WAKEUP);
    assert_int_equal(work_queue_push(queue, 0, block, queue), 0);
    g_async_queue_pop(started);
    return queue;
}

static char *finish(struct work_queue *queue)
{
    g_async_queue_push(released, queue);
    work_queue_free(queue);
    g_async_queue_unref(started);
    g_async_queue_unref(released);
    return g_string_free(order, FALSE);
}

static void users_take_turns(G_GNUC_UNUSED void **state)
{
    struct work_queue *queue = blocked_queue();
    static const char *const letters[] = {"a", "b", "c", "d", "X", "Y"};
    for (size_t i = 0; i < G_N_ELEMENTS(letters); i++)
        assert_int_equal(work_queue_push(queue, i < 4 ? ANA : BEN, note, (void *)letters[i]), 0);
    g_autofree char *ran = finish(queue);
    assert_string_equal(ran, "aXbYcd");
}

static void a_full_queue_refuses_only_that_user(G_GNUC_UNUSED void **state)
{
    struct work_queue *queue = blocked_queue();
    for (int i = 0; i < WORK_MAX_QUEUED_PER_USER; i++)
        assert_int_equal(work_queue_push(queue, ANA, note, ""), 0);
    assert_int_equal(work_queue_push(queue, ANA, note, "a"), -EBUSY);
    assert_int_equal(work_queue_push(queue, BEN, note, "b"), 0);
    g_autofree char *ran = finish(queue);
    assert_string_equal(ran, "b");
}

static void withdrawn_work_is_not_run(G_GNUC_UNUSED void **state)
{
    struct work_queue *queue = blocked_queue();
    static char letters[][2] = {"a", "b", "c"};
    for (size_t i = 0; i < G_N_ELEMENTS(letters); i++)
        assert_int_equal(work_queue_push(queue, ANA, note, letters[i]), 0);
    assert_true(work_queue_withdraw(queue, ANA, letters[1]));
    assert_false(work_queue_withdraw(queue, 0, queue));
    g_autofree char *ran = finish(queue);
    assert_string_equal(ran, "ac");
}

static void one_user_never_has_all_threads(G_GNUC_UNUSED void **state)
{
    enum {
        BLOCKED = 20
    };
    started = g_async_queue_new();
    released = g_async_queue_new();
    order = g_string_new(NULL);
    struct work_queue *queue = work_queue_new(WORK_SCAN);
    for (int i = 0; i < BLOCKED; i++)
        assert_int_equal(work_queue_push(queue, ANA, block, queue), 0);
    g_async_queue_pop(started);
    g_async_queue_pop(started);
    assert_int_equal(work_queue_push(queue, BEN, block, queue), 0);
    g_async_queue_pop(started);
    assert_false(work_queue_withdraw(queue, BEN, queue));
    for (int i = 0; i < BLOCKED; i++)
        g_async_queue_push(released, queue);
    g_free(finish(queue));
}

static void note_niceness(void *niceness)
{
    *(int *)niceness = getpriority(PRIO_PROCESS, 0);
    g_async_queue_push(started, niceness);
}

static void a_scan_has_a_low_priority_while_its_user_has_more_queued(G_GNUC_UNUSED void **state)
{
    started = g_async_queue_new();
    released = g_async_queue_new();
    order = g_string_new(NULL);
    struct work_queue *queue = work_queue_new(WORK_SCAN);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(work_queue_push(queue, ANA, block, queue), 0);
        g_async_queue_pop(started);
    }
    int first = 0;
    int last = 0;
    int bens = 0;
    assert_int_equal(work_queue_push(queue, ANA, note_niceness, &first), 0);
    assert_int_equal(work_queue_push(queue, ANA, note_niceness, &last), 0);
    assert_int_equal(work_queue_push(queue, BEN, note_niceness, &bens), 0);
    assert_ptr_equal(g_async_queue_pop(started), &bens);
    g_async_queue_push(released, queue);
    g_free(finish(queue));

    const int usual = getpriority(PRIO_PROCESS, 0);
    assert_int_equal(first, MIN(usual + 10, 19));
    assert_int_equal(last, usual);
    assert_int_equal(bens, usual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whoever_has_most_loses_their_oldest),
        cmocka_unit_test(users_take_turns),
        cmocka_unit_test(withdrawn_work_is_not_run),
        cmocka_unit_test(one_user_never_has_all_threads),
        cmocka_unit_test(a_scan_has_a_low_priority_while_its_user_has_more_queued),
        cmocka_unit_test(a_full_queue_refuses_only_that_user),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

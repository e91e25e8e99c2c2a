#include "cache/sync/rollup_table.h"
#include "tests/unit/scripted_sync.h"

static uint32_t reader;

static bool any(void *data G_GNUC_UNUSED, const struct association *association G_GNUC_UNUSED)
{
    return true;
}

/* The CPU-seconds, or a negative errno. */
static int64_t sum(struct fixture *f, int64_t from, int64_t to)
{
    g_autoptr(Site) site = publisher_site(parts.publisher);
    struct rollups sums;
    const int r = rollup_copy_sum(rollups, reader, site, (struct period){from, to}, any, NULL,
                                  &f->arena, &sums);
    return r < 0 ? r : sums.n_associations > 0 ? (int64_t)sums.associations[0].seconds.cpus : 0;
}

/* The cluster's idle CPU-seconds, or a negative errno. */
static int64_t idle(struct fixture *f, int64_t from, int64_t to)
{
    struct cluster_rollups sums;
    int64_t result =
        rollup_copy_clusters(rollups, reader, (struct period){from, to}, &f->arena, &sums);
    for (uint32_t i = 0; result >= 0 && i < sums.n_rows; i++)
        result += (int64_t)sums.rows[i].seconds[CLUSTER_IDLE];
    return result;
}

/* A midnight of the machine's zone, in a month without a change of the clocks. */
static int64_t start_usage(void)
{
    g_autoptr(GDateTime) day = g_date_time_new_local(2025, 1, 10, 0, 0, 0);
    const int64_t start = g_date_time_to_unix(day);
    slurm.busy = (struct period){start, start + 3 * DAY_S};
    return start;
}

static void the_copy_waits_for_the_history_and_then_answers_whole_days(void **state)
{
    const int64_t start = start_usage();
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(rollup_copy_oldest_usage(rollups), start);
    assert_int_equal(sum(*state, TIME_MIN, TIME_MAX), -EAGAIN);
    catch_up();
    const uint64_t gaps_added = checkpoint_get(parts.checkpoint).gaps_added;
    assert_false(rollup_copy_was_tried(rollups, gaps_added));
    assert_true(round_of(THREAD_ROLLUPS));
    assert_true(rollup_copy_was_tried(rollups, gaps_added));
    assert_int_equal(sum(*state, TIME_MIN, TIME_MAX), 3 * DAY_S);
    assert_int_equal(sum(*state, start + DAY_S, start + 9 * DAY_S), 2 * DAY_S);
}

static void part_of_a_day_is_kept_until_its_month_changes(void **state)
{
    const int64_t start = start_usage();
    catch_up();
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(sum(*state, start, start + 5 * HOUR_S), -EAGAIN);
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(sum(*state, start, start + 5 * HOUR_S), 5 * HOUR_S);

    slurm.busy.from += HOUR_S;
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(sum(*state, start, start + 5 * HOUR_S), -EAGAIN);
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(sum(*state, start, start + 5 * HOUR_S), 4 * HOUR_S);
}

static void one_users_parts_of_days_leave_room_for_anothers(void **state)
{
    const int64_t start = start_usage();
    catch_up();
    assert_true(round_of(THREAD_ROLLUPS));
    /* After a failed round, nobody waits for an answer. */
    slurm.failing[FETCH_CLUSTER_USAGE] = EHOSTDOWN;
    assert_false(round_of(THREAD_ROLLUPS));
    slurm.failing[FETCH_CLUSTER_USAGE] = 0;

    reader = 2001;
    for (int64_t hour = 0; hour < 3 * 24; hour++) {
        const int64_t from = start + hour * HOUR_S;
        assert_int_equal(sum(*state, from, from + HOUR_S), -EAGAIN);
        assert_int_equal(idle(*state, from, from + HOUR_S), -EAGAIN);
    }

    reader = 2002;
    assert_int_equal(sum(*state, start, start + 5 * HOUR_S), -EAGAIN);
    assert_int_equal(idle(*state, start, start + 5 * HOUR_S), -EAGAIN);
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(sum(*state, start, start + 5 * HOUR_S), 5 * HOUR_S);
    assert_int_equal(idle(*state, start, start + 5 * HOUR_S), 2 * 5 * HOUR_S);
}

static void usage_that_slurmdbd_would_hide_is_not_copied(void **state)
{
    start_usage();
    slurm.entities.sees_everything = false;
    slurm.entities.dbd_privacy = PRIVACY_SOME;
    catch_up();
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(slurm.asked[FETCH_USAGE], 0);
    assert_int_equal(sum(*state, TIME_MIN, TIME_MAX), -EACCES);
    assert_int_equal(idle(*state, TIME_MIN, TIME_MAX), 2 * 3 * DAY_S);
}

static void a_clusters_usage_is_summed_over_whole_hours(void **state)
{
    const int64_t start = start_usage();
    assert_int_equal(idle(*state, TIME_MIN, TIME_MAX), -EAGAIN);
    catch_up();
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(idle(*state, start + DAY_S, TIME_MAX), 2 * 2 * DAY_S);
    assert_int_equal(idle(*state, TIME_MIN, start), 0);
    assert_int_equal(idle(*state, start, start), 0);

    const int64_t from = start + 20 * HOUR_S + 59 * MINUTE_S, to = start + 2 * DAY_S + 1;
    for (int part_day = 0; part_day < 2; part_day++) {
        assert_int_equal(idle(*state, from, to), -EAGAIN);
        assert_true(round_of(THREAD_ROLLUPS));
    }
    assert_int_equal(idle(*state, from, to), 2 * (4 + 24 + 1) * HOUR_S);

    slurm.busy.to = start + 2 * DAY_S;
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(idle(*state, from, to), -EAGAIN);
}

static void todays_hours_of_a_cluster_count_once_and_need_no_request(void **state)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    const int64_t hour = g_date_time_to_unix(now) - g_date_time_get_minute(now) * MINUTE_S -
                         g_date_time_get_second(now);
    slurm.busy = (struct period){hour - 2 * DAY_S, hour + HOUR_S};
    catch_up();
    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(idle(*state, TIME_MIN, TIME_MAX), 2 * 49 * HOUR_S);
    /* Unless midnight has passed meanwhile. */
    if (wall_now() < hour + HOUR_S)
        assert_int_equal(idle(*state, hour, TIME_MAX), 2 * HOUR_S);
}

static void a_cache_of_the_first_release_gets_the_clusters_usage(void **state)
{
    start_usage();
    catch_up();
    assert_true(round_of(THREAD_ROLLUPS));
    struct txn *txn;
    const struct key all = rollup_key(ROLLUP_CLUSTERS, 0, NULL, 0);
    assert_int_equal(store_write(parts.store, &txn), 0);
    assert_int_equal(table_remove(txn, TABLE_ROLLUPS, &all, &all), 0);
    assert_int_equal(txn_commit(txn), 0);
    assert_int_equal(sum(*state, TIME_MIN, TIME_MAX), 3 * DAY_S);
    assert_int_equal(idle(*state, TIME_MIN, TIME_MAX), -EAGAIN);

    assert_true(round_of(THREAD_ROLLUPS));
    assert_int_equal(idle(*state, TIME_MIN, TIME_MAX), 2 * 3 * DAY_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sync_test(the_copy_waits_for_the_history_and_then_answers_whole_days),
        sync_test(part_of_a_day_is_kept_until_its_month_changes),
        sync_test(one_users_parts_of_days_leave_room_for_anothers),
        sync_test(usage_that_slurmdbd_would_hide_is_not_copied),
        sync_test(a_clusters_usage_is_summed_over_whole_hours),
        sync_test(todays_hours_of_a_cluster_count_once_and_need_no_request),
        sync_test(a_cache_of_the_first_release_gets_the_clusters_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The cache of results: eviction, expiry, and the ids of a file's versions. */
#include "fs/kernel/file.h"
#include "tests/unit/unit.h"

enum {
    ANA = 2001,
    BEN = 2002
};

static int set_up(void **state)
{
    *state = result_cache_new();
    return 0;
}

static int tear_down(void **state)
{
    result_cache_free(*state);
    return 0;
}

static void put(struct result_cache *cache, enum pool pool, uint64_t id, uint64_t size_mib,
                uint32_t uid)
{
    g_auto(Result)
        result = {.bytes = g_bytes_new("x", 1), .indirect_bytes = size_mib << 20, .pool = pool};
    result_cache_put(cache, id, &result, uid);
}

static bool has(struct result_cache *cache, uint64_t id)
{
    g_auto(Result) result = {0};
    return result_cache_get(cache, id, &result);
}

/* POOL_MEMORY has room for 32 MiB. */
static void a_flood_evicts_only_its_own_user_and_pool(void **state)
{
    put(*state, POOL_MEMORY, 1, 5, BEN);
    put(*state, POOL_LISTINGS, 2, 5, ANA);
    for (uint64_t id = 100; id < 200; id++)
        put(*state, POOL_MEMORY, id, 5, ANA);
    assert_true(has(*state, 1) && has(*state, 2));
    for (uint64_t id = 100; id < 200; id++)
        assert_int_equal(has(*state, id), id >= 195);
}

static void a_result_larger_than_its_pool_evicts_nobody_else(void **state)
{
    put(*state, POOL_MEMORY, 1, 1, BEN);
    put(*state, POOL_MEMORY, 2, 100, ANA);
    assert_true(has(*state, 2));
    assert_true(has(*state, 1));
    put(*state, POOL_MEMORY, 3, 1, BEN);
    assert_true(has(*state, 1) && has(*state, 3));
    assert_false(has(*state, 2));
}

static void a_flood_does_not_evict_a_result_that_another_user_shares(void **state)
{
    put(*state, POOL_MEMORY, 1, 5, BEN);
    put(*state, POOL_MEMORY, 1, 5, ANA);
    put(*state, POOL_MEMORY, 1, 5, ANA);

    put(*state, POOL_MEMORY, 2, 5, ANA);
    g_auto(Result) latest = {0};
    assert_true(result_cache_get(*state, 2, &latest));
    result_cache_put(*state, 2, &latest, BEN);

    for (uint64_t id = 100; id < 200; id++)
        put(*state, POOL_MEMORY, id, 5, ANA);
    assert_true(has(*state, 1));
    assert_true(has(*state, 2));
    for (uint64_t id = 100; id < 200; id++)
        assert_int_equal(has(*state, id), id >= 196);
}

static void room_for_a_new_result_is_taken_only_from_a_user_who_has_more(void **state)
{
    put(*state, POOL_DISK, 1, 10, BEN);
    put(*state, POOL_DISK, 2, 10, ANA);
    put(*state, POOL_DISK, 3, 100, ANA);
    assert_true(result_cache_make_room(*state, POOL_DISK, BEN, 1 << 20, 5 << 20));
    assert_false(has(*state, 2));

    /* Nothing is evicted in vain. */
    assert_false(result_cache_make_room(*state, POOL_DISK, ANA, 20 << 20, 105 << 20));
    assert_true(has(*state, 3));
    assert_true(result_cache_make_room(*state, POOL_DISK, ANA, 20 << 20, 100 << 20));
    assert_false(has(*state, 3));
    assert_false(result_cache_make_room(*state, POOL_DISK, ANA, 20 << 20, 1));
    assert_true(has(*state, 1));
}

static void a_file_expires_once_the_kernel_has_forgotten_it(void **state)
{
    put(*state, POOL_MEMORY, 1, 0, ANA);
    put(*state, POOL_DISK, 2, 0, ANA);
    result_cache_count_lookups(*state, 1, 2);
    result_cache_count_lookups(*state, 2, 1);
    result_cache_count_lookups(*state, 1, -1);
    result_cache_expire(*state, g_get_monotonic_time() + G_TIME_SPAN_MINUTE);
    assert_true(has(*state, 1) && has(*state, 2));

    result_cache_expire(*state, g_get_monotonic_time() + G_TIME_SPAN_DAY);
    assert_true(has(*state, 1));
    assert_false(has(*state, 2));

    result_cache_count_lookups(*state, 1, -1);
    result_cache_expire(*state, g_get_monotonic_time() + G_TIME_SPAN_MINUTE);
    assert_false(has(*state, 1));
}

static void the_latest_of_a_path_lasts_only_so_long(void **state)
{
    put(*state, POOL_MEMORY, 1, 0, ANA);
    g_auto(Result) result = {0};
    result_cache_set_latest(*state, 77, 1, 0);
    assert_false(result_cache_get_latest(*state, 77, &result));
    result_cache_set_latest(*state, 77, 1, G_TIME_SPAN_DAY);
    assert_true(result_cache_get_latest(*state, 77, &result));

    put(*state, POOL_MEMORY, 2, 100, ANA);
    assert_false(result_cache_get_latest(*state, 77, &result));
}

static struct node eff_of_job(uint64_t version)
{
    return (struct node){.entry = tree_find(DIR_JOB, "eff"), .job = 7, .version = version};
}

static uint64_t publish(struct result_cache *cache, uint64_t hash)
{
    const uint64_t id = node_id(eff_of_job(file_version(cache, eff_of_job(0), hash)));
    g_auto(Result) result = {.bytes = g_bytes_new("x", 1), .hash = hash, .pool = POOL_MEMORY};
    result_cache_put(cache, id, &result, ANA);
    return id;
}

static void colliding_versions_get_ids_of_their_own(void **state)
{
    const uint64_t hashes[] = {0x1ffff, 0x2ffff, 0x3ffff, 0x40000};
    assert_int_equal(node_id(eff_of_job(hashes[0])), node_id(eff_of_job(hashes[1])));

    uint64_t ids[G_N_ELEMENTS(hashes)];
    for (size_t i = 0; i < G_N_ELEMENTS(hashes); i++) {
        ids[i] = publish(*state, hashes[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(ids[i], ids[earlier]);
    }
    assert_int_equal(ids[0], node_id(eff_of_job(hashes[0])));
    for (size_t i = 0; i < G_N_ELEMENTS(hashes); i++)
        assert_int_equal(publish(*state, hashes[i]), ids[i]);
}

#define cache_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cache_test(a_flood_evicts_only_its_own_user_and_pool),
        cache_test(a_result_larger_than_its_pool_evicts_nobody_else),
        cache_test(a_flood_does_not_evict_a_result_that_another_user_shares),
        cache_test(room_for_a_new_result_is_taken_only_from_a_user_who_has_more),
        cache_test(a_file_expires_once_the_kernel_has_forgotten_it),
        cache_test(the_latest_of_a_path_lasts_only_so_long),
        cache_test(colliding_versions_get_ids_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The table of slots: lookup counts, eviction and limits. */
#include "fs/limits/slot.h"
#include "tests/unit/unit.h"

#include <errno.h>

enum {
    ANA = 2001,
    BEN = 2002
};

static GString *evicted;

static bool parent_is_busy;

static enum eviction note_eviction(G_GNUC_UNUSED void *data, const struct slot *slot,
                                   bool is_urgent)
{
    if (parent_is_busy && !is_urgent)
        return EVICTION_LATER;
    if (g_str_has_prefix(slot->name, "busy"))
        return EVICTION_IN_USE;
    g_string_append_printf(evicted, "%s ", slot->name);
    return EVICTION_QUEUED;
}

static int set_up(void **state)
{
    evicted = g_string_new(NULL);
    parent_is_busy = false;
    *state = slot_table_new(NULL, note_eviction, NULL);
    return 0;
}

static int tear_down(void **state)
{
    slot_table_free(*state);
    g_string_free(evicted, TRUE);
    return 0;
}

/* Returns the slot's number, or a negative errno. */
static int enter(struct slot_table *table, uint32_t uid, uint32_t parent, const char *prefix,
                 int index)
{
    g_autofree char *path = g_strdup_printf("%s%d", prefix, index);
    g_autoptr(Slot) wanted = slot_new(NULL, path, NULL);
    wanted->parent_number = parent;
    g_autoptr(Slot) slot = NULL;
    return slot_table_enter(table, wanted, uid, &slot) ?: (int)slot->number;
}

static void a_slot_lasts_until_every_lookup_is_forgotten(void **state)
{
    const int number = enter(*state, ANA, 0, "/a", 0);
    assert_true(number > 0);
    assert_int_equal(enter(*state, BEN, 0, "/a", 0), number);
    slot_table_forget(*state, number, 1);
    g_autoptr(Slot) slot = slot_table_get(*state, number, ANA);
    assert_string_equal(slot->path, "/a0");

    slot_table_forget(*state, number, 1);
    assert_null(slot_table_get(*state, number, ANA));
    assert_int_equal(enter(*state, ANA, 0, "/a", 0), number + 1);
}

static void a_user_loses_their_oldest_but_not_its_parent(void **state)
{
    assert_true(enter(*state, BEN, 0, "/b", 0) > 0);
    const int parent = enter(*state, ANA, 0, "/a", 0);
    for (int i = 0; i <= SLOTS_CACHED_PER_USER; i++)
        assert_true(enter(*state, ANA, parent, "/a0/c", i) > 0);
    assert_string_equal(evicted->str, "c0 c1 ");
}

static void a_user_does_not_evict_what_another_uses(void **state)
{
    const int bens = enter(*state, ANA, 0, "/users/ben", 0);
    slot_unref(slot_table_get(*state, bens, BEN));
    slot_unref(slot_table_get(*state, bens, ANA));
    for (int i = 0; i <= SLOTS_CACHED_PER_USER; i++)
        assert_true(enter(*state, ANA, 0, "/a", i) > 0);
    assert_string_equal(evicted->str, "a0 ");

    for (int i = 0; i < SLOTS_CACHED_PER_USER; i++)
        assert_true(enter(*state, BEN, 0, "/b", i) > 0);
    assert_string_equal(evicted->str, "a0 ben0 ");
}

static void a_user_who_holds_too_many_is_refused_alone(void **state)
{
    int last = 0;
    for (int i = 0; i < SLOTS_MAX_PER_USER; i++)
        last = enter(*state, ANA, 0, "/a", i);
    assert_true(last > 0);
    assert_int_equal(enter(*state, ANA, 0, "/more", 0), -EMFILE);
    assert_true(enter(*state, BEN, 0, "/b", 0) > 0);
    slot_table_forget(*state, last, 1);
    assert_true(enter(*state, ANA, 0, "/more", 0) > 0);
}

static void an_eviction_is_put_off_until_it_is_urgent(void **state)
{
    parent_is_busy = true;
    int entered = 0;
    while (evicted->len == 0)
        assert_true(enter(*state, ANA, 0, "/a", entered++) > 0);
    assert_in_range(entered, SLOTS_CACHED_PER_USER + 2, SLOTS_MAX_PER_USER - 1);
}

static void a_slot_in_use_and_its_parent_are_passed_over(void **state)
{
    const int parent = enter(*state, ANA, 0, "/p", 0);
    assert_true(enter(*state, ANA, parent, "/p0/busy", 0) > 0);
    for (int i = 0; i < SLOTS_CACHED_PER_USER; i++)
        assert_true(enter(*state, ANA, 0, "/a", i) > 0);
    assert_string_equal(evicted->str, "a0 a1 ");
}

static void twenty_users_who_hold_all_they_can_leave_room(void **state)
{
    int entered = 0;
    for (uint32_t uid = 1; uid <= 20; uid++) {
        int r = 0;
        while ((r = enter(*state, uid, 0, "/a", entered)) > 0)
            entered++;
        assert_int_equal(r, -EMFILE);
    }
    for (int i = 0; i < 20; i++)
        assert_true(enter(*state, 0, 0, "/b", i) > 0);
}

#define table_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        table_test(a_slot_lasts_until_every_lookup_is_forgotten),
        table_test(a_user_loses_their_oldest_but_not_its_parent),
        table_test(a_user_does_not_evict_what_another_uses),
        table_test(a_user_who_holds_too_many_is_refused_alone),
        table_test(an_eviction_is_put_off_until_it_is_urgent),
        table_test(a_slot_in_use_and_its_parent_are_passed_over),
        table_test(twenty_users_who_hold_all_they_can_leave_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

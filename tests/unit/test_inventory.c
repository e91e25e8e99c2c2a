#include "backend/config/inventory.h"
#include "tests/unit/scratch_file.h"

#define BOUGHT 1655251200  /* 2022-06-15T00:00:00Z */
#define RETIRES 1813017600 /* five years later */

static int load(const char *text, struct inventory **ret_inventory, GError **error)
{
    const struct config config = {.node_life_months = 60};
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(Sheet) sheet = NULL;
    const int r = sheet_parse(text, &sheet, error);
    return r < 0 ? r : inventory_read(sheet, &config, utc, ret_inventory, error);
}

static void every_layout_gives_the_same_asset(void **state G_GNUC_UNUSED)
{
    static const char *const texts[] = {
        "node,serial,purchased\ng01,007,2022-06-15\n",
        ("Our nodes, by rack\r\n\r\nRack;Purchase Date;Purchase price;HOSTNAME;S/N\r\n"
         "A;15.06.2022;9.000,00;G01.example.org;007\r\n;;;;\r\nB;;;g02;\r\n;;9.000,00;Total;\r\n"),
        "Name\tSerial number\tBought\tLife (years)\ng[01-04]\t007\t6/15/22\t5\n",
        "node|serial|acquired|life_months|warranty end\n g01 | 007 | 15 Jun 2022 | 60 | soon\n",
        "node,serial,purchased,life_years,End of life\ng01,007,2022-06-15,1,2027-06-15\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Inventory) inventory = NULL;
        g_autoptr(GError) error = NULL;
        if (load(texts[i], &inventory, &error) < 0)
            fail_msg("%s\n%s", error->message, texts[i]);
        const struct asset *asset = inventory_find(inventory, "g01");
        assert_non_null(asset);
        assert_string_equal(asset->serial, "007");
        assert_int_equal(asset->purchased, BOUGHT);
        assert_int_equal(asset->retires, RETIRES);
        assert_null(inventory_find(inventory, "g05"));
    }
}

static void months_left_are_whole_and_never_negative(void **state G_GNUC_UNUSED)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    const struct asset asset = {.purchased = BOUGHT, .retires = RETIRES};
    assert_int_equal(asset_months_left(&asset, utc, BOUGHT), 60);
    assert_int_equal(asset_months_left(&asset, utc, BOUGHT + DAY_S), 59);
    assert_int_equal(asset_months_left(&asset, utc, RETIRES + 99 * DAY_S), 0);
    assert_int_equal(asset_months_left(&(struct asset){0}, utc, BOUGHT), UNKNOWN);
}

static void a_refusal_names_the_column_or_the_line(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"g01,007,2022-06-15\n", "no header such as node,serial,purchased"},
        {"host,name,serial\na,b,c\n", "\"host\" and \"name\" are ambiguous"},
        {"node,purchased\ng01,01/06/2022\n", "line 2: \"01/06/2022\" is ambiguous"},
        {"node,purchased,life\ng01,2022-06-15,5\n", "\"life\" is ambiguous"},
        {"node,serial\ng[01-02],a\ng02,b\n", "line 3: g02 is described otherwise on line 2"},
        {"node,serial\ng[01,a\n", "line 2: \"g[01\" is not a node"},
        {"node,serial\ng[1-60000],a\nh[1-60000],b\n", "line 3: more than the limit of 100000"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Inventory) inventory = NULL;
        g_autoptr(GError) error = NULL;
        const int r = load(cases[i][0], &inventory, &error);
        assert_refusal(r, error, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_asset),
        cmocka_unit_test(months_left_are_whole_and_never_negative),
        cmocka_unit_test(a_refusal_names_the_column_or_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

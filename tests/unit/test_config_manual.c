/* The manual and the commented configuration keep up with the table of keys. */
#include "backend/config/keys.h"
#include "tests/unit/scratch_file.h"

#define SAMPLE "scripts/packaging/acctfs.conf"

static char *contents(const char *path)
{
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

/* `pattern` has one %s, for the key. */
static void assert_every_key(const char *path, const char *pattern)
{
    g_autofree char *text = contents(path);
    for (const struct config_key *key = config_keys; key->name; key++) {
        g_autofree char *line = g_strdup_printf(pattern, key->name);
        if (!g_regex_match_simple(line, text, G_REGEX_MULTILINE, 0))
            fail_msg("%s lacks the key %s", path, key->name);
    }
}

static void every_key_has_an_entry_and_an_example(void **state G_GNUC_UNUSED)
{
    assert_every_key("docs/man/acctfs.conf.5.scd", "^(\\*\\w+\\*, )*\\*%s\\*(,.*)?$");
    assert_every_key(SAMPLE, "^#%s = ");
}

static void the_sample_loads_as_it_is_and_with_every_key_set(void **state G_GNUC_UNUSED)
{
    g_autoptr(Config) plain = NULL;
    assert_int_equal(config_load(SAMPLE, NULL, &plain, NULL), 0);
    assert_int_equal(plain->n_prices, 0);

    g_autofree char *text = contents(SAMPLE);
    g_autoptr(GRegex) marks = g_regex_new("^#(?=\\S)", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *uncommented = g_regex_replace_literal(marks, text, -1, 0, "", 0, NULL);
    g_auto(ScratchFile) file = scratch_file(uncommented);
    g_autoptr(Config) full = NULL;
    g_autoptr(GError) error = NULL;
    if (config_load(file.path, NULL, &full, &error) < 0)
        fail_msg("%s", error->message);
    assert_true(full->n_prices == 3 && full->n_powers == 1 && full->n_allocations == 1);
    assert_true(full->poll_s == plain->poll_s && full->pue == plain->pue &&
                full->share == plain->share && full->node_life_months == plain->node_life_months &&
                full->sample_interval_s == plain->sample_interval_s &&
                full->spool_keep_days == plain->spool_keep_days);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_has_an_entry_and_an_example),
        cmocka_unit_test(the_sample_loads_as_it_is_and_with_every_key_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

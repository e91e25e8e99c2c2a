#include "backend/model/job_name.h"
#include "tests/unit/unit.h"

#include <errno.h>

static void names_parse_and_print_back(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        struct job_name name;
    } cases[] = {
        {"1234", {JOB_NAME_PLAIN, 1234, 0, 0, "sol"}},
        {"4294967295", {JOB_NAME_PLAIN, UINT32_MAX, 0, 0, "sol"}},
        {"1234_0", {JOB_NAME_TASK, 1234, 0, 0, "sol"}},
        {"1234_pending", {JOB_NAME_PENDING_TASKS, 1234, 0, 0, "sol"}},
        {"1234+1", {JOB_NAME_COMPONENT, 1234, 1, 0, "sol"}},
        {"1234@luna", {JOB_NAME_PLAIN, 1234, 0, 0, "luna"}},
        {"1234~1736862668", {JOB_NAME_PLAIN, 1234, 0, 1736862668, "sol"}},
        {"1234_7~1736862668@a_b-2", {JOB_NAME_TASK, 1234, 7, 1736862668, "a_b-2"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct job_name name;
        char text[JOB_NAME_BYTES];
        assert_int_equal(job_name_parse(cases[i].text, "sol", &name), 0);
        assert_int_equal(name.kind, cases[i].name.kind);
        assert_int_equal(name.id, cases[i].name.id);
        assert_int_equal(name.index, cases[i].name.index);
        assert_int_equal(name.submit, cases[i].name.submit);
        assert_string_equal(name.cluster, cases[i].name.cluster);
        assert_string_equal(job_name_format(&name, "sol", text), cases[i].text);
    }
}

static void other_spellings_are_refused(void **state G_GNUC_UNUSED)
{
    g_auto(GStrv) cases =
        g_strsplit("|0|012|+1|-1| 1|1 |4294967296|99999999999999999999999|1_|1_01|"
                   "1+|1_2_3|1_2+3|1_pendingx|1_[1-3]|1.batch|1~|1~0|1~2~3|"
                   "1~9223372036854775808|1@|1@sol|1@a/b|@luna|eff",
                   "|", -1);
    struct job_name name;
    for (char **text = cases; *text; text++)
        if (job_name_parse(*text, "sol", &name) != -EINVAL)
            fail_msg("\"%s\" was accepted", *text);
}

static void the_longest_name_fits(void **state G_GNUC_UNUSED)
{
    g_autofree char *cluster = g_strnfill(CLUSTER_NAME_BYTES - 1, 'c');
    g_autofree char *longest =
        g_strconcat("4294967295_4294967295~9223372036854775807@", cluster, NULL);
    g_autofree char *too_long = g_strconcat(longest, "c", NULL);
    struct job_name name;
    char text[JOB_NAME_BYTES];
    assert_int_equal(job_name_parse(longest, "sol", &name), 0);
    assert_string_equal(job_name_format(&name, "sol", text), longest);
    assert_int_equal(job_name_parse(too_long, "sol", &name), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_parse_and_print_back),
        cmocka_unit_test(other_spellings_are_refused),
        cmocka_unit_test(the_longest_name_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

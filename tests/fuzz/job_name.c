/* A name that parses is spelled exactly as acctfs would spell it. */
#include "backend/model/job_name.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    g_autofree char *text = g_strndup((const char *)bytes, size_bytes);
    struct job_name name;
    char spelled[JOB_NAME_BYTES];
    if (job_name_parse(text, "sol", &name) == 0)
        g_assert_cmpstr(job_name_format(&name, "sol", spelled), ==, text);
    return 0;
}

/* A list is counted as it expands, and contains each name that it gives. */
#include "backend/model/nodeset.h"

#include <glib.h>
#include <stdint.h>

enum {
    MOST_VISITS = 200
};

struct visits {
    const char *list;
    int count;
};

static bool check_node(const char *node, void *data)
{
    struct visits *visits = data;
    g_assert_true(nodeset_contains(visits->list, node));
    return ++visits->count < MOST_VISITS;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    g_autofree char *list = g_strndup(size_bytes > 0 ? (const char *)data : "", size_bytes);
    struct visits visits = {list, 0};
    const int count = nodeset_count(list);
    g_assert_cmpint(nodeset_each(list, check_node, &visits), ==, MIN(count, 0));
    g_assert_cmpint(visits.count, ==, CLAMP(count, 0, MOST_VISITS));
    if (nodeset_contains(list, "n11111111111111111111"))
        g_assert_cmpint(count, !=, 0);
    return 0;
}

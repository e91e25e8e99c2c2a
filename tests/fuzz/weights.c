/* TRESBillingWeights give finite weights, each TRES once, whatever the text holds. */
#include "backend/slurm/parse.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    g_autofree char *text = g_strndup(size_bytes > 0 ? (const char *)bytes : "", size_bytes);
    g_auto(Arena) arena = {0};
    struct weights weights = {0};
    parse_weights(text, &arena, &weights);
    for (uint32_t i = 0; i < weights.n_terms; i++) {
        g_assert_true(isfinite(weights.terms[i].per_unit));
        g_assert_cmpstr(weights.terms[i].tres, !=, "");
        for (uint32_t j = 0; j < i; j++)
            g_assert_cmpstr(weights.terms[i].tres, !=, weights.terms[j].tres);
    }
    return 0;
}

#include "fs/render/view/view_totals.h"

#include <xxhash.h>

struct query_scope view_scope(const struct render *render, const struct query *query)
{
    return (struct query_scope){query,
                                render->txn,
                                render->site,
                                render->now,
                                render->progress.as_of,
                                .cancelled = render->cancelled};
}

struct totals_request view_request(const struct render *render, const struct query *query)
{
    return (struct totals_request){.scope = view_scope(render, query)};
}

/* Hashes everything that the totals depend on, except the query, the tables and `as_of`. */
static uint64_t hash_inputs(const struct totals_request *request)
{
    const struct query_scope *scope = &request->scope;
    const bool follows_clock = query_follows_clock(scope->query, scope->site, scope->now);
    const struct period period = query_period(scope->query, scope->site, scope->now);
    const int64_t inputs[] = {(int64_t)scope->site->version, (int64_t)txn_jobs_version(scope->txn),
                              follows_clock ? scope->now : 0, period.from, period.to};
    uint64_t hash = XXH3_64bits(inputs, sizeof(inputs));
    for (uint32_t i = 0; i < request->n_clusters; i++) {
        const int64_t times[] = {request->clusters[i].rolled_until,
                                 request->clusters[i].oldest_end};
        hash = XXH3_64bits_withSeed(times, sizeof(times), hash);
    }
    return hash;
}

int view_totals(struct render *render, const char *name, const struct totals_request *request,
                struct totals **ret_totals)
{
    const uint64_t id =
        result_hash(arena_printf(render->arena, "%s:%s", name, query_text(request->scope.query)));
    const uint64_t hash = hash_inputs(request);
    const int64_t as_of_us = request->scope.as_of * G_USEC_PER_SEC;
    g_auto(Result) cached = {0};
    if (result_cache_get(render->results, id, &cached) && cached.hash == hash) {
        const struct totals *totals = g_bytes_get_data(cached.bytes, NULL);
        if (cached.mtime_us == as_of_us || !totals->has_active_jobs) {
            *ret_totals = totals_ref(totals);
            return 0;
        }
    }

    const int r = totals_compute(request, ret_totals);
    if (r < 0)
        return r;
    struct totals *totals = totals_ref(*ret_totals);
    g_auto(Result) result = {.indirect_bytes = totals_bytes(totals),
                             .hash = hash,
                             .mtime_us = as_of_us,
                             .pool = POOL_TOTALS};
    result.bytes =
        g_bytes_new_with_free_func(totals, sizeof(*totals), (GDestroyNotify)totals_unref, totals);
    result_cache_put(render->results, id, &result, render->uid);
    return 0;
}

bool history_reaches(const struct progress *progress, int64_t time)
{
    return progress->complete || (progress->reaches_back != 0 && progress->reaches_back <= time);
}

struct period view_span(const struct totals *totals)
{
    struct period span = totals->period;
    if (span.from <= TIME_MIN)
        span.from = totals->stats.first_submit;
    if (span.to >= TIME_MAX)
        span.to = totals->stats.last_end;
    if (span.to != 0)
        span.to = MAX(span.to, span.from);
    return span;
}

struct short_text bin_name(uint32_t bin)
{
    const uint32_t width = 100 / HISTOGRAM_BINS;
    struct short_text result;
    result.length =
        (uint8_t)(bin + 1 < HISTOGRAM_BINS
                      ? g_snprintf(result.text, sizeof result.text, "%u-%u%%", bin * width,
                                   (bin + 1) * width)
                      : g_snprintf(result.text, sizeof result.text, "%u%%+", bin * width));
    return result;
}

double kwh_of(uint64_t energy_j)
{
    return divide_known(energy_j, JOULES_PER_KWH);
}

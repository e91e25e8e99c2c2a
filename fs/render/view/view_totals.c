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

struct sum_key sum_key_of(struct render *render, const char *name, const struct query_scope *scope,
                          uint64_t inputs_hash)
{
    const bool follows_clock = query_follows_clock(scope->query, scope->site, scope->now);
    const struct period period = query_period(scope->query, scope->site, scope->now);
    const int64_t inputs[] = {(int64_t)scope->site->version, (int64_t)txn_jobs_version(scope->txn),
                              follows_clock ? scope->now : 0, period.from, period.to};
    return (struct sum_key){
        .id = result_hash(arena_printf(render->arena, "%s:%s", name, query_text(scope->query))),
        .hash = XXH3_64bits_withSeed(inputs, sizeof(inputs), inputs_hash),
        .as_of_us = scope->as_of * G_USEC_PER_SEC,
    };
}

/* The mtime of a sum without active jobs, which does not depend on `as_of`. */
#define ANY_TIME_US INT64_MIN

GBytes *find_kept_sum(struct render *render, const struct sum_key *key)
{
    g_auto(Result) kept = {0};
    const bool is_true = result_cache_get(render->results, key->id, &kept) &&
                         kept.hash == key->hash &&
                         (kept.mtime_us == key->as_of_us || kept.mtime_us == ANY_TIME_US);
    return is_true ? g_steal_pointer(&kept.bytes) : NULL;
}

void keep_sum(struct render *render, const struct sum_key *key, struct result sum,
              bool has_active_jobs)
{
    sum.hash = key->hash;
    sum.mtime_us = has_active_jobs ? key->as_of_us : ANY_TIME_US;
    sum.pool = POOL_TOTALS;
    result_cache_put(render->results, key->id, &sum, render->uid);
}

static uint64_t hash_rolled_clusters(const struct totals_request *request)
{
    uint64_t hash = 0;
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
    const struct sum_key key =
        sum_key_of(render, name, &request->scope, hash_rolled_clusters(request));
    g_autoptr(GBytes) bytes = find_kept_sum(render, &key);
    if (bytes) {
        *ret_totals = totals_ref(g_bytes_get_data(bytes, NULL));
        return 0;
    }

    const int r = totals_compute(request, ret_totals);
    if (r < 0)
        return r;
    struct totals *totals = totals_ref(*ret_totals);
    bytes =
        g_bytes_new_with_free_func(totals, sizeof(*totals), (GDestroyNotify)totals_unref, totals);
    keep_sum(render, &key, (struct result){.bytes = bytes, .indirect_bytes = totals_bytes(totals)},
             totals->has_active_jobs);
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

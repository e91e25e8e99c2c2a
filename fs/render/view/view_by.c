/* VIEW/by/KEY[,KEY...][.tsv|.csv|.json]: a row for each value of the keys. */
#include "cache/query/pricing.h"
#include "cache/totals/row_order.h"
#include "fs/render/renderers.h"
#include "fs/render/view/tally_listing.h"
#include "fs/render/view/view_totals.h"
#include "fs/render/view/view_warnings.h"

#include <errno.h>
#include <inttypes.h>

enum {
    MAX_BY_KEYS = 3,
    MAX_BY_ROWS = 200000,
    /* A row takes over 500 bytes. So a user gets only one longer table at a time, on one thread. */
    SHORT_TABLE_ROWS = 25000,
};

/* Cuts the ending off the name. */
static enum table_format take_format(char *name)
{
    static const char *const endings[] = {
        [FORMAT_TSV] = ".tsv", [FORMAT_CSV] = ".csv", [FORMAT_JSON] = ".json"};
    for (enum table_format format = FORMAT_TSV; format <= FORMAT_JSON; format++) {
        if (g_str_has_suffix(name, endings[format])) {
            *strrchr(name, '.') = '\0';
            return format;
        }
    }
    return FORMAT_TEXT;
}

static bool parse_name(const char *name, enum table_format *ret_format,
                       struct grouping *ret_grouping)
{
    g_autofree char *keys = g_strdup(name);
    *ret_format = take_format(keys);
    return grouping_parse(keys, ret_grouping) && ret_grouping->n_keys > 0 &&
           ret_grouping->n_keys <= MAX_BY_KEYS;
}

int check_by_name(const char *name)
{
    enum table_format format;
    struct grouping grouping;
    /* Search tools and shells ask every directory for hidden files. */
    return parse_name(name, &format, &grouping) ? 0 : name[0] == '.' ? -ENOENT : -EINVAL;
}

static int put_json_table(struct render *render, const struct totals *totals,
                          struct warnings warnings, const struct tally_listing *listing)
{
    const struct period span = view_span(totals);
    const char *currency = render->site->config->currency;
    g_autoptr(cJSON) root = cJSON_CreateObject();
    json_add_time(root, "from", span.from);
    json_add_time(root, "to", span.to);
    json_add_warnings(root, warnings);
    json_add_text(root, "currency", *currency ? currency : NULL);
    cJSON *total = json_add_object(root, "total");
    for (enum statistic statistic = 0; statistic < STAT_COUNT; statistic++)
        json_add_value(total, statistic_name(statistic), statistic_type(statistic),
                       tally_statistic(totals->all, statistic));

    /* A tree of all rows would take far more memory than the table, so they follow one by one. */
    int r = put_json_line(render->out, root);
    if (r < 0)
        return r;
    put(g_string_truncate(render->out, render->out->len - strlen("}\n")), ",\"rows\":[");
    r = put_tallies(render, listing);
    put(render->out, "\n]}\n");
    return r;
}

static int put_by(struct render *render, enum table_format format, const struct grouping *grouping,
                  const struct totals *totals, struct tally_table rows)
{
    const struct selector *sort = query_sort(render->query);
    const bool is_sorted = order_rows(&rows, grouping, sort);
    enum statistic statistics[STAT_COUNT];
    for (enum statistic statistic = 0; statistic < STAT_COUNT; statistic++)
        statistics[statistic] = statistic;
    const enum statistic sorted = sort ? statistic_named(sort->list) : STAT_BILLING;
    struct tally_listing listing = {
        format,       .statistics = statistics, .n_statistics = STAT_COUNT,
        .rows = rows, .fits_columns = true,     .kept = &sorted};
    for (uint32_t i = 0; i < grouping->n_keys; i++)
        listing.keys[i] = grouping->keys[i].name;

    if (format == FORMAT_TSV || format == FORMAT_CSV) {
        g_autofree char *warning = warnings_join(totals_warnings(render, totals));
        listing.warning = warning;
        return put_tallies(render, &listing);
    }

    struct warnings warnings = totals_warnings(render, totals);
    if (has_prices(render->site->config) && totals->all->unpriced_jobs > 0)
        warnings_add(&warnings,
                     arena_printf(render->arena, "the cost lacks %" PRIu64 " job%s without a price",
                                  totals->all->unpriced_jobs, plural(totals->all->unpriced_jobs)));
    warnings_add_names(render, &warnings, totals->all->jobs + totals->impossible_jobs);
    if (!is_sorted)
        warnings_add_note(
            &warnings,
            arena_printf(render->arena, "sort=%s names no column of this table", sort->list));
    if (format == FORMAT_JSON)
        return put_json_table(render, totals, warnings, &listing);
    put_warnings(render->out, warnings);
    listing.total = totals->all;
    return put_tallies(render, &listing);
}

int show_view_by(struct render *render)
{
    enum table_format format;
    struct grouping grouping;
    if (!parse_name(render->argument, &format, &grouping))
        return -EINVAL;
    grouping.measures = MEASURE_USE | MEASURE_QUANTILES;
    const bool is_long = render->work == WORK_TABLE;
    grouping.max_rows = is_long ? MAX_BY_ROWS : SHORT_TABLE_ROWS;

    /* A run on several nodes is in several rows, so those cannot give the total. */
    struct totals_request request = view_request(render, render->query);
    for (uint32_t i = 0; i < grouping.n_keys; i++)
        if (grouping.keys[i].kind == KEY_NODE)
            totals_add_table(&request, "", grouping.measures);
    request.groupings[request.n_groupings++] = grouping;
    request.with_stats = format == FORMAT_JSON;
    request.on_one_thread = is_long;

    g_autoptr(Totals) totals = NULL;
    const int r = totals_compute(&request, &totals);
    if (r < 0)
        return r == -EFBIG && !is_long ? TABLE_TOO_LONG_FOR_SCAN : r;
    return put_by(render, format, &grouping, totals, totals->tables[request.n_groupings - 1]);
}

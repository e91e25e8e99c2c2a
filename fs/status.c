#include "fs/status.h"

#include "backend/config/file_watch.h"
#include "fs/access.h"
#include "fs/render/print/text.h"

static const char *const state_names[] = {
    [SYNC_BACKFILLING] = "backfilling", [SYNC_CURRENT] = "current", [SYNC_STALE] = "stale"};

static void put_if_any(GString *out, const char *label, const char *text)
{
    if (text)
        put_wrapped(out, label, text);
}

static void put_names(GString *out, const char *label, struct some_names some)
{
    g_autoptr(GString) list = g_string_new(some.total == 0 ? "none" : NULL);
    for (uint32_t i = 0; i < some.n_names; i++)
        put(list, i > 0 ? ", " : "", some.names[i]);
    if (some.total > some.n_names)
        g_string_append_printf(list, " and %u more", some.total - some.n_names);
    put_wrapped(out, label, list->str);
}

/* Anyone may read this file, so it only counts what Slurm's PrivateData hides. */
static void put_names_unless(bool is_private, GString *out, const char *label,
                             struct some_names some)
{
    if (is_private && some.total > 0)
        put_line(out, label, format_count(some.total).text, " (the names are private)");
    else
        put_names(out, label, some);
}

static void put_sync(const struct render *render, const struct health *health)
{
    GString *out = render->out;
    GTimeZone *zone = render->site->zone;
    const struct progress *progress = &render->progress;
    put_line(out, "State", state_names[progress->state]);
    put_if_any(out, "Cause", progress->state == SYNC_STALE ? health->why_stale : NULL);
    put_line(out, "Last sync",
             progress->as_of != 0 ? format_time(progress->as_of, zone).text : "never");
    put_wrapped(out, "Last error",
                health->last_error ? arena_printf(render->arena, "%s %s",
                                                  format_time(health->last_error_at, zone).text,
                                                  health->last_error)
                                   : "none");
    if (progress->as_of == 0)
        put_line(out, "History", "none yet");
    else if (!progress->complete)
        put_line(out, "History", "incomplete; so far back to ",
                 format_time(progress->reaches_back, zone).text);
    else if (health->oldest_end != 0)
        put_line(out, "History", "complete, back to ", format_time(health->oldest_end, zone).text);
    else
        put_line(out, "History", "complete; no job has ended");
    if (health->lacks_details)
        put_line(out, "New fields", "being fetched for older jobs",
                 health->details_since != 0 ? "; so far back to " : "",
                 health->details_since != 0 ? format_time(health->details_since, zone).text : "");
    if (progress->partial) {
        put_line(out, "Scope", "partial: only what Slurm shows this user of their own accounts");
        put_names(out, "Accounts",
                  (struct some_names){health->accounts, health->n_accounts, health->n_accounts});
    }
    put_if_any(out, "Controller", health->ctld_error);
    put_if_any(out, "Rollups", progress->state != SYNC_STALE ? health->rollup_error : NULL);
}

static int put_store(const struct render *render)
{
    struct store_facts facts;
    const int r = store_facts(render->txn, &facts);
    if (r < 0)
        return r;
    put_line(render->out, "Jobs", format_count(facts.jobs).text);
    put_line(render->out, "Cache size", format_size(facts.size_bytes).text);
    if (facts.set_aside)
        put_line(render->out, "Set aside", "a damaged cache, in ", facts.set_aside);
    if (facts.damaged)
        put_line(render->out, "Damage",
                 "some records cannot be read; acctfs will mount again to heal it");
    return 0;
}

static void put_unresolved(GString *out, const struct entities *entities)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < entities->n_users; i++)
        count += entities->users[i].unresolved_since != 0;
    if (count > 0)
        put_line(out, "Name service", "cannot find ", format_count(count).text,
                 count == 1 ? " user" : " users", "; a uid that was known is kept for a day");
}

static void put_access(const struct render *render)
{
    const struct site *site = render->site;
    put_line(render->out, "Visibility", visibility_name(site->visibility));
    if (site->config->visibility == VISIBILITY_AUTO)
        put_line(render->out, "Visibility chosen",
                 "from Slurm's PrivateData, as far as it is known");
    put_unresolved(render->out, site->entities);
    const enum privacy privacy = site->entities->dbd_privacy ?: site->config->dbd_privacy;
    g_autoptr(GPtrArray) oversized = access_oversized_accounts(site);
    if (oversized->len > 0)
        put_names_unless(
            privacy != PRIVACY_NONE, render->out, "Accounts too large for an ACL",
            (struct some_names){(const char **)oversized->pdata, oversized->len, oversized->len});
}

static void put_refusal(const struct render *render, const char *label, enum site_file which)
{
    g_autofree char *public = site_file_public_error(render->site, which);
    put_if_any(render->out, label, public);
}

static void put_inputs(const struct render *render, const struct health *health)
{
    const struct site *site = render->site;
    GString *out = render->out;
    put_if_any(out, "New configuration refused", health->reload_error);
    const struct period covered = carbon_extent(site->carbon);
    if (period_length_s(covered) > 0)
        put_line(out, "Carbon file", format_time(covered.from, site->zone).text, " to ",
                 format_time(covered.to, site->zone).text);
    put_if_any(out, "Carbon file note", carbon_assumed(site->carbon));
    put_refusal(render, "Carbon file refused", FILE_CARBON);
    put_refusal(render, "Inventory refused", FILE_INVENTORY);
    if (site->ledger)
        put_line(out, "Ledger", format_count(site->ledger->n_lines).text, " line",
                 plural(site->ledger->n_lines), " in force");
    put_refusal(render, "Ledger refused", FILE_LEDGER);

    if (!site->config->spool_dir) {
        put_line(out, "Sampled nodes", "0 (no spool_dir is configured)");
        return;
    }
    put_line(out, "Sampled nodes", format_count(health->spool.nodes).text);
    put_if_any(out, "Spool error", health->spool.error);
    const bool private_nodes = site->entities->private_nodes;
    put_names_unless(private_nodes, out, "Late nodes", health->spool.late);
    if (health->spool.skipped.total > 0)
        put_names_unless(private_nodes, out, "Skipped spool files", health->spool.skipped);
}

static void put_prometheus(const struct render *render, const struct prometheus_health *health)
{
    GString *out = render->out;
    GTimeZone *zone = render->site->zone;
    if (!render->site->config->prometheus.url)
        return;
    put_wrapped(out, "Prometheus", render->site->config->prometheus.url);
    const bool private_nodes = render->site->entities->private_nodes;
    put_if_any(out, "Prometheus error",
               health->error && private_nodes ? "see the log (it may name private nodes)"
                                              : health->error);
    put_wrapped(out, "Exporters", health->exporters ?: "none found");
    const bool is_private = health->unknown_nodes && private_nodes;
    put_if_any(out, "Unknown nodes",
               is_private ? "some (the names are private)" : health->unknown_nodes);
    if (health->reaches == 0)
        put_line(out, "Prometheus history", "none yet");
    else if (health->reaches_back != 0)
        put_line(out, "Prometheus history", "incomplete; so far back to ",
                 format_time(health->reaches_back, zone).text);
    else
        put_line(out, "Prometheus history", "complete", health->oldest_sample ? ", back to " : "",
                 health->oldest_sample ? format_time(health->oldest_sample, zone).text : "");
    if (health->reaches != 0)
        put_line(out, "Prometheus read until", format_time(health->reaches, zone).text);
    put_line(out, "Prometheus queries", format_count(health->queries).text);
}

static void put_calls(GString *out, const struct health *health)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t i = 0; i < health->n_calls; i++)
        put(list, i > 0 ? ", " : "", format_count(health->calls[i].calls).text, " ",
            health->calls[i].purpose);
    put_wrapped(out, "Requests", list->str);
}

int show_status(struct render *render)
{
    const struct health health = cache_health(render->cache, render->arena);
    put_sync(render, &health);
    const int r = put_store(render);
    put_access(render);
    put_inputs(render, &health);
    put_prometheus(render, &health.prometheus);
    put_calls(render->out, &health);
    put_line(render->out, "Version", ACCTFS_VERSION);
    return r;
}

#include "fs/tree.h"

#include "fs/render/files.h"

#include <string.h>

/* clang-format off */
static const struct entry entries[] = {
    [1] = {NO_FOLDER, "", .is = FOLDER_ROOT},

    {FOLDER_ROOT, "README",   .show = show_readme},
    {FOLDER_ROOT, "status",   .show = show_status},
    {FOLDER_ROOT, "me",       .show = link_me, .is_link = true, .lane = LANE_NAMES},
    {FOLDER_ROOT, "users",    .is = FOLDER_USERS,    .audience = AUDIENCE_OVERSEERS},
    {FOLDER_ROOT, "accounts", .is = FOLDER_ACCOUNTS, .audience = AUDIENCE_OVERSEERS},
    {FOLDER_ROOT, "all",      .is = FOLDER_VIEW,     .audience = AUDIENCE_GATE},
    {FOLDER_ROOT, "cluster",  .is = FOLDER_CLUSTER},

    {FOLDER_USERS,    NULL, .is = FOLDER_VIEW, .audience = AUDIENCE_GATE},
    {FOLDER_ACCOUNTS, NULL, .is = FOLDER_VIEW, .audience = AUDIENCE_GATE},

    {FOLDER_CLUSTER, "nodes",       .show = show_cluster_nodes,  .lane = LANE_LIVE, .audience = AUDIENCE_NODES},
    {FOLDER_CLUSTER, "gpus",        .show = show_cluster_gpus,   .lane = LANE_LIVE, .audience = AUDIENCE_NODES},
    {FOLDER_CLUSTER, "energy.json", .show = show_cluster_energy, .lane = LANE_SCAN, .audience = AUDIENCE_OVERSEERS},
    {FOLDER_CLUSTER, "partitions",  .is = FOLDER_PARTITIONS, .audience = AUDIENCE_PARTITIONS},

    {FOLDER_PARTITIONS, NULL, .show = show_partitions, .lane = LANE_LIVE, .audience = AUDIENCE_PARTITIONS},

    {FOLDER_VIEW, "usage",       .show = show_view_usage,      .lane = LANE_SCAN},
    {FOLDER_VIEW, "usage.json",  .show = show_view_usage_json, .lane = LANE_SCAN},
    {FOLDER_VIEW, "eff",         .show = show_view_eff,        .lane = LANE_SCAN},
    {FOLDER_VIEW, "energy.json", .show = show_view_energy,     .lane = LANE_SCAN},
    {FOLDER_VIEW, "recent",      .show = show_view_recent,     .lane = LANE_SCAN},
    {FOLDER_VIEW, "balance",     .show = show_balance,         .lane = LANE_LIVE, .presence = IN_ACCOUNT_GATE},
    {FOLDER_VIEW, "today",       .show = link_today,      .is_link = true, .presence = LISTED_IN_GATES},
    {FOLDER_VIEW, "this-month",  .show = link_this_month, .is_link = true, .presence = LISTED_IN_GATES},
    {FOLDER_VIEW, "last-month",  .show = link_last_month, .is_link = true, .presence = LISTED_IN_GATES},
    {FOLDER_VIEW, "this-year",   .show = link_this_year,  .is_link = true, .presence = LISTED_IN_GATES},
    {FOLDER_VIEW, "running",     .show = link_running,    .is_link = true, .presence = LISTED_IN_GATES},
    {FOLDER_VIEW, "accounts",    .is = FOLDER_MEMBERSHIPS, .audience = AUDIENCE_GATE, .presence = IN_USER_GATE},
    {FOLDER_VIEW, "export",      .is = FOLDER_EXPORT,      .audience = AUDIENCE_GATE},
    {FOLDER_VIEW, "jobs",        .is = FOLDER_JOBS,        .audience = AUDIENCE_GATE},
    {FOLDER_VIEW, NULL,          .is = FOLDER_VIEW,        .audience = AUDIENCE_GATE},

    {FOLDER_MEMBERSHIPS, NULL, .show = link_account, .is_link = true},

    {FOLDER_EXPORT, "jobs.tsv",    .show = show_jobs_tsv,   .lane = LANE_EXPORT},
    {FOLDER_EXPORT, "jobs.jsonl",  .show = show_jobs_jsonl, .lane = LANE_EXPORT},
    {FOLDER_EXPORT, "usage.tsv",   .show = show_usage_tsv,  .lane = LANE_SCAN},
    {FOLDER_EXPORT, "report.html", .show = show_report,     .lane = LANE_SCAN},

    {FOLDER_JOBS, NULL, .is = FOLDER_JOB},

    {FOLDER_JOB, "eff",         .show = show_job_eff},
    {FOLDER_JOB, "billing",     .show = show_job_billing},
    {FOLDER_JOB, "energy.json", .show = show_job_energy},
    {FOLDER_JOB, "info",        .show = show_job_info},
    {FOLDER_JOB, "nodes",       .show = show_job_nodes},
    {FOLDER_JOB, "top",         .show = show_job_top, .audience = AUDIENCE_JOB_OWNER, .presence = WHILE_RUNNING},
    {FOLDER_JOB, "job.json",    .show = show_job_json},
};
/* clang-format on */
G_STATIC_ASSERT(G_N_ELEMENTS(entries) <= 1 << TREE_INDEX_BITS);

static const struct entry *const end = entries + G_N_ELEMENTS(entries);

const struct entry *tree_entry(uint32_t index)
{
    return index > 0 && index < G_N_ELEMENTS(entries) ? &entries[index] : NULL;
}

uint32_t tree_index(const struct entry *entry)
{
    return (uint32_t)(entry - entries);
}

const struct entry *tree_find(enum folder in, const char *name)
{
    for (const struct entry *entry = entries; entry < end; entry++)
        if (entry->in == in && (!entry->name || strcmp(entry->name, name) == 0))
            return entry;
    return NULL;
}

const struct entry *tree_folder(enum folder folder)
{
    const struct entry *entry = entries;
    while (entry->is != folder)
        entry++;
    return entry;
}

const struct entry *tree_next(enum folder in, const struct entry *previous)
{
    for (const struct entry *entry = previous ? previous + 1 : entries; entry < end; entry++)
        if (entry->in == in && entry->name)
            return entry;
    return NULL;
}

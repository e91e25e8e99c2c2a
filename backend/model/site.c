#include "backend/model/site.h"

struct snapshot {
    struct site site;
    struct directory directory;
    struct arena arena;
};

struct site *site_new(const struct site *draft)
{
    struct snapshot *snapshot = g_atomic_rc_box_new0(struct snapshot);
    codec_copy(&directory_schema, draft->directory, &snapshot->arena, &snapshot->directory);
    snapshot->site = *draft;
    snapshot->site.config = config_ref(draft->config);
    snapshot->site.carbon = carbon_ref(draft->carbon);
    snapshot->site.zone = g_time_zone_ref(draft->zone);
    snapshot->site.directory = &snapshot->directory;
    return &snapshot->site;
}

struct site *site_ref(const struct site *site)
{
    return g_atomic_rc_box_acquire((struct site *)site);
}

static void clear_snapshot(void *data)
{
    struct snapshot *snapshot = data;
    config_unref((struct config *)snapshot->site.config);
    carbon_unref((struct carbon *)snapshot->site.carbon);
    g_time_zone_unref(snapshot->site.zone);
    arena_clear(&snapshot->arena);
}

void site_unref(struct site *site)
{
    if (site)
        g_atomic_rc_box_release_full(site, clear_snapshot);
}

enum visibility visibility_in_force(const struct config *config, const struct directory *directory)
{
    if (config->visibility != VISIBILITY_AUTO)
        return config->visibility;
    const enum privacy dbd_privacy =
        directory->dbd_privacy != PRIVACY_UNKNOWN ? directory->dbd_privacy : config->dbd_privacy;
    const bool all_public = dbd_privacy == PRIVACY_NONE && directory->ctld_privacy == PRIVACY_NONE;
    return all_public ? VISIBILITY_OPEN : VISIBILITY_PRIVATE;
}

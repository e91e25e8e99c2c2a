/* All that is asked of slurmctld: its settings and its nodes' sizes now and then, the rest on
 * demand. */
#include "cache/sync/live.h"

#include "cache/sync/sites.h"

enum {
    PATIENCE_S = 2,
    ANSWER_KEPT_S = 3,
    SETTINGS_INTERVAL_S = 25,
    POLLS_PER_NODE_SIZES = 10,
};

static const struct {
    enum request_kind request;
    const struct schema *schema;
} questions[LIVE_KINDS] = {
    [LIVE_CLUSTER] = {FETCH_CLUSTER, &live_cluster_schema},
    [LIVE_SHARES] = {FETCH_SHARES, &live_shares_schema},
};

static int ask_live(struct cache *cache, enum live_kind kind, struct arena *arena, void *record)
{
    const int64_t now_us = g_get_monotonic_time();
    HOLD_LOCK(cache);
    struct live_answer *answer = &cache->live[kind];
    const int64_t answered_us = answer->answered_us;
    if (answered_us == 0 || now_us - answered_us > ANSWER_KEPT_S * SECOND_US) {
        answer->wanted = true;
        lane_wake(cache, LANE_CONTROLLER);
        if (lane_is_overdue(&cache->lanes[LANE_CONTROLLER], PATIENCE_S * SECOND_US))
            return -EHOSTDOWN;
        while (answer->answered_us == answered_us)
            if (cache->stopping ||
                !g_cond_wait_until(&cache->changed, &cache->lock, now_us + PATIENCE_S * SECOND_US))
                return -EHOSTDOWN;
    }
    if (answer->result == 0)
        reply_record(&answer->reply, questions[kind].schema, arena, record);
    return answer->result;
}

int cache_live_cluster(struct cache *cache, struct arena *arena, struct live_cluster *ret_cluster)
{
    return ask_live(cache, LIVE_CLUSTER, arena, ret_cluster);
}

int cache_live_shares(struct cache *cache, struct arena *arena, struct live_shares *ret_shares)
{
    return ask_live(cache, LIVE_SHARES, arena, ret_shares);
}

static GHashTable *sizes_of(const struct live_cluster *cluster)
{
    GHashTable *sizes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < cluster->n_nodes; i++)
        g_hash_table_insert(sizes, g_strdup(cluster->nodes[i].name),
                            GUINT_TO_POINTER(cluster->nodes[i].usable_cpus));
    return sizes;
}

GHashTable *load_node_sizes(struct cache *cache)
{
    g_auto(Arena) arena = {0};
    struct live_cluster saved;
    state_get(cache, "node sizes", &live_cluster_schema, &arena, &saved);
    return sizes_of(&saved);
}

/* Only this lane replaces the table, so it reads it without the lock. */
static void take_node_sizes(struct cache *cache, const struct reply *reply)
{
    g_auto(Arena) arena = {0};
    struct live_cluster now;
    reply_record(reply, &live_cluster_schema, &arena, &now);
    struct live_cluster sizes = {.nodes = now.nodes, .n_nodes = now.n_nodes};
    bool differs = false;
    for (struct live_node *node = now.nodes; node < now.nodes + now.n_nodes; node++) {
        *node = (struct live_node){
            .name = node->name, .usable_cpus = node->usable_cpus, .watts = UNKNOWN};
        differs |= GPOINTER_TO_UINT(g_hash_table_lookup(cache->node_cpus, node->name)) !=
                   node->usable_cpus;
    }
    if (!differs)
        return;
    /* If this fails, the next start lacks them until slurmctld answers. */
    state_put(cache, "node sizes", &live_cluster_schema, &sizes, NULL);
    HOLD_LOCK(cache);
    g_hash_table_unref(cache->node_cpus);
    cache->node_cpus = sizes_of(&sizes);
}

static bool is_wanted(struct cache *cache, enum live_kind kind)
{
    HOLD_LOCK(cache);
    return cache->live[kind].wanted;
}

/* Readers are told at once, for as long as an answer would have been kept. */
static void refuse_live(struct cache *cache)
{
    HOLD_LOCK(cache);
    for (struct live_answer *answer = cache->live; answer < cache->live + LIVE_KINDS; answer++) {
        reply_clear(&answer->reply);
        *answer = (struct live_answer){.answered_us = g_get_monotonic_time(), .result = -EHOSTDOWN};
    }
    g_cond_broadcast(&cache->changed);
}

static int answer_live(struct sync_lane *lane, enum live_kind kind, GError **error)
{
    struct cache *cache = lane->cache;
    g_auto(Reply) reply = {0};
    const int r = lane_ask(lane, (struct request){.kind = questions[kind].request}, &reply, error);
    if (r < 0 && r != -EACCES)
        return r;
    g_clear_error(error);
    if (r == 0 && kind == LIVE_CLUSTER)
        take_node_sizes(cache, &reply);

    HOLD_LOCK(cache);
    reply_clear(&cache->live[kind].reply);
    cache->live[kind] = (struct live_answer){false, g_get_monotonic_time(), r, reply};
    reply.frames = NULL;
    g_cond_broadcast(&cache->changed);
    return 0;
}

static int take_settings(struct sync_lane *lane, GError **error)
{
    g_auto(Reply) reply = {0};
    const int r = lane_ask(lane, (struct request){.kind = FETCH_CTLD_FACTS}, &reply, error);
    if (r < 0)
        return r;
    g_auto(Arena) arena = {0};
    struct slurm_facts facts;
    reply_record(&reply, &slurm_facts_schema, &arena, &facts);
    /* A full disk is for the other lanes to report, and must not stop the live files. */
    sites_take_controller(lane->cache, &facts, NULL);
    return 0;
}

void follow_controller(struct sync_lane *lane)
{
    struct cache *cache = lane->cache;
    int64_t settings_due_us = 0;
    int64_t sizes_due_us = 0;
    while (lane_wait(lane, settings_due_us - g_get_monotonic_time())) {
        g_autoptr(GError) error = NULL;
        const int64_t now_us = g_get_monotonic_time();
        const int64_t poll_us = cache_poll_us(cache);
        int r = 0;
        if (now_us >= settings_due_us) {
            r = take_settings(lane, &error);
            settings_due_us = now_us + MIN(poll_us, SETTINGS_INTERVAL_S * SECOND_US);
        }
        if (r == 0 && (now_us >= sizes_due_us || is_wanted(cache, LIVE_CLUSTER))) {
            r = answer_live(lane, LIVE_CLUSTER, &error);
            sizes_due_us = now_us + POLLS_PER_NODE_SIZES * poll_us;
        }
        if (r == 0 && is_wanted(cache, LIVE_SHARES))
            r = answer_live(lane, LIVE_SHARES, &error);
        if (r < 0) {
            settings_due_us = sizes_due_us = 0;
            refuse_live(cache);
        }
        lane_done(lane, error);
    }
}

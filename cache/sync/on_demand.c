#include "cache/sync/on_demand.h"

#include <string.h>

/* A request may be pending while it still holds the answer to an earlier one. */
struct shared_request {
    bool is_pending;
    uint32_t uid; /* who made it pending */
    int result;
    struct reply reply;
    int64_t expires_us; /* of the answer; 0 if there is none */
    uint64_t key[];
};

struct on_demand {
    struct sync_threads *threads;
    struct on_demand_rules rules;
    GMutex lock; /* guards all below */
    GQueue all;  /* struct shared_request, oldest first */
    uint32_t n_pending;
    /* By uid, an int64_t of microseconds. It runs ahead of the clock by the requests of a burst. */
    GHashTable *rate_clocks;
};

static void request_free(void *request)
{
    reply_clear(&((struct shared_request *)request)->reply);
    g_free(request);
}

struct on_demand *on_demand_new(struct sync_threads *threads, struct on_demand_rules rules)
{
    struct on_demand *requests = g_new(struct on_demand, 1);
    *requests = (struct on_demand){.threads = threads, .rules = rules};
    g_mutex_init(&requests->lock);
    requests->rate_clocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return requests;
}

void on_demand_free(struct on_demand *requests)
{
    g_list_free_full(requests->all.head, request_free);
    g_hash_table_unref(requests->rate_clocks);
    g_mutex_clear(&requests->lock);
    g_free(requests);
}

/* The request for `key`, or if that is NULL the oldest one whose `is_pending` is as given. */
static struct shared_request *find(struct on_demand *requests, const void *key, bool is_pending)
{
    for (const GList *each = requests->all.head; each; each = each->next) {
        struct shared_request *request = each->data;
        if (key ? memcmp(request->key, key, requests->rules.key_bytes) == 0
                : request->is_pending == is_pending)
            return request;
    }
    return NULL;
}

/* Makes the request for `key` the newest, and adds it if there is none. */
static struct shared_request *renew(struct on_demand *requests, const void *key)
{
    struct shared_request *request = find(requests, key, false);
    if (!request && requests->all.length >= requests->rules.max_keys) {
        struct shared_request *oldest = find(requests, NULL, false);
        g_queue_remove(&requests->all, oldest);
        request_free(oldest);
    }
    if (!g_queue_remove(&requests->all, request)) {
        request = g_malloc0(sizeof *request + requests->rules.key_bytes);
        memcpy(request->key, key, requests->rules.key_bytes);
    }
    g_queue_push_tail(&requests->all, request);
    return request;
}

static uint32_t count_pending_of(const struct on_demand *requests, uint32_t uid)
{
    uint32_t count = 0;
    for (const GList *each = requests->all.head; each; each = each->next) {
        const struct shared_request *request = each->data;
        count += request->is_pending && request->uid == uid;
    }
    return count;
}

static gboolean is_past(void *uid G_GNUC_UNUSED, void *clock_us, void *now_us)
{
    return *(const int64_t *)clock_us < *(const int64_t *)now_us;
}

/* Counts a request, unless the user has made too many of late. */
static bool is_within_rate(struct on_demand *requests, uint32_t uid, int64_t now_us)
{
    const struct on_demand_rules *rules = &requests->rules;
    g_hash_table_foreach_remove(requests->rate_clocks, is_past, &now_us);
    int64_t *clock_us = g_hash_table_lookup(requests->rate_clocks, GUINT_TO_POINTER(uid));
    if (!clock_us) {
        clock_us = g_new(int64_t, 1);
        *clock_us = now_us;
        g_hash_table_insert(requests->rate_clocks, GUINT_TO_POINTER(uid), clock_us);
    }
    if (*clock_us - now_us >= rules->interval_us * rules->burst)
        return false;
    *clock_us += rules->interval_us;
    return true;
}

/* Makes sure that `key` is answered or pending. Returns false if a limit refuses it. */
static bool submit(struct on_demand *requests, const void *key, uint32_t uid, int64_t now_us)
{
    HOLD_LOCK(requests);
    const struct on_demand_rules *rules = &requests->rules;
    const struct shared_request *request = find(requests, key, false);
    if (request && (request->is_pending || request->expires_us > now_us))
        return true;
    if (requests->n_pending >= rules->max_pending ||
        (rules->max_pending_per_user &&
         count_pending_of(requests, uid) >= rules->max_pending_per_user) ||
        (rules->burst && !is_within_rate(requests, uid, now_us)))
        return false;
    struct shared_request *pending = renew(requests, key);
    pending->is_pending = true;
    pending->uid = uid;
    requests->n_pending++;
    threads_wake(requests->threads, rules->thread);
    return true;
}

static GString *copy_frames(const struct reply *reply)
{
    const GString *frames = reply ? reply->frames : NULL;
    return frames ? g_string_new_len(frames->str, (gssize)frames->len) : NULL;
}

/* Returns -EINPROGRESS unless there is an answer that had not expired at `asked_us`. */
static int take(struct on_demand *requests, const void *key, int64_t asked_us, struct reply *reply)
{
    HOLD_LOCK(requests);
    const struct shared_request *request = find(requests, key, false);
    if (!request || request->expires_us <= asked_us)
        return -EINPROGRESS;
    if (reply)
        reply->frames = copy_frames(&request->reply);
    return request->result;
}

static bool is_worth_waiting(struct sync_threads *threads, const struct on_demand_rules *rules)
{
    const struct thread_status thread = threads_status(threads, NULL).of[rules->thread];
    return thread.waited_us <= rules->overdue_us && !(rules->gives_up_early && thread.error);
}

int on_demand_ask_as(struct on_demand *requests, const void *key, uint32_t uid, int64_t deadline_us,
                     struct reply *reply)
{
    const struct on_demand_rules *rules = &requests->rules;
    const int64_t now_us = g_get_monotonic_time();
    int r = submit(requests, key, uid, now_us) ? take(requests, key, now_us, reply) : -EHOSTDOWN;
    bool waits = is_worth_waiting(requests->threads, rules);
    for (uint64_t seen = 0; r == -EINPROGRESS && waits;) {
        waits = threads_await(requests->threads, &seen, deadline_us) &&
                (!rules->gives_up_early || is_worth_waiting(requests->threads, rules));
        r = take(requests, key, now_us, reply);
    }
    return r == -EINPROGRESS ? -EHOSTDOWN : r;
}

int on_demand_ask(struct on_demand *requests, const void *key, int64_t deadline_us,
                  struct reply *reply)
{
    return on_demand_ask_as(requests, key, 0, deadline_us, reply);
}

bool on_demand_next(struct on_demand *requests, void *ret_key)
{
    HOLD_LOCK(requests);
    const struct shared_request *request = find(requests, NULL, true);
    if (request)
        memcpy(ret_key, request->key, requests->rules.key_bytes);
    return request != NULL;
}

void on_demand_answer(struct on_demand *requests, const void *key, int result,
                      const struct reply *reply, int64_t keep_us)
{
    HOLD_LOCK(requests);
    struct shared_request *request = renew(requests, key);
    requests->n_pending -= request->is_pending;
    reply_clear(&request->reply);
    /* The fetcher's buffer has 128 KiB even for a few bytes. */
    request->reply.frames = copy_frames(reply);
    request->is_pending = false;
    request->result = result;
    request->expires_us = g_get_monotonic_time() + keep_us + 1;
    threads_notify(requests->threads);
}

void on_demand_expire(struct on_demand *requests,
                      bool (*matches)(const void *key, const void *data), const void *data)
{
    HOLD_LOCK(requests);
    for (const GList *each = requests->all.head; each; each = each->next) {
        struct shared_request *request = each->data;
        if (matches(request->key, data))
            request->expires_us = 0;
    }
}

#include "backend/config/timed_call.h"

#include "backend/base/error.h"
#include "backend/base/refs.h"

#include <errno.h>
#include <stdint.h>

struct timed_call {
    struct refs refs; /* the caller, and the thread */
    void (*function)(void *data);
    void *data;
    GDestroyNotify free_data;
    int64_t deadline_us;
    GAsyncQueue *returned; /* gets one item */
};

static void destroy(struct timed_call *call)
{
    call->free_data(call->data);
    g_async_queue_unref(call->returned);
    g_free(call);
}

void timed_call_free(struct timed_call *call)
{
    if (refs_drop(&call->refs))
        destroy(call);
}

static void *run_call(void *data)
{
    struct timed_call *call = data;
    call->function(call->data);
    g_async_queue_push(call->returned, call);
    timed_call_free(call);
    return NULL;
}

struct timed_call *timed_call_start(void (*function)(void *data), void *data,
                                    GDestroyNotify free_data, GError **error)
{
    struct timed_call *call = g_new(struct timed_call, 1);
    *call = (struct timed_call){.function = function,
                                .data = data,
                                .free_data = free_data,
                                .deadline_us = g_get_monotonic_time() + HUNG_AFTER_US,
                                .returned = g_async_queue_new()};
    refs_take(&call->refs);
    GThread *thread = g_thread_try_new("timed call", run_call, call, NULL);
    if (!thread) {
        destroy(call);
        failure(error, EAGAIN, "no thread can be started");
        return NULL;
    }
    g_thread_unref(thread);
    return call;
}

bool timed_call_await(struct timed_call *call)
{
    const int64_t left_us = call->deadline_us - g_get_monotonic_time();
    return g_async_queue_timeout_pop(call->returned, (uint64_t)MAX(left_us, 0)) != NULL;
}

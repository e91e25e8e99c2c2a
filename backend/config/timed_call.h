/*
 * Calls a function that uses a filesystem which may hang. It runs on a thread of its own, which is
 * never joined, and the caller waits only for a limited time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A file of the site's counts as hung after this time. */
enum {
    HUNG_AFTER_US = 5 * G_USEC_PER_SEC
};
#define HUNG_CAUSE "its filesystem does not answer"

typedef struct timed_call TimedCall;

/*
 * Takes over `data`. It is freed once `function` has returned and the call is freed. Returns NULL
 * if no thread can be started.
 */
struct timed_call *timed_call_start(void (*function)(void *data), void *data,
                                    GDestroyNotify free_data, GError **error);

/* Waits until HUNG_AFTER_US after the start. If it is true, the caller may use `data` again. */
bool timed_call_await(struct timed_call *call);

/* Does not wait. */
void timed_call_free(struct timed_call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimedCall, timed_call_free)

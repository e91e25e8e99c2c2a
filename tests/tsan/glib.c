/*
 * GLib synchronises with futexes and atomics that ThreadSanitizer cannot see. The linker sends our
 * calls through these wrappers, which tell it what each call guarantees. meson.build lists them.
 * GRWLock and GThread need none: they are pthreads.
 */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
#define WRAPPER(type, name, ...)                                                                   \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAPPER(void, g_mutex_lock, GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __real_g_mutex_lock(mutex);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

WRAPPER(gboolean, g_mutex_trylock, GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, __tsan_mutex_try_lock);
    const gboolean locked = __real_g_mutex_trylock(mutex);
    __tsan_mutex_post_lock(mutex,
                           __tsan_mutex_try_lock | (locked ? 0 : __tsan_mutex_try_lock_failed), 0);
    return locked;
}

static void note_unlock(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

static void note_lock(GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

WRAPPER(void, g_mutex_unlock, GMutex *mutex)
{
    note_unlock(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAPPER(void, g_mutex_clear, GMutex *mutex)
{
    __tsan_mutex_destroy(mutex, 0);
    __real_g_mutex_clear(mutex);
}

WRAPPER(void, g_cond_wait, GCond *cond, GMutex *mutex)
{
    note_unlock(mutex);
    __real_g_cond_wait(cond, mutex);
    note_lock(mutex);
}

WRAPPER(gboolean, g_cond_wait_until, GCond *cond, GMutex *mutex, gint64 deadline_us)
{
    note_unlock(mutex);
    const gboolean signalled = __real_g_cond_wait_until(cond, mutex, deadline_us);
    note_lock(mutex);
    return signalled;
}

WRAPPER(gboolean, g_once_init_enter, void *slot)
{
    const gboolean first = __real_g_once_init_enter(slot);
    __tsan_acquire(slot);
    return first;
}

WRAPPER(void, g_once_init_leave, void *slot, gsize value)
{
    __tsan_release(slot);
    __real_g_once_init_leave(slot, value);
}

/* Nothing tells which reference is the last, so each drop comes after those before it. */
WRAPPER(void, g_bytes_unref, GBytes *bytes)
{
    static GMutex unseen;
    if (!bytes)
        return;
    __real_g_mutex_lock(&unseen);
    __tsan_release(bytes);
    __tsan_acquire(bytes);
    __real_g_bytes_unref(bytes);
    __real_g_mutex_unlock(&unseen);
}

/* Whoever pops an item comes after its push. The list cell that GLib frees meanwhile is its own. */

void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

static void *popped(void *item)
{
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    if (item)
        __tsan_acquire(item);
    return item;
}

WRAPPER(void, g_async_queue_push, GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    __real_g_async_queue_push(queue, item);
}

WRAPPER(void, g_async_queue_push_front, GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    __real_g_async_queue_push_front(queue, item);
}

WRAPPER(void *, g_async_queue_pop, GAsyncQueue *queue)
{
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    return popped(__real_g_async_queue_pop(queue));
}

WRAPPER(void *, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 timeout_us)
{
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    return popped(__real_g_async_queue_timeout_pop(queue, timeout_us));
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* The first GError makes a lock within GLib, and hands it to other threads unseen. */
__attribute__((constructor)) static void make_the_first_error(void)
{
    g_error_free(g_error_new_literal(G_FILE_ERROR, 0, ""));
}

#include "fs/limits/priority.h"

#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORT_SLICE_NS = 100000, /* the least that Linux takes */
    LOW_NICENESS = 10,
};

/* The first version of the kernel's sched_attr, which older C libraries do not declare. */
struct scheduling {
    uint32_t size_bytes, policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

/* 0 stands for the usual length. */
static void set_slice(uint64_t slice_ns)
{
    struct scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) != 0)
        return;
    scheduling.runtime_ns = slice_ns;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

void thread_ask_for_short_slices(void)
{
    set_slice(SHORT_SLICE_NS);
}

void thread_lower_priority(void)
{
    set_slice(0);
    /* On Linux this is the calling thread alone. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + LOW_NICENESS);
}

/* slurmd's own reading of the node, which brings whatever its energy plugin can ask a BMC. */
#include "backend/node/errand.h"
#include "backend/node/source/source.h"

#include <errno.h>
#include <poll.h>

enum {
    ASK_EVERY_MS = 4000,
    FRESH_MS = 15000,
    FIRST_ANSWER_MS = 2000
};

static const char *const node_plugins[] = {"ipmi", "xcc", "ibmaem", "pm_counters", NULL};

struct reading {
    struct errand errand;
    struct question question;
    int64_t asked_ms;
    int64_t answered_ms;
    struct answer answer;
};

static void collect(struct reading *reading, int64_t now_ms)
{
    if (errand_collect(&reading->errand, now_ms, &reading->answer) != -EAGAIN)
        reading->answered_ms = now_ms;
}

/* Never waits: it gives the answer to the question before. */
static uint64_t read_power(const struct meter *meter)
{
    struct reading *reading = meter->handle;
    const int64_t now_ms = monotonic_ms();
    collect(reading, now_ms);
    if (!reading->errand.busy && now_ms - reading->asked_ms >= ASK_EVERY_MS) {
        reading->asked_ms = now_ms;
        errand_send(&reading->errand, &reading->question, now_ms);
    }
    const bool good =
        reading->answer.outcome == OUTCOME_ANSWERED && now_ms - reading->answered_ms <= FRESH_MS;
    return good ? reading->answer.watts * UINT64_C(1000000) : UNKNOWN;
}

static void probe_plugin(struct probe *probe, const char *plugin, uint32_t position)
{
    struct reading *reading = arena_new(probe->arena, struct reading, 1);
    reading->errand = errand_new(probe->node);
    reading->question =
        (struct question){.subject = SUBJECT_POWER, .id = position, .max_age_s = probe->interval_s};
    release_later(probe, (GDestroyNotify)errand_end, &reading->errand);
    const struct meter meter = {.label = plugin,
                                .scope = SCOPE_NODE,
                                .kind = METER_GAUGE,
                                .read = read_power,
                                .handle = reading};

    /* A slurmd that is silent now may only be starting. */
    if (!hardware_measures(probe->hardware, SCOPE_NODE)) {
        read_power(&meter);
        poll(&(struct pollfd){reading->errand.fd, POLLIN, 0}, 1, FIRST_ANSWER_MS);
        collect(reading, monotonic_ms());
    }
    if (reading->answer.outcome == OUTCOME_REFUSED) {
        errand_end(&reading->errand);
        pass_over(probe, plugin, "slurmd gives several sensors, and not which make up the node");
    } else {
        offer_meter(probe, &meter);
    }
}

void probe_slurmd(struct probe *probe)
{
    g_auto(GStrv) plugins = g_strsplit(probe->slurm->energy_plugins, ",", 0);
    for (uint32_t i = 0; plugins[i]; i++) {
        const char *plugin = arena_strdup(probe->arena, path_name(plugins[i]));
        if (g_strv_contains(node_plugins, plugin)) {
            probe_plugin(probe, plugin, i);
            return;
        }
        if (!g_str_equal(plugin, "none"))
            pass_over(probe, plugin, "this plugin does not measure the whole node");
    }
}

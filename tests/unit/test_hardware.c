/* Counter sources, GPU numbering and cgroups, on trees of files laid out as the kernel's are. */
#include "backend/node/hardware.h"
#include "backend/node/inquiry.h"
#include "backend/node/ranges.h"
#include "tests/unit/example.h"
#include "tests/unit/stores.h"

#include <signal.h>
#include <sys/wait.h>

#define POWERCAP "class/powercap/"

struct machine {
    char *root;
    struct arena arena;
    struct slurm_conf slurm;
    struct hardware *hardware;
    struct gpu_reading gpus[NODE_MAX_GPUS];
    int64_t now_ms;
};

static const char *path_in(struct machine *m, const char *name)
{
    return arena_printf(&m->arena, "%s/%s", m->root, name);
}

static void put_file(struct machine *m, const char *name, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path_in(m, name));
    g_mkdir_with_parents(folder, 0700);
    g_unlink(path_in(m, name));
    assert_true(g_file_set_contents_full(path_in(m, name), arena_printf(&m->arena, "%s\n", text),
                                         -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static int set_up(void **state)
{
    struct machine *m = *state = g_new0(struct machine, 1);
    m->root = g_dir_make_tmp("acctfs-node-[x]-XXXXXX", NULL);
    m->now_ms = 1000000;
    put_file(m, "slurm.conf", "# A comment\nInclude site.conf");
    put_file(m, "site.conf", "clustername = Sol # its name");
    return 0;
}

static int tear_down(void **state)
{
    struct machine *m = *state;
    hardware_close(m->hardware);
    remove_tree(m->root);
    arena_clear(&m->arena);
    g_free(m->root);
    g_free(m);
    return 0;
}

static struct draw read_after_a_second(struct machine *m)
{
    struct draw draw = {0};
    hardware_read(m->hardware, m->now_ms += 1000, &draw, m->gpus);
    return draw;
}

static void probe(struct machine *m)
{
    const struct config config = {.ignore_sources = "nvml", .sample_interval_s = 30};
    hardware_close(m->hardware);
    assert_int_equal(slurm_conf_read(path_in(m, "slurm.conf"), "g2", &m->arena, &m->slurm, NULL),
                     0);
    assert_string_equal(m->slurm.cluster, "sol");
    assert_int_equal(hardware_probe(m->root, "g2", &m->slurm, &config, &m->hardware, NULL), 0);
    read_after_a_second(m);
}

static void assert_reported(const struct machine *m, const char *text)
{
    if (!g_strrstr(hardware_report(m->hardware), text))
        fail_msg("no \"%s\" in:\n%s", text, hardware_report(m->hardware));
}

static void put_zone(struct machine *m, const char *zone, const char *name, unsigned joules)
{
    struct arena *arena = &m->arena;
    put_file(m, arena_printf(arena, POWERCAP "%s/name", zone), name);
    put_file(m, arena_printf(arena, POWERCAP "%s/max_energy_range_uj", zone), "262143000000");
    put_file(m, arena_printf(arena, POWERCAP "%s/energy_uj", zone),
             arena_printf(arena, "%u000000", joules % 262143));
}

static void rapl_counts_each_package_once(void **state)
{
    struct machine *m = *state;
    for (unsigned second = 0; second < 2; second++) {
        put_zone(m, "intel-rapl:0", "package-0", 262100 + 100 * second);
        put_zone(m, "intel-rapl:0:0", "core", 10 + 70 * second);
        put_zone(m, "intel-rapl:0:1", "dram", 10 + 20 * second);
        put_zone(m, "intel-rapl:1", "psys", 10 + 900 * second);
        put_zone(m, "intel-rapl:2", "package-1-die-0", 500 + 50 * second);
        put_zone(m, "intel-rapl:3", "package-1-die-1", 500 + 50 * second);
        put_zone(m, "intel-rapl:a", "package-1-die-2", 9000 + 7 * second);
        put_zone(m, "intel-rapl-mmio:0", "package-0", 10 + 100 * second);
        if (second == 0)
            probe(m);
    }
    const struct draw draw = read_after_a_second(m);
    assert_near(draw.cpu_j, 100 + 50 + 7);
    assert_near(draw.dram_j, 20);
    assert_true(isnan(draw.node_j));
    assert_reported(m, "psys (intel-rapl:1): not used");
    assert_reported(m, "die-1 (intel-rapl:3): not used: it repeats");
}

static void cray_takes_the_place_of_other_meters(void **state)
{
    struct machine *m = *state;
    put_zone(m, "intel-rapl:0", "package-0", 10);
    put_file(m, "class/hwmon/hwmon0/name", "power_meter");
    put_file(m, "class/hwmon/hwmon0/power1_average", "999000000");
    put_file(m, "cray/pm_counters/energy", "1360621494 J 1734094386309238 us");
    put_file(m, "cray/pm_counters/cpu_energy", "100 J 1734094386309238 us");
    probe(m);
    put_zone(m, "intel-rapl:0", "package-0", 500);
    put_file(m, "cray/pm_counters/energy", "1360621994 J 1734094387309238 us");
    put_file(m, "cray/pm_counters/cpu_energy", "400 J 1734094387309238 us");
    struct draw draw = read_after_a_second(m);
    assert_near(draw.node_j, 500);
    assert_near(draw.cpu_j, 300);
    assert_string_equal(hardware_sources(m->hardware), "cray");
    assert_reported(m, "ACPI power meter: not used: cray measures the node");

    /* A counter that fails makes a gap; after a minute the node does without it. */
    put_file(m, "cray/pm_counters/cpu_energy", "");
    for (int second = 1; second <= 61; second++) {
        put_file(m, "cray/pm_counters/energy",
                 arena_printf(&m->arena, "%d J", 1360621994 + 500 * second));
        draw = read_after_a_second(m);
        assert_int_equal(draw.spoiled, second <= 60);
    }
    assert_near(draw.node_j, 500);
    assert_true(isnan(draw.cpu_j));
}

static void hwmon_takes_sockets_and_not_their_parts(void **state)
{
    struct machine *m = *state;
    static const char *const meters[][2] = {
        {"Module Power Socket 0", "700000000"}, {"Grace Power Socket 0", "120000000"},
        {"CPU Power Socket 0", "90000000"},     {"SysIO Power Socket 0", "5000000"},
        {"Grace Power Socket 1", "80000000"},   {"", "0"},
        {"Whole machine", "950000000"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(meters); i++) {
        const char *chip = arena_printf(&m->arena, "class/hwmon/hwmon%zu/device", i);
        put_file(m, arena_printf(&m->arena, "%s/name", chip), "power_meter");
        put_file(m, arena_printf(&m->arena, "%s/power1_oem_info", chip), meters[i][0]);
        put_file(m, arena_printf(&m->arena, "%s/power1_average", chip), meters[i][1]);
    }
    probe(m);
    const struct draw draw = read_after_a_second(m);
    assert_near(draw.cpu_j, 200);
    assert_near(draw.node_j, 950);

    remove_tree(path_in(m, "class"));
    put_file(m, "class/hwmon/hwmon0/name", "amd_energy");
    put_file(m, "class/hwmon/hwmon0/energy1_label", "Ecore000");
    put_file(m, "class/hwmon/hwmon0/energy1_input", "1000000");
    put_file(m, "class/hwmon/hwmon0/energy65_label", "Esocket0");
    put_file(m, "class/hwmon/hwmon0/energy65_input", "1000000");
    probe(m);
    put_file(m, "class/hwmon/hwmon0/energy1_input", "4000000");
    put_file(m, "class/hwmon/hwmon0/energy65_input", "181000000");
    assert_near(read_after_a_second(m).cpu_j, 180);
}

static void put_amd_gpus(struct machine *m)
{
    put_file(m, "class/drm/renderD128/device/gpu_busy_percent", "80");
    put_file(m, "class/drm/renderD128/device/mem_info_vram_used", "4096");
    put_file(m, "class/drm/renderD128/device/hwmon/hwmon3/power1_average", "300000000");
    put_file(m, "class/drm/renderD129/device/gpu_busy_percent", "70");
    put_file(m, "class/drm/renderD129/device/hwmon/hwmon4/power1_average", "0");
    put_file(m, "class/drm/renderD130/device/gpu_busy_percent", "0");
    put_file(m, "class/drm/renderD130/device/drm/card7/dev", "226:7");
    put_file(m, "class/drm/renderD130/device/hwmon/hwmon5/power1_input", "140000000");
    put_file(m, "class/drm/renderD131/device/vendor", "0x8086");
}

static void amd_gpus_give_what_they_have(void **state)
{
    struct machine *m = *state;
    put_amd_gpus(m);
    probe(m);
    const struct draw draw = read_after_a_second(m);
    assert_int_equal(draw.n_gpus, 3);
    assert_near(draw.gpu_j[0], 300);
    assert_true(isnan(draw.gpu_j[1]));
    assert_near(draw.gpu_j[2], 140);
    assert_false(draw.spoiled);
    assert_int_equal(m->gpus[1].busy_percent, 70);
    assert_int_equal(m->gpus[0].mem_bytes, 4096);
    assert_false(known(m->gpus[1].mem_bytes));
}

static void gpus_are_numbered_as_slurmd_numbers_them(void **state)
{
    static const struct {
        const char *gres_conf;
        int positions[3];
    } cases[] = {
        {"", {-ENOENT, -ENOENT, -ENOENT}},
        {"Name=gpu File=/dev/dri/renderD[128-130]", {0, 1, 2}},
        {"NodeName=g1 Name=gpu File=/dev/dri/renderD128\n"
         "NodeName=g[2-4] Name=gpu Type=mi \\\n File=/dev/dri/card7\n"
         "Name=nic File=/dev/dri/renderD129\n"
         "name=gpu file=\"/dev/dri/renderD128\"",
         {2, 0, -ENOENT}},
        {"AutoDetect=rsmi", {0, 1, 2}},
        {"AutoDetect=rsmi\nName=gpu File=/dev/dri/renderD[130,129]", {1, 2, -ENOENT}},
        {"NodeName=g2 AutoDetect=off Name=gpu File=/dev/dri/renderD[130,129]\nAutoDetect=rsmi",
         {2, 1, -ENOENT}},
    };
    struct machine *m = *state;
    put_amd_gpus(m);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        put_file(m, "gres.conf", cases[i].gres_conf);
        probe(m);
        for (uint32_t index = 0; index < 3; index++)
            assert_int_equal(hardware_find_gpu(m->hardware, index), cases[i].positions[index]);
    }
    assert_int_equal(gres_detail_gpus("nic:1(IDX:1),gpu:a100:3(IDX:0,2-3),gpu:t4:1(IDX:7)"), 0x8d);
    assert_int_equal(gres_detail_gpus("gpu(IDX:1),gpumem:2(IDX:0),gpu:2(CNT:2)"), 2);
}

#define SCOPE "cgroup/batch.slice/g2_slurmstepd.scope/"

static void put_cpu_s(struct machine *m, const char *cgroup, unsigned cpu_s)
{
    put_file(m, arena_printf(&m->arena, "%s/cpu.stat", cgroup),
             arena_printf(&m->arena, "core_sched.force_usage_usec 5\nusage_usec %u000000", cpu_s));
}

static struct stint stint_of(const struct look *look, uint32_t id)
{
    for (guint i = 0; i < look->stints->len; i++) {
        if (g_array_index(look->stints, struct stint, i).tenant->id == id)
            return g_array_index(look->stints, struct stint, i);
    }
    fail_msg("no job %u", id);
    return (struct stint){0};
}

static void v2_jobs_are_followed_to_their_last_moment(void **state)
{
    struct machine *m = *state;
    GPid stepd = 0;
    const char *const argv[] = {"sleep", "slurmstepd: [77.batch]", "60", NULL};
    assert_true(
        g_spawn_async(NULL, (char **)argv, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD,
                      NULL, NULL, &stepd, NULL));
    const char *pid = arena_printf(&m->arena, "%d", stepd);
    put_cpu_s(m, "cgroup", 1000);
    put_cpu_s(m, SCOPE, 100);
    put_cpu_s(m, SCOPE "job_5", 40);
    put_file(m, SCOPE "job_5/step_0/user/task_0/cgroup.procs", pid);
    put_cpu_s(m, SCOPE "job_4", 1);
    put_file(m, SCOPE "job_4/cgroup.procs", "");
    assert_int_equal(truncate(path_in(m, SCOPE "job_4/cgroup.procs"), 0), 0);
    put_cpu_s(m, SCOPE "system", 1);

    g_autoptr(Cgroups) cgroups = cgroups_open(path_in(m, "cgroup"), "g2");
    struct tenants *tenants = tenants_new(cgroups);
    struct look look = tenants_look(tenants, 1000, false);
    assert_int_equal(look.arrivals->len, 1); /* job 4 is only left over */
    look_clear(&look);

    put_cpu_s(m, SCOPE "sEKNKTV3WPV500", 0);
    put_file(m, SCOPE "sEKNKTV3WPV500/step_batch/slurm/cgroup.procs", pid);
    put_file(m, SCOPE "sEKNKTV3WPV500/cpuset.cpus", "0");
    put_file(m, SCOPE "sEKNKTV3WPV500/memory.stat",
             "anon_thp 7\nfile 900000\nanon 3000\nshmem 500\ninactive_anon 1");
    look = tenants_look(tenants, 2000, false);
    assert_int_equal(look.arrivals->len, 1);

    /* With a cpuset and no GPUs, slurmctld is not asked. */
    struct tenant *arrival = look.arrivals->pdata[0];
    struct inquiry *inquiry = inquiry_new(cgroups, "g2", false);
    inquiry_add(inquiry, arrival);
    assert_int_equal(inquiry_work(inquiry, 3000), INT64_MAX);
    assert_int_equal(inquiry_fd(inquiry), -1);
    assert_int_equal(arrival->holding.cpus, 1);
    inquiry_free(inquiry);
    look_clear(&look);

    remove_tree(path_in(m, SCOPE "job_5"));
    put_cpu_s(m, SCOPE "sEKNKTV3WPV500", 2);
    put_cpu_s(m, SCOPE, 105);
    put_cpu_s(m, "cgroup", 1006);
    look = tenants_look(tenants, 7000, true);
    assert_int_equal(look.stints->len, 2);
    assert_int_equal(look.busy_cpu_us, 6000000);
    assert_int_equal(stint_of(&look, 77).cpu_us, 2000000);
    assert_int_equal(stint_of(&look, 77).mem_bytes, 3500);
    assert_string_equal(stint_of(&look, 77).tenant->top.processes[0].name, "sleep");
    assert_true(stint_of(&look, 5).ended);
    assert_int_equal(stint_of(&look, 5).cpu_us, 3000000);
    look_clear(&look);

    tenants_free(tenants);
    kill(stepd, SIGKILL);
    waitpid(stepd, NULL, 0);
}

#define machine_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(rapl_counts_each_package_once),
        machine_test(cray_takes_the_place_of_other_meters),
        machine_test(hwmon_takes_sockets_and_not_their_parts),
        machine_test(amd_gpus_give_what_they_have),
        machine_test(gpus_are_numbered_as_slurmd_numbers_them),
        machine_test(v2_jobs_are_followed_to_their_last_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

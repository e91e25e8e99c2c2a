#include "fs/render/view/job_lines.h"

#include "fs/render/job/job_columns.h"
#include "fs/render/job/job_text.h"
#include "fs/render/job/pending_reason.h"
#include "fs/render/view/view_totals.h"

#include <errno.h>
#include <string.h>

bool view_is_running(const struct query *query)
{
    const uint32_t running = state_bit(STATE_RUNNING, true) | state_bit(STATE_RUNNING, false) |
                             state_bit(STATE_SUSPENDED, true) | state_bit(STATE_SUSPENDED, false);
    for (uint32_t i = 0; i < query_depth(query); i++) {
        const struct selector *selector = query_selector(query, i);
        if (selector->kind == SELECT_FIELD && selector->field->type == TYPE_STATE &&
            !selector->negated && !(selector->states & ~running))
            return true;
    }
    return false;
}

bool view_names_jobs(const struct query *query)
{
    for (uint32_t i = 0; i < query_depth(query); i++) {
        const struct selector *selector = query_selector(query, i);
        if ((selector->kind == SELECT_ARRAY || selector->kind == SELECT_JOB) &&
            !selector->negated && selector->n_ranges == 0)
            return true;
    }
    return false;
}

/* What the last runs of a line's jobs add up to. */
struct line_sum {
    uint64_t n_jobs;
    uint64_t tasks_by_state[STATE_COUNT];
    uint32_t pending_job; /* the number of one that is pending, or 0 */
    int64_t first_submit;
    uint64_t elapsed_s; /* these three are the most of any task */
    double mem_eff;
    double time_eff;
    struct score cpu;
    struct score gpu;
};

static const struct line_sum empty_sum = {
    .first_submit = TIME_MAX, .elapsed_s = UNKNOWN, .mem_eff = NAN, .time_eff = NAN};

static void add_job(struct line_sum *sum, const struct summary *runs, uint32_t n_runs,
                    uint64_t n_tasks)
{
    const struct summary *last = &runs[n_runs - 1];
    sum->n_jobs++;
    sum->tasks_by_state[last->state] += n_tasks;
    sum->first_submit = MIN(sum->first_submit, runs->submit);
    if (last->state == STATE_PENDING && last->end == 0 &&
        (sum->pending_job == 0 || last->name_kind == JOB_NAME_PENDING_TASKS))
        sum->pending_job = (uint32_t)last->number;
    if (last->start != 0)
        sum->elapsed_s = max_known(sum->elapsed_s, last->elapsed_s + last->joined_s);
    sum->mem_eff = fmax(sum->mem_eff, last->mem_eff);
    sum->time_eff = fmax(sum->time_eff, last->time_eff);
    if (!isnan(last->cpu_eff))
        sum->cpu = (struct score){sum->cpu.used + (double)last->cpu_used_s,
                                  sum->cpu.held + (double)last->cpu_held_s};
    if (!isnan(last->gpu_eff))
        sum->gpu = (struct score){sum->gpu.used + (double)last->gpu_busy_ms,
                                  sum->gpu.held + (double)last->gpu_sampled_ms};
}

/* `sums` is a table of struct line_sum, by the keys of the arrays that are wanted. */
static int add_task(void *sums, const struct match *match)
{
    const uint64_t key = job_array_key(match);
    struct line_sum *sum = key != 0 ? g_hash_table_lookup(sums, &key) : NULL;
    if (!sum)
        return 0;
    const struct summary *last = match_last_run(match);
    const struct job *job = NULL;
    int r = run_reader_complete(match->reader, WITH_USE, ALL_TIME, match->runs, match->n_runs);
    if (r == 0 && last->name_kind == JOB_NAME_PENDING_TASKS)
        r = run_reader_job(match->reader, last->number, &job);
    if (r == 0)
        add_job(sum, match->runs, match->n_runs, job ? job_last_run(job)->array_n_tasks : 1);
    return r == -EBADMSG ? 0 : r;
}

static int sum_arrays(struct render *render, const struct job_lines *list, struct line_sum *sums)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < list->n_lines; i++) {
        sums[i] = empty_sum;
        if (list->lines[i].array == 0)
            continue;
        g_hash_table_insert(wanted, (void *)&list->lines[i].array, &sums[i]);
        g_hash_table_add(owners, GUINT_TO_POINTER(array_key_owner(list->lines[i].array)));
    }
    if (g_hash_table_size(wanted) == 0)
        return 0;
    struct query_scope scope = view_scope(render, render->query);
    scope.only_owners = owners;
    const column_set sources = with_sources(WITH_USE, render->site->config) & ~WITH_USE;
    return query_scan(&scope, sources | NAME_COLUMNS | COLUMN(number) | COLUMN(state), add_task,
                      wanted, NULL);
}

/* A column without values is left out. */
enum line_column {
    LINE_JOB,
    LINE_USER,
    LINE_NAME,
    LINE_STATE,
    LINE_SUBMITTED,
    LINE_NODES,
    LINE_ELAPSED,
    LINE_CPUS,
    LINE_CPU,
    LINE_MEM_NOW,
    LINE_MEM,
    LINE_TIME,
    LINE_GPU,
    LINE_IDLE_GPUS,
    LINE_SORTED,
    LINE_COLUMNS
};

static const struct table_column usual_columns[LINE_SORTED] = {
    {"id", .title = "job"},
    {"user", .align = ALIGN_NAME},
    {"name", .align = ALIGN_NAME},
    {"state", .align = ALIGN_LEFT},
    {"submit", .title = "submitted"},
    {"nodelist", .align = ALIGN_NAME, .title = "nodes"},
    {"elapsed_s", .align = ALIGN_RIGHT, .title = "elapsed"},
    {"cpus", .align = ALIGN_RIGHT, .rank = 1},
    {"cpu_eff", .align = ALIGN_RIGHT, .title = "cpu"},
    {"mem_now", .align = ALIGN_RIGHT, .title = "mem now"},
    {"mem_eff", .align = ALIGN_RIGHT, .title = "mem"},
    {"time_eff", .align = ALIGN_RIGHT, .title = "time"},
    {"gpu_eff", .align = ALIGN_RIGHT, .title = "gpu"},
    {"gpus_idle", .align = ALIGN_RIGHT, .title = "idle gpus"},
};

static bool is_shown(enum line_column column, bool is_running)
{
    if (column == LINE_STATE || column == LINE_SUBMITTED)
        return !is_running;
    return is_running || (column != LINE_NODES && column != LINE_CPUS && column != LINE_MEM_NOW &&
                          column != LINE_IDLE_GPUS);
}

static struct table table_for(struct render *render, const struct field *sorted, bool has_arrays)
{
    struct table table = {FORMAT_TEXT, arena_new(render->arena, struct table_column, LINE_COLUMNS),
                          sorted ? LINE_COLUMNS : LINE_SORTED,
                          .clock = {.zone = render->site->zone}};
    memcpy(table.columns, usual_columns, sizeof(usual_columns));
    for (enum line_column i = 0; sorted && i < LINE_SORTED; i++)
        if (g_str_equal(usual_columns[i].name, sorted->name) &&
            is_shown(i, view_is_running(render->query)))
            table.n_columns = LINE_SORTED;
    if (sorted)
        table.columns[LINE_SORTED] =
            (struct table_column){sorted->name, sorted->type, ALIGN_NAME, .is_shown_empty = true};
    /* It makes room for the sorted one, and for the states of an array. */
    table.columns[LINE_SUBMITTED].rank = has_arrays || table.n_columns > LINE_SORTED;
    return table;
}

/* "2025-06-30T12:00+02:00" */
static struct short_text format_minute(int64_t time, GTimeZone *zone)
{
    struct short_text result = format_time(time, zone);
    char *seconds = strchr(result.text, ':') + strlen(":00");
    memmove(seconds, seconds + strlen(":00"), strlen(seconds + strlen(":00")) + 1);
    result.length = (uint8_t)strlen(result.text);
    return result;
}

/* "97 CD, 3 F" */
static const char *array_states(const struct line_sum *sum, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (sum->tasks_by_state[state] > 0)
            put(text, text->len > 0 ? ", " : "", format_count(sum->tasks_by_state[state]).text, " ",
                state_code(state));
    return arena_strdup(arena, text->str);
}

/* The job's name, or "1234_*" for its array. */
static const char *line_name(struct render *render, const struct job *job, bool is_array)
{
    char name[JOB_NAME_BYTES];
    listed_name(render, job, name);
    if (!is_array)
        return arena_strdup(render->arena, name);
    return arena_printf(render->arena, "%.*s_*%s", (int)strcspn(name, "_"), name,
                        strchr(name, '@') ?: "");
}

static const struct short_text dash = SHORT_TEXT("-");
static const struct short_text blank = SHORT_TEXT("");

/* `sum` is still empty unless the line is for an array. */
static void fill_row(struct render *render, const struct job *job, struct line_sum *sum,
                     const struct field *sorted, union value *row)
{
    struct arena *arena = render->arena;
    g_auto(RunReader) reader = render_reader(render);
    const struct summary *runs = summaries_with_all(&reader, job, ALL_TIME, false);
    const struct summary *last = &runs[job->n_runs - 1];
    if (sum->n_jobs == 0)
        add_job(sum, runs, job->n_runs, 1);
    const bool is_array = sum->n_jobs > 1;
    const bool is_running = view_is_running(render->query);
    const uint64_t mem_now_bytes = job_last_run(job)->measured.mem_now_bytes;
    const bool has_gpu =
        sum->gpu.held > 0 || (is_running && (last->gpus || last->shared_microgpus));

    const struct short_text numbers[LINE_SORTED] = {
        [LINE_SUBMITTED] = format_minute(sum->first_submit, render->site->zone),
        [LINE_ELAPSED] = known(sum->elapsed_s) ? format_duration(sum->elapsed_s) : dash,
        [LINE_CPUS] = format_count(last->cpus),
        [LINE_CPU] = format_brief_percent(score_percent(sum->cpu)),
        [LINE_MEM_NOW] =
            last->sampled_at && known(mem_now_bytes) ? format_size(mem_now_bytes) : dash,
        [LINE_MEM] = format_brief_percent(sum->mem_eff),
        [LINE_TIME] = format_brief_percent(sum->time_eff),
        [LINE_GPU] = has_gpu ? format_brief_percent(score_percent(sum->gpu)) : blank,
        [LINE_IDLE_GPUS] =
            last->gpus && known(last->gpus_idle) ? format_count(last->gpus_idle) : blank,
    };
    const char *const texts[LINE_SORTED] = {
        [LINE_JOB] = line_name(render, job, is_array),
        [LINE_USER] = query_root(render->query) != ROOT_USER ? last->user : "",
        [LINE_NAME] = last->name,
        [LINE_STATE] = is_array ? array_states(sum, arena) : state_name((enum state)last->state),
        [LINE_NODES] = last->nodelist,
    };
    for (enum line_column i = 0; i < LINE_SORTED; i++)
        row[i].text =
            is_shown(i, is_running) ? arena_strdup(arena, texts[i] ?: numbers[i].text) : "";
    if (!sorted)
        return;
    row[LINE_SORTED] = field_value(sorted, field_run(sorted, runs, job->n_runs));
    if (sorted->type == TYPE_TEXT)
        row[LINE_SORTED].text = arena_strdup(arena, row[LINE_SORTED].text);
}

static const char *why_pending(struct render *render, const struct job *job)
{
    const struct pending_reason reason = pending_reason_of(render, job_last_run(job));
    if (!reason.word)
        return arena_printf(render->arena, "unknown (%s)", reason.why_unknown);
    g_autoptr(GString) text = g_string_new(reason.word);
    if (reason.meaning)
        put(text, " (", reason.meaning, ")");
    if (reason.expected_start != 0)
        put(text, "; expected start ", format_time(reason.expected_start, render->site->zone).text);
    return arena_strdup(render->arena, text->str);
}

struct pending_line {
    const char *name; /* as in the table */
    uint32_t number;
    const char *why; /* NULL if the job is damaged, or once it is printed */
};

/* Jobs with the same reason and start share a line. */
static void put_reasons(struct render *render, GString *out, struct pending_line *lines,
                        uint32_t n_lines)
{
    if (n_lines == 0)
        return;
    cache_refresh_pending(render->cache, true);
    for (uint32_t i = 0; i < n_lines; i++) {
        g_auto(Arena) scratch = {0};
        struct job job;
        if (store_get_job(render->txn, lines[i].number, &scratch, &job) == 0)
            lines[i].why = why_pending(render, &job);
    }
    put(out, "\n");
    for (uint32_t first = 0; first < n_lines; first++) {
        const char *why = lines[first].why;
        g_autoptr(GString) text = g_string_new(NULL);
        for (uint32_t i = first; why && i < n_lines; i++) {
            if (g_strcmp0(lines[i].why, why) != 0)
                continue;
            put(text, i > first ? ", " : "", lines[i].name);
            lines[i].why = NULL;
        }
        if (why)
            put_wrapped(out, "Pending", arena_printf(render->arena, "%s: %s", text->str, why));
    }
}

int put_job_lines(struct render *render, GString *out, struct job_lines *list)
{
    struct line_sum *sums = arena_new(render->arena, struct line_sum, list->n_lines);
    int r = sum_arrays(render, list, sums);
    if (r < 0)
        return r;
    bool has_arrays = false;
    for (uint32_t i = 0; i < list->n_lines; i++)
        has_arrays |= sums[i].n_jobs > 1;

    struct table table = table_for(render, list->sorted, has_arrays);
    union value *rows = arena_new(render->arena, union value, (size_t)list->n_lines * LINE_COLUMNS);
    struct pending_line *pending = arena_new(render->arena, struct pending_line, list->n_lines);
    uint32_t n_pending = 0;
    size_t n_rows = 0;
    for (uint32_t i = 0; i < list->n_lines; i++) {
        g_auto(Arena) scratch = {0};
        struct job job;
        r = store_get_job(render->txn, list->lines[i].number, &scratch, &job);
        if (r < 0 && r != -EBADMSG)
            return r;
        list->n_damaged += r < 0;
        if (r < 0)
            continue;
        union value *row = &rows[n_rows++ * LINE_COLUMNS];
        fill_row(render, &job, &sums[i], list->sorted, row);
        table_measure(&table, row);
        list->n_jobs += sums[i].n_jobs;
        if (sums[i].pending_job != 0)
            pending[n_pending++] =
                (struct pending_line){row[LINE_JOB].text, sums[i].pending_job, NULL};
    }
    if (n_rows == 0)
        return 0;

    put(out, "\n");
    put_table_head(out, &table);
    for (size_t i = 0; i < n_rows; i++)
        put_table_row(out, &table, &rows[i * LINE_COLUMNS]);
    put_reasons(render, out, pending, n_pending);
    return 0;
}

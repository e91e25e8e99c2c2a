#include "cache/sync/logbook.h"

#include <string.h>

static const struct field hole_fields[] = {
    CODEC_INT(1, struct period, from),
    CODEC_INT(2, struct period, to),
};
static const struct schema hole_schema = CODEC_SCHEMA(struct period, hole_fields);

static const struct field oldest_fields[] = {
    CODEC_TEXT(1, struct oldest, cluster),
    CODEC_INT(2, struct oldest, submit),
    CODEC_INT(3, struct oldest, end),
};
static const struct schema oldest_schema = CODEC_SCHEMA(struct oldest, oldest_fields);

static const struct field logbook_fields[] = {
    CODEC_INT(1, struct logbook_record, as_of),
    CODEC_INT(2, struct logbook_record, newest_end),
    CODEC_UINT(3, struct logbook_record, scope),
    CODEC_LIST(4, struct logbook_record, holes, hole_schema),
    CODEC_LIST(5, struct logbook_record, marks, bound_schema),
    CODEC_LIST(6, struct logbook_record, oldest, oldest_schema),
};
const struct schema logbook_schema = CODEC_SCHEMA(struct logbook_record, logbook_fields);

void logbook_init(struct logbook *logbook)
{
    *logbook = (struct logbook){.holes = g_array_new(false, false, sizeof(struct period)),
                                .marks = g_array_new(false, false, sizeof(struct bound)),
                                .oldest = g_array_new(false, false, sizeof(struct oldest))};
}

void logbook_clear(struct logbook *logbook)
{
    g_clear_pointer(&logbook->holes, g_array_unref);
    g_clear_pointer(&logbook->marks, g_array_unref);
    g_clear_pointer(&logbook->oldest, g_array_unref);
}

void logbook_add_hole(struct logbook *logbook, struct period hole)
{
    if (period_length_s(hole) == 0)
        return;
    uint32_t at = 0;
    while (at < logbook->holes->len) {
        const struct period other = g_array_index(logbook->holes, struct period, at);
        if (other.from > hole.to)
            break;
        if (other.to < hole.from) {
            at++;
            continue;
        }
        hole = (struct period){MIN(hole.from, other.from), MAX(hole.to, other.to)};
        g_array_remove_index(logbook->holes, at);
    }
    g_array_insert_val(logbook->holes, at, hole);
}

void logbook_fill(struct logbook *logbook, struct period fetched)
{
    g_autoptr(GArray) before = logbook->holes;
    logbook->holes = g_array_new(false, false, sizeof(struct period));
    for (uint32_t i = 0; i < before->len; i++) {
        const struct period hole = g_array_index(before, struct period, i);
        logbook_add_hole(logbook, period_intersect(hole, (struct period){TIME_MIN, fetched.from}));
        logbook_add_hole(logbook, period_intersect(hole, (struct period){fetched.to, TIME_MAX}));
    }
}

struct period logbook_newest_hole(const struct logbook *logbook)
{
    const GArray *holes = logbook->holes;
    return holes->len > 0 ? g_array_index(holes, struct period, holes->len - 1)
                          : (struct period){0};
}

static uint32_t marks_before(const struct logbook *logbook, int64_t time)
{
    uint32_t count = 0;
    while (count < logbook->marks->len &&
           g_array_index(logbook->marks, struct bound, count).time < time)
        count++;
    return count;
}

void logbook_add_mark(struct logbook *logbook, int64_t time)
{
    const uint32_t at = marks_before(logbook, time);
    if (marks_before(logbook, time + 1) == at)
        g_array_insert_vals(logbook->marks, at, &(struct bound){time}, 1);
}

int64_t logbook_mark_before(const struct logbook *logbook, int64_t time)
{
    const uint32_t count = marks_before(logbook, time);
    return count > 0 ? g_array_index(logbook->marks, struct bound, count - 1).time : 1;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a != 0 && (b == 0 || a < b) ? a : b;
}

static void note_oldest(struct logbook *logbook, struct oldest seen)
{
    for (uint32_t i = 0; i < logbook->oldest->len; i++) {
        struct oldest *oldest = &g_array_index(logbook->oldest, struct oldest, i);
        if (strcmp(oldest->cluster, seen.cluster) == 0) {
            oldest->submit = earlier(oldest->submit, seen.submit);
            oldest->end = earlier(oldest->end, seen.end);
            return;
        }
    }
    seen.cluster = g_intern_string(seen.cluster);
    g_array_append_val(logbook->oldest, seen);
}

void logbook_note_run(struct logbook *logbook, const struct run *run, int64_t now)
{
    note_oldest(logbook, (struct oldest){run->cluster, run->submit, run->end});
    logbook->newest_end = MIN(MAX(logbook->newest_end, run->end), now);
}

struct oldest logbook_oldest(const struct logbook *logbook)
{
    struct oldest all = {.cluster = ""};
    for (uint32_t i = 0; i < logbook->oldest->len; i++) {
        all.submit = earlier(all.submit, g_array_index(logbook->oldest, struct oldest, i).submit);
        all.end = earlier(all.end, g_array_index(logbook->oldest, struct oldest, i).end);
    }
    return all;
}

static void *copy_items(GArray *array, struct arena *arena, uint32_t *ret_count)
{
    *ret_count = array->len;
    const size_t size_bytes = (size_t)array->len * g_array_get_element_size(array);
    return array->len > 0 ? arena_copy(arena, array->data, size_bytes) : NULL;
}

void logbook_to_record(const struct logbook *logbook, struct arena *arena,
                       struct logbook_record *record)
{
    record->as_of = logbook->as_of;
    record->newest_end = logbook->newest_end;
    record->scope = logbook->scope;
    record->holes = copy_items(logbook->holes, arena, &record->n_holes);
    record->marks = copy_items(logbook->marks, arena, &record->n_marks);
    record->oldest = copy_items(logbook->oldest, arena, &record->n_oldest);
}

void logbook_from_record(struct logbook *logbook, const struct logbook_record *record)
{
    logbook->as_of = record->as_of;
    logbook->newest_end = record->newest_end;
    logbook->scope = record->scope;
    g_array_append_vals(logbook->holes, record->holes, record->n_holes);
    g_array_append_vals(logbook->marks, record->marks, record->n_marks);
    for (uint32_t i = 0; i < record->n_oldest; i++)
        note_oldest(logbook, record->oldest[i]);
}

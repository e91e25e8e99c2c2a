#include "backend/model/rollup.h"

#include <string.h>

static const struct field span_fields[] = {
    CODEC_INT(1, struct rolled_span, start),
    CODEC_RECORD(2, struct rolled_span, seconds, tres_schema),
};
static const struct schema span_schema = CODEC_SCHEMA(struct rolled_span, span_fields);

static const struct field usage_fields[] = {
    CODEC_TEXT(1, struct rolled_usage, cluster),
    CODEC_UINT(2, struct rolled_usage, association),
    CODEC_LIST(3, struct rolled_usage, spans, span_schema),
};
const struct schema rolled_usage_schema = CODEC_SCHEMA(struct rolled_usage, usage_fields);

static const struct field mark_fields[] = {
    CODEC_TEXT(1, struct rolled_mark, cluster),
    CODEC_INT(2, struct rolled_mark, start),
    CODEC_UINT(3, struct rolled_mark, digest),
};
const struct schema rolled_mark_schema = CODEC_SCHEMA(struct rolled_mark, mark_fields);

static const struct field reservation_fields[] = {
    CODEC_TEXT(1, struct reservation, cluster),
    CODEC_UINT(2, struct reservation, id),
    CODEC_TEXT(3, struct reservation, name),
    CODEC_INT(4, struct reservation, start),
    CODEC_NEAR(5, struct reservation, end, start),
    CODEC_RECORD(6, struct reservation, held, tres_schema),
    CODEC_UINT(7, struct reservation, maintenance),
    CODEC_UINT(8, struct reservation, ignores_jobs),
    CODEC_TEXTS(9, struct reservation, associations),
};
static const struct schema reservation_schema =
    CODEC_SCHEMA(struct reservation, reservation_fields);

static const struct field reservations_fields[] = {
    CODEC_LIST(1, struct reservations, rows, reservation_schema),
};
const struct schema reservations_schema = CODEC_SCHEMA(struct reservations, reservations_fields);

static void add_other(struct tres *sum, const char *name, uint64_t count, struct arena *arena)
{
    uint32_t at = 0;
    while (at < sum->n_others && strcmp(sum->others[at].name, name) < 0)
        at++;
    if (at < sum->n_others && strcmp(sum->others[at].name, name) == 0) {
        sum->others[at].count += count;
        return;
    }
    struct tres_count *others = arena_new(arena, struct tres_count, sum->n_others + 1);
    for (uint32_t i = 0; i < sum->n_others; i++)
        others[i < at ? i : i + 1] = sum->others[i];
    others[at] = (struct tres_count){arena_strdup(arena, name), count};
    sum->others = others;
    sum->n_others++;
}

void tres_add_count(struct tres *sum, const char *name, uint64_t count, struct arena *arena)
{
    if (strcmp(name, "cpu") == 0)
        sum->cpus += count;
    else if (strcmp(name, "mem") == 0)
        sum->mem_mib += count;
    else if (strcmp(name, "node") == 0)
        sum->nodes += count;
    else if (strcmp(name, "billing") == 0)
        sum->billing += count;
    else if (strcmp(name, "energy") != 0 && count > 0)
        add_other(sum, name, count, arena);
}

void tres_add_all(struct tres *sum, const struct tres *more, struct arena *arena)
{
    sum->cpus += more->cpus;
    sum->mem_mib += more->mem_mib;
    sum->nodes += more->nodes;
    sum->billing += more->billing;
    for (uint32_t i = 0; i < more->n_others; i++)
        add_other(sum, more->others[i].name, more->others[i].count, arena);
}

#include "cache/totals/timeline.h"

#include "cache/query/calendar.h"

enum {
    MEAN_MONTH_S = 2629746
};

static int64_t mean_length_s(enum timeline_unit unit)
{
    return unit == TIMELINE_MONTHS ? MEAN_MONTH_S : DAY_S;
}

static GDate first_day(enum timeline_unit unit, uint32_t slot)
{
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, 1, G_DATE_JANUARY, 1970);
    (unit == TIMELINE_MONTHS ? g_date_add_months : g_date_add_days)(&date, slot);
    return date;
}

static int64_t find_start(const struct timeline *timeline, uint32_t slot)
{
    if (slot == 0 || slot == timeline->n_slots)
        return slot == 0 ? TIME_MIN : TIME_MAX;
    const GDate date = first_day(timeline->unit, slot);
    const GDate epoch = first_day(timeline->unit, 0);
    return instant_of_wall_time(timeline->zone,
                                (int64_t)g_date_days_between(&epoch, &date) * DAY_S);
}

static int64_t start_of(struct timeline *timeline, uint32_t slot)
{
    if (timeline->starts[slot] == 0)
        timeline->starts[slot] = find_start(timeline, slot);
    return timeline->starts[slot];
}

struct timeline timeline_new(GTimeZone *zone, enum timeline_unit unit)
{
    const uint32_t n_slots = (uint32_t)(UINT32_MAX / mean_length_s(unit)) + 1;
    return (struct timeline){zone, unit, n_slots, .starts = g_new0(int64_t, n_slots + 1)};
}

void timeline_clear(struct timeline *timeline)
{
    g_clear_pointer(&timeline->starts, g_free);
}

void timeline_seek(struct timeline *timeline, int64_t time)
{
    time = CLAMP(time, 0, (int64_t)UINT32_MAX);
    uint32_t slot = (uint32_t)time / (uint32_t)mean_length_s(timeline->unit);
    while (time < start_of(timeline, slot))
        slot--;
    while (time >= start_of(timeline, slot + 1))
        slot++;
    timeline->last_slot = slot;
    timeline->last_period = timeline_period(timeline, slot);
}

struct period timeline_period(struct timeline *timeline, uint32_t slot)
{
    return (struct period){start_of(timeline, slot), start_of(timeline, slot + 1)};
}

char *timeline_name(enum timeline_unit unit, uint32_t slot, char name[static SLOT_NAME_BYTES])
{
    const GDate date = first_day(unit, slot);
    g_snprintf(name, SLOT_NAME_BYTES, "%04u-%02u-%02u", g_date_get_year(&date),
               g_date_get_month(&date), g_date_get_day(&date));
    if (unit == TIMELINE_MONTHS)
        name[sizeof "2025-06" - 1] = '\0';
    return name;
}

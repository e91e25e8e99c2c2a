/* How far the sync has come. It is saved after the rows that it speaks of, never before. */
#pragma once

#include "backend/slurm/protocol.h"

/* Earliest times among one cluster's rows; 0 if there are none. */
struct oldest {
    const char *cluster;
    int64_t submit;
    int64_t end;
};

struct logbook {
    int64_t as_of;      /* the last good look at the endings */
    int64_t newest_end; /* of any row, but never in the future */
    uint64_t scope;     /* a digest of what the rows were narrowed to; 0 if they were not */
    GArray *holes;      /* struct period: the end times still to fetch; apart, and oldest first */
    GArray *marks;      /* struct bound: end times a few thousand rows apart, oldest first */
    GArray *oldest;     /* struct oldest, with interned names */
};

void logbook_init(struct logbook *logbook);
void logbook_clear(struct logbook *logbook);

void logbook_add_hole(struct logbook *logbook, struct period hole);
void logbook_fill(struct logbook *logbook, struct period fetched);

/* Empty if there is none. */
struct period logbook_newest_hole(const struct logbook *logbook);

void logbook_add_mark(struct logbook *logbook, int64_t time);

/* The newest mark before `time`; 1 if there is none. */
int64_t logbook_mark_before(const struct logbook *logbook, int64_t time);

void logbook_note_run(struct logbook *logbook, const struct run *run, int64_t now);

/* Over all clusters. */
struct oldest logbook_oldest(const struct logbook *logbook);

/* The logbook as it is stored. */
struct logbook_record {
    int64_t as_of;
    int64_t newest_end;
    uint64_t scope;
    struct period *holes;
    uint32_t n_holes;
    struct bound *marks;
    uint32_t n_marks;
    struct oldest *oldest;
    uint32_t n_oldest;
};

extern const struct schema logbook_schema;

void logbook_to_record(const struct logbook *logbook, struct arena *arena,
                       struct logbook_record *record);

/* Into a logbook that is new. */
void logbook_from_record(struct logbook *logbook, const struct logbook_record *record);

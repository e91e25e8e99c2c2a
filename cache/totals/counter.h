/* Inside the totals: adds up jobs, one owner after another. */
#pragma once

#include "cache/totals/totals.h"

enum {
    SIZE_CLASSES = 5
};

typedef struct counter {
    const struct totals_request *request;
    struct totals *totals;
    struct arena *arena;
    struct facts_reader reader;
    struct timeline timeline;

    GPtrArray *owners;
    GPtrArray *partitions; /* by label */
    struct usage *sizes[SIZE_CLASSES];
    struct usage **slots;
    struct group_votes votes;

    /* The owner whose jobs are coming. */
    struct owner_usage *owner;
    struct rollup_reach reach;
    struct amounts *owner_slots; /* good where `jobs` is not 0 */
    uint32_t first_owner_slot;
    uint32_t end_owner_slot;

    struct usage job;         /* the job at hand */
    struct spending spending; /* and its energy */
    struct tres_seconds room; /* for its TRES; most jobs need only the first few columns */
} Counter;

struct counter *counter_new(const struct totals_request *request, struct txn *txn,
                            struct period period);
void counter_free(struct counter *counter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counter, counter_free)

/* A job that is impossible, or whose record is damaged, is counted as left out. */
int counter_add_job(struct counter *counter, const struct match *match);
/* The same, with the facts that the counter's reader has just given. */
void counter_add_facts(struct counter *counter, const struct match *match,
                       const struct facts *facts);

/* For adding many jobs at once. */
void counter_enter_owner(struct counter *counter, const struct match *match);
struct usage *counter_partition_row(struct counter *counter, uint32_t label);
struct usage *counter_size_row(struct counter *counter, uint32_t size_class);
void counter_add_to_slot(struct counter *counter, uint32_t slot, const struct usage *part);

/* Returns a reference. Nothing may be added afterwards. */
struct totals *counter_finish(struct counter *counter);

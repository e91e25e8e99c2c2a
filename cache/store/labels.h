/*
 * Numbers for the texts and owners that many jobs share. They are few, so all are kept in memory,
 * and none is ever taken back: a number that an aborted transaction gave out is saved by the next.
 */
#pragma once

#include "cache/store/store.h"

struct labels;

/* Whose jobs they are. It lives as long as the store. */
struct owner {
    uint32_t number; /* from 1 */
    const char *cluster;
    const char *user;
    const char *account;
};

struct labels *labels_new(void);
void labels_free(struct labels *labels);

/* Reads those that are not in memory yet. */
int labels_load(struct txn *txn);
/* Writes those that are not on disk yet. Call labels_saved() once that is committed. */
int labels_save(struct txn *txn);
void labels_saved(struct labels *labels);

/* A writer gets a new number for what has none; a reader gets 0, or NULL. The label of "" is 0. */
uint32_t label_of(struct txn *txn, const char *text);
/* For texts that users can multiply: once there are very many labels, a new text gets 0. */
uint32_t label_if_room(struct txn *txn, const char *text);
const struct owner *owner_of(struct txn *txn, const struct run *run);

/* Every owner, by number. */
GPtrArray *owners_list(struct txn *txn);

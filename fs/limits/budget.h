/*
 * Accounts for one resource by user, so that no user can crowd out the others.
 *
 * Each item that uses the resource embeds a charge. The budget keeps each user's charges from the
 * oldest to the newest. Its owner sets the limits, frees the items, and holds the lock.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is a charge that is in no budget. */
struct budget_charge {
    struct budget_user *user;
    uint64_t amount;
    GList link; /* its data is the item */
};

/* All zeros is an empty budget. An empty budget needs no freeing. */
struct budget {
    GQueue users; /* of struct budget_user: those with a charge, in the order of their turns */
    uint64_t total;
};

/* Charges `uid` for `item`, as that user's newest. */
void budget_add(struct budget *budget, uint32_t uid, struct budget_charge *charge, void *item,
                uint64_t amount);

/* These two do nothing to a charge that is in no budget. budget_renew() makes it the newest. */
void budget_remove(struct budget *budget, struct budget_charge *charge);
void budget_renew(struct budget_charge *charge);

void budget_make_oldest(struct budget_charge *charge);

uint64_t budget_used(const struct budget *budget, uint32_t uid);

/*
 * Whether a user who has `used` may have one more, of a resource that cannot be taken back. Nobody
 * gets more than a quarter of what is left, so it takes dozens of users to use it up.
 */
static inline bool budget_has_room(const struct budget *budget, uint64_t used,
                                   uint64_t max_per_user, uint64_t max_total)
{
    return used < max_per_user && 4 * used < max_total - budget->total;
}

/* These three choose an item, and leave it charged. They return NULL if there is none. */

/* The user's oldest. */
void *budget_oldest(const struct budget *budget, uint32_t uid);
/* The oldest of the user who has the most: the one to evict. */
void *budget_oldest_of_largest(const struct budget *budget);
/* The oldest of the user whose turn it is. That user then waits for all the others. */
void *budget_next_in_turn(struct budget *budget);

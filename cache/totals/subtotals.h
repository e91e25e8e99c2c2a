/* The subtotals that are kept in memory, by owner and month. Any thread may use them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct subtotal;
struct subtotals;

struct subtotals *subtotals_new(size_t room_bytes);
void subtotals_free(struct subtotals *subtotals);

/* Replaces the one of its owner and slot. Without room, it only drops that one. */
void subtotals_put(struct subtotals *subtotals, const struct subtotal *subtotal);

/* A reference to the owner's first from that slot on, or NULL. It may be outdated. */
struct subtotal *subtotals_next(struct subtotals *subtotals, uint32_t owner, uint32_t slot);

#include "fs/limits/budget.h"

struct budget_user {
    uint32_t uid;
    uint64_t used;
    GQueue charges; /* oldest first; never empty */
    GList link;
};

/* A list is enough: only the users who are active on this node are in it. */
static struct budget_user *find_user(const struct budget *budget, uint32_t uid)
{
    for (const GList *link = budget->users.head; link; link = link->next)
        if (((struct budget_user *)link->data)->uid == uid)
            return link->data;
    return NULL;
}

void budget_add(struct budget *budget, uint32_t uid, struct budget_charge *charge, void *item,
                uint64_t amount)
{
    struct budget_user *user = find_user(budget, uid);
    if (!user) {
        user = g_new(struct budget_user, 1);
        *user = (struct budget_user){.uid = uid, .link.data = user};
        g_queue_push_tail_link(&budget->users, &user->link);
    }
    *charge = (struct budget_charge){.user = user, .amount = amount, .link.data = item};
    g_queue_push_tail_link(&user->charges, &charge->link);
    user->used += amount;
    budget->total += amount;
}

void budget_remove(struct budget *budget, struct budget_charge *charge)
{
    struct budget_user *user = g_steal_pointer(&charge->user);
    if (!user)
        return;
    g_queue_unlink(&user->charges, &charge->link);
    user->used -= charge->amount;
    budget->total -= charge->amount;
    if (g_queue_is_empty(&user->charges)) {
        g_queue_unlink(&budget->users, &user->link);
        g_free(user);
    }
}

static void move_to_tail(GQueue *queue, GList *link)
{
    g_queue_unlink(queue, link);
    g_queue_push_tail_link(queue, link);
}

void budget_renew(struct budget_charge *charge)
{
    if (charge->user)
        move_to_tail(&charge->user->charges, &charge->link);
}

void budget_make_oldest(struct budget_charge *charge)
{
    g_queue_unlink(&charge->user->charges, &charge->link);
    g_queue_push_head_link(&charge->user->charges, &charge->link);
}

uint64_t budget_used(const struct budget *budget, uint32_t uid)
{
    const struct budget_user *user = find_user(budget, uid);
    return user ? user->used : 0;
}

static void *oldest_of(const struct budget_user *user)
{
    return user ? user->charges.head->data : NULL;
}

void *budget_oldest(const struct budget *budget, uint32_t uid)
{
    return oldest_of(find_user(budget, uid));
}

void *budget_oldest_of_largest(const struct budget *budget)
{
    const struct budget_user *largest = NULL;
    for (const GList *link = budget->users.head; link; link = link->next)
        if (!largest || ((struct budget_user *)link->data)->used > largest->used)
            largest = link->data;
    return oldest_of(largest);
}

void *budget_next_in_turn(struct budget *budget)
{
    struct budget_user *user = g_queue_peek_head(&budget->users);
    if (user)
        move_to_tail(&budget->users, &user->link);
    return oldest_of(user);
}

/*
 * Who may read what. The kernel shares its caches between users, so no reply may depend on who
 * asks: the policy becomes modes and ACLs, and the kernel enforces those.
 */
#pragma once

#include "cache/query/query.h"

/* What fits the 4 KiB in which the kernel asks for an ACL. */
enum {
    ACL_MAX_USERS = 507
};

enum audience {
    AUDIENCE_ANYONE,
    AUDIENCE_GATE,       /* whoever may read that view */
    AUDIENCE_OVERSEERS,  /* whoever may read all views */
    AUDIENCE_NODES,      /* whoever slurmctld shows its nodes */
    AUDIENCE_PARTITIONS, /* and its partitions as well */
    AUDIENCE_JOB_OWNER,  /* through the file's owner and mode, not an ACL */
};

struct door {
    enum audience audience;
    const struct query *view; /* for AUDIENCE_GATE */
    uint64_t jobs_uid;        /* figure: whose jobs a user's view holds, if Slurm lacks that user */
    bool passable;            /* a directory that anyone may search, though not list */
};

bool access_is_open(const struct site *site, enum audience audience);

/* The value of system.posix_acl_access. An open door's admits everyone. */
GByteArray *access_acl(const struct site *site, const struct door *door, bool is_directory);

/* The names of the accounts whose members are shut out, being too many for an ACL; sorted. */
GPtrArray *access_oversized_accounts(const struct site *site);

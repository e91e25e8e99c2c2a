/*
 * The cache on disk. Any thread may read, in a short transaction; writers take turns. Every record
 * has a checksum: a damaged one gives -EBADMSG, never a wrong number.
 */
#pragma once

#include "backend/model/job_name.h"

typedef struct store Store;
typedef struct txn Txn;

/* Node ids have room for this many. */
enum {
    JOB_NUMBER_BITS = 27
};

/* Makes the folder (mode 0700) and locks it. A damaged store is set aside, and a new one begun. */
int store_open(const char *folder, struct store **ret_store, GError **error);
/* Verifies a store in full, and opens it for reading alone. Another process may be writing it. */
int store_inspect(const char *folder, struct store **ret_store, GError **error);
void store_close(struct store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

int store_read(struct store *store, struct txn **ret_txn);
/* Waits for the writer before it. The transaction stays on its thread. */
int store_write(struct store *store, struct txn **ret_txn);
/* Ends the transaction, whatever it returns, and then tells the watcher. */
int txn_commit(struct txn *txn);
/* Ends it and keeps nothing. Accepts NULL. */
void txn_abort(struct txn *txn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Txn, txn_abort)

/* Two transactions with one version see the same jobs. */
uint64_t txn_jobs_version(struct txn *txn);

struct job_change {
    const struct job *before; /* NULL for a new job */
    const struct job *after;  /* NULL for one that was removed, or joined to another */
};

/* Called on the writer's thread once the changes can be read. They live for the call alone. */
typedef void job_watcher(void *data, const struct job_change *changes, size_t n_changes);
void store_watch(struct store *store, job_watcher *watcher, void *data);

/* -ENOENT for a job that is not there. */
int store_get_job(struct txn *txn, uint32_t number, struct arena *arena, struct job *job);
int store_find_job(struct txn *txn, const struct job_name *name, uint32_t *ret_number);
/* Return 0 to go on. Anything else ends the walk, and is returned by it. */
typedef int number_visitor(void *data, uint32_t number);
/* Every job that has had this raw id. */
int store_each_job_of_id(struct txn *txn, const char *cluster, uint32_t id, number_visitor *visit,
                         void *data);
/* The job that holds a run, and the run within it. */
int store_get_run(struct txn *txn, const char *cluster, uint32_t id, int64_t submit,
                  struct arena *arena, struct job *job, struct run **ret_run);

/*
 * Adds or replaces a row of slurmdbd's, in any order, and groups the rows of its id into jobs.
 * Keeps the stored `measured`, a known `node_cpus`, and stored steps that `run` lacks, since
 * slurmdbd purges steps before jobs and some queries leave them out. Returns 1 if anything changed;
 * else writes nothing and returns 0.
 */
int store_put_run(struct txn *txn, const struct run *run, int64_t now);

/* Likewise; -ENOENT if the run is not there yet. */
int store_put_measured(struct txn *txn, const char *cluster, uint32_t id, int64_t submit,
                       const struct measured *measured, int64_t now);

int store_remove_job(struct txn *txn, uint32_t number, int64_t now);

/* The text of a summary's label; "" for 0. It lives as long as the store. */
const char *store_label_text(struct txn *txn, uint32_t label);

/* Every job, by number. It lives for the call alone. */
typedef int job_visitor(void *data, const struct job *job);
int store_each_job(struct txn *txn, job_visitor *visit, void *data);

/* The jobs that have an active run. Like query_scan(), it sees only what has been committed. */
int store_each_active(struct txn *txn, number_visitor *visit, void *data);

/* Everyone who has had jobs, whether or not Slurm still knows them. Each name once, in any order.
 */
enum owner_kind {
    OWNER_USER,
    OWNER_ACCOUNT
};
typedef int name_visitor(void *data, const char *name);
int store_each_owner(struct txn *txn, enum owner_kind kind, name_visitor *visit, void *data);
bool store_has_owner(struct txn *txn, enum owner_kind kind, const char *name);

struct store_facts {
    uint64_t jobs; /* figure: unknown once the file has been cut short */
    uint64_t size_bytes;
    const char *set_aside; /* where a damaged store went at this start, or NULL */
    bool damaged;          /* damage has been met since */
};
int store_facts(struct txn *txn, struct store_facts *ret_facts);

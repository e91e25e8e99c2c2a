/* The index from Slurm's ids to our numbers. A job is under its raw id and under its listed name.
 */
#pragma once

#include "cache/store/store.h"

/* Either job may be NULL. */
int names_replace(struct txn *txn, const struct job *before, const struct job *after);

/* Both append uint32_t numbers. The jobs that have had this name, whatever its `submit`. */
int names_find(struct txn *txn, const struct job_name *name, GArray *numbers);
/* Those of any cluster with this raw id, array id or heterogeneous id. A job may come twice. */
int names_find_id(struct txn *txn, uint32_t id, GArray *numbers);

/* The name that $SLURM_JOB_ID gives. */
struct job_name raw_name(const char *cluster, uint32_t id);

/* How many entries the job has; -ENOENT if one is missing. */
int names_verify(struct txn *txn, const struct job *job);

/* Appends a node's samples to the spool from a thread of its own, so that sampling never waits. */
#pragma once

#include "backend/spool/sample.h"

struct spool_writer;

/*
 * Creates the folder if only it is missing. Fails if it cannot be written, or if everyone may write
 * to it. A spool that does not answer within a few seconds is taken to be good.
 */
int spool_writer_start(const char *folder, const char *cluster, const char *node,
                       uint32_t keep_days, struct spool_writer **ret_writer, GError **error);

/* Returns at once. While the spool fails, samples wait; past 4 MiB of them, the oldest are lost. */
void spool_writer_add(struct spool_writer *writer, const struct sample *sample);

/* Gives what is waiting a few seconds to be written, and frees the writer. Accepts NULL. */
void spool_writer_stop(struct spool_writer *writer);

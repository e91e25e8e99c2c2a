/* The texts in Slurm's records. No libslurm here. Each parser takes NULL, and skips what is odd. */
#pragma once

#include "backend/model/live.h"

/* A TRES by slurmdbd's number; NULL for one that is not known. */
typedef const char *tres_namer(uint32_t id);

/* Of "1=4,2=8192": the count of one id, or UNKNOWN. */
uint64_t parse_tres_count(const char *text, uint32_t id);
struct tres parse_tres_by_id(const char *text, tres_namer *name_of, struct arena *arena);

/* "cpu=4,mem=62.50G,gres/gpu=2" */
struct tres parse_tres_by_name(const char *text, struct arena *arena);

/* TRESBillingWeights, "CPU=1.0,Mem=0.25G,GRES/gpu=2", into the terms of `weights`. */
void parse_weights(const char *text, struct arena *arena, struct weights *weights);

/* A node's "gpu:a100:4(S:0-1),shard:8" and "gpu:a100:2(IDX:0,3)", into its GPUs. */
void parse_gpus(const char *gres, const char *gres_used, struct arena *arena,
                struct live_node *node);

/* The waiting tasks of an array, from "0x3C" to "2-5", with "%N" if at most N may run. */
const char *parse_task_mask(const char *mask, uint32_t max_running, struct arena *arena,
                            uint32_t *ret_count);

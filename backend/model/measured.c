#include "backend/model/measured.h"

static const struct field hour_fields[] = {
    CODEC_INT(1, struct measured_hour, start),
    CODEC_FIGURE(2, struct measured_hour, cpu_j),
    CODEC_FIGURE(3, struct measured_hour, gpu_j),
    CODEC_FIGURE(4, struct measured_hour, node_j),
};
static const struct schema hour_schema = CODEC_SCHEMA(struct measured_hour, hour_fields);

static const struct field measured_fields[] = {
    CODEC_INT(1, struct measured, sampled_at),
    CODEC_UINT(2, struct measured, covered_node_s),
    CODEC_UINT(3, struct measured, metered_node_s),
    CODEC_UINT(4, struct measured, no_node_meter),
    CODEC_FIGURE(5, struct measured, cpu_used_us),
    CODEC_FIGURE(6, struct measured, mem_now_bytes),
    CODEC_FIGURE(7, struct measured, mem_peak_bytes),
    CODEC_FIGURE(8, struct measured, gpu_busy_ms),
    CODEC_FIGURE(9, struct measured, gpu_sampled_ms),
    CODEC_FIGURE(10, struct measured, gpus_idle),
    CODEC_FIGURE(11, struct measured, gpus_idle_now),
    CODEC_LIST(12, struct measured, hours, hour_schema),
    CODEC_UINT(13, struct measured, samples),
};
const struct schema measured_schema = CODEC_SCHEMA(struct measured, measured_fields);

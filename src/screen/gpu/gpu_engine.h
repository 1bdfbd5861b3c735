#ifndef PERIASTRON_SCREEN_GPU_GPU_ENGINE_H
#define PERIASTRON_SCREEN_GPU_GPU_ENGINE_H

#include "base/caller.h"
#include "exact/gpu/device_series.h"
#include "screen/gpu/pipeline.h"

/* The session must outlive the engine. Every call has a deadline, and every
 * batch is checked as screen/gpu/transfer.h says. */
Status gpu_engine_open(Engine **engine, Session *session, const Layout *layout,
                       const ScreenSeries *series, const Caller *caller, Error *err);

/* From now on the engine screens `guest` times `scale`, which is narrowed where it lies. Its own
 * series serves only for canaries, and with each of those the guest is checked too. The layout must
 * have room for one, and no batch may be under way. */
void gpu_engine_take_guest(Engine *engine, DeviceSeries *guest, double scale);

Kit *gpu_engine_kit(Engine *engine);

typedef struct {
    const char *names[MAX_STAGES];
    double seconds[MAX_STAGES]; /* For one template. */
    size_t count;
} StageTimes;

/* Times each stage by itself, for about `duration_s` each, on the first launch of `batch`. The
 * engine must have no batch under way. */
Status gpu_engine_time_stages(StageTimes *times, Engine *engine, const ScreenBatch *batch,
                              double duration_s, Error *err);

#endif

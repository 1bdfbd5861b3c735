#ifndef PERIASTRON_SCREEN_CPU_TRANSFORM_H
#define PERIASTRON_SCREEN_CPU_TRANSFORM_H

#include "base/caller.h"
#include "os/clock.h"
#include "screen/engine.h"

#include <math.h>
#include <string.h>

/* A transform turns one template into a power spectrum. docs/cpu-engine.md describes both kinds. */

enum {
    MAX_STEPS = 255,
    /* `steps` may be read and written this far past bin K - 1. */
    STEPS_GUARD = 256,
};

typedef enum { STAGE_RESAMPLE, STAGE_COLUMNS, STAGE_ROWS, STAGE_SUMS, N_STAGES } CpuStage;

/* The memory of the threads that work on one template. */
typedef struct {
    Caller caller;
    void *shared;   /* Transform.shared_bytes of it. */
    void *spare;    /* Transform.spare_bytes, which are seldom touched. */
    char *scratch;  /* Transform.scratch_bytes for each thread. */
    uint8_t *steps; /* Out: each bin's power in whole steps, rounded down, at most MAX_STEPS. */
    double stage_started_s, *stage_s; /* NULL unless stages are timed. */
} Workspace;

typedef struct Transform Transform;

/* Each kind puts this at the start of its own structure, which running leaves unchanged. */
struct Transform {
    /* Returns the largest power, which is infinite if any is out of range. Bin 0 holds 0. */
    float (*run)(const Transform *transform, Workspace *workspace, const Resampler *resampler,
                 float steps_per_power);
    /* Copies powers of the last run, from bins below K. */
    void (*read)(const Transform *transform, const Workspace *workspace, uint32_t first_bin,
                 uint32_t count, float *powers);
    void (*close)(Transform *transform);
    size_t shared_bytes, spare_bytes, scratch_bytes; /* The last is a multiple of 64. */
    Precision precision;
    char description[96];
};

/* Charges the time since the last call to `stage`. */
static inline void workspace_end_stage(Workspace *workspace, CpuStage stage)
{
    if (!workspace->stage_s)
        return;
    const double now_s = clock_process_cpu_s();
    workspace->stage_s[stage] += now_s - workspace->stage_started_s;
    workspace->stage_started_s = now_s;
}

typedef Status TransformOpen(Transform **opened, const ScreenSeries *series, Precision precision,
                             const Caller *caller, Error *err);

/* Takes every length, in float32. */
TransformOpen library_transform_open;

/* Our own FFT, at the widest vector level allowed. They take multiples of 2^16 with a small
 * odd factor. Without instructions for float16 the precision is always fine. */
bool vector_transform_takes(const Geometry *geometry);
TransformOpen vector_transform_open;

static inline void *workspace_scratch(const Workspace *workspace, const Transform *transform,
                                      unsigned worker)
{
    return workspace->scratch + worker * transform->scratch_bytes;
}

/* Powers are compared as unsigned integers, so that a NaN cannot hide. */
static inline float peak_of_bits(uint32_t bits)
{
    float peak;
    memcpy(&peak, &bits, sizeof peak);
    return isnan(peak) ? INFINITY : peak;
}

static inline size_t round_up(size_t count, size_t multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

#endif

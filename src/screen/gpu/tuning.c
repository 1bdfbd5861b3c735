#include "screen/gpu/tuning.h"

#include "base/caller.h"
#include "base/memory.h"
#include "model/circular.h"
#include "opencl/cache.h"
#include "screen/gpu/gpu_engine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double STAGE_TIMING_S = 0.005;

static Status time_variant(double *seconds, Session *session, const Layout *layout,
                           const ScreenSeries *series, const Caller *caller, Error *err)
{
    ScreenBatch *batch = allocate_large(1, sizeof *batch, err);
    if (!batch)
        return STATUS_NO_MEMORY;
    ScreenItem item = {
        resampler_make((Template[]){circular_template(1000, 0.1F, 1)}, &series->geometry), {0}};
    for (size_t level = 0; level < N_LEVELS; level++)
        item.floors[level] = INFINITY;
    for (batch->n_items = 0; batch->n_items < layout->launch_templates; batch->n_items++)
        batch->items[batch->n_items] = item;
    Engine *engine;
    StageTimes times = {.count = 0};
    Status status = opencl_engine_open(&engine, session, layout, series, caller, err);
    if (status == STATUS_OK) {
        status = opencl_engine_time_stages(&times, engine, batch, STAGE_TIMING_S, err);
        engine->close(engine);
    }
    *seconds = 0;
    for (size_t s = 0; s < times.count; s++)
        *seconds += times.seconds[s];
    free_large(batch);
    return status;
}

/* Returns NULL if trouble that may pass spoilt the race. A variant that fails by itself just loses.
 */
static const Variant *race(Session *session, const Layout *layouts, size_t n_layouts,
                           const ScreenSeries *series, const Caller *caller)
{
    const Variant *winner = NULL;
    double best_s = INFINITY;
    for (const Layout *layout = layouts; layout < layouts + n_layouts; layout++) {
        double seconds;
        Error err;
        const Status status = time_variant(&seconds, session, layout, series, caller, &err);
        if (status != STATUS_OK) {
            log_line(caller, LOG_DEBUG, "The %s kernels failed: %s", layout->variant->name,
                     err.text);
            if (guard_is_lost(session->guard))
                return NULL;
            /* On some drivers one bad launch spoils the context for good. */
            session->is_suspect = true;
            if (status != STATUS_DEVICE)
                return NULL;
            continue;
        }
        log_line(caller, LOG_DEBUG, "The %s kernels take %.1f us", layout->variant->name,
                 1e6 * seconds);
        if (seconds < best_s) {
            best_s = seconds;
            winner = layout->variant;
        }
    }
    return winner;
}

static const Variant *remembered(const Session *session, const char *subject)
{
    Bytes name;
    const Variant *variant = NULL;
    Error ignored;
    if (cache_load(&name, session, subject) &&
        variant_find(&variant, (const char *)name.data, &ignored) != STATUS_OK)
        variant = NULL;
    free(name.data);
    return variant;
}

const Variant *tuning_choose(Session *session, const ScreenSeries *series, Precision precision,
                             const LayoutLimits *limits, const Caller *caller)
{
    const Variant *portable = &variants[VARIANT_PORTABLE];
    Layout layouts[N_VARIANTS];
    size_t n_layouts = 0;
    Error ignored;
    for (const Variant *variant = variants; variant < variants + N_VARIANTS; variant++)
        if (!variant->uses_library_fft &&
            layout_plan(&layouts[n_layouts], variant, &series->geometry, precision, session->device,
                        limits, &ignored) == STATUS_OK)
            n_layouts++;
    if (n_layouts < 2 || !session->cache_folder || !session->device->has_own_local_memory)
        return portable;

    char subject[96];
    snprintf(subject, sizeof subject, "fastest variant for %u points in float%zu",
             series->geometry.padded_length, 8 * layouts[0].value_bytes);
    const Variant *winner = remembered(session, subject);
    if (!winner && (winner = race(session, layouts, n_layouts, series, caller)))
        cache_store(session, subject, winner->name, strlen(winner->name));
    return winner ? winner : portable;
}

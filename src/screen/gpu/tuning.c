#include "screen/gpu/tuning.h"

#include "base/caller.h"
#include "base/memory.h"
#include "model/circular.h"
#include "opencl/cache.h"
#include "screen/gpu/gpu_engine.h"
#include "screen/gpu/program_source.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double STAGE_TIMING_S = 0.005;

static Status time_engine(double *seconds, const EngineKind *kind, EngineRequest request,
                          Error *err)
{
    TRY(kind->applies(kind, &request, err));
    ScreenBatch *batch = allocate_large(1, sizeof *batch, err);
    if (!batch)
        return STATUS_NO_MEMORY;
    ScreenItem item = {
        resampler_make((Template[]){circular_template(1000, 0.1F, 1)}, &request.series->geometry),
        {0}};
    for (size_t level = 0; level < N_LEVELS; level++)
        item.floors[level] = INFINITY;
    for (batch->n_items = 0; batch->n_items < request.layout.launch_templates; batch->n_items++)
        batch->items[batch->n_items] = item;
    Engine *engine;
    StageTimes times = {.count = 0};
    Status status = kind->open(&engine, &request, err);
    if (status == STATUS_OK) {
        status = gpu_engine_time_stages(&times, engine, batch, STAGE_TIMING_S, err);
        engine->close(engine);
    }
    *seconds = 0;
    for (size_t s = 0; s < times.count; s++)
        *seconds += times.seconds[s];
    free_large(batch);
    return status;
}

/* Returns NULL if trouble that may pass spoilt the race. An engine that fails by itself just loses.
 */
static const Variant *race(const EngineKind *const *kinds, size_t n_kinds,
                           const EngineRequest *request)
{
    const Variant *winner = NULL;
    double best_s = INFINITY;
    for (size_t k = 0; k < n_kinds; k++) {
        const Variant *variant = kinds[k]->variant;
        double seconds;
        Error err;
        const Status status = time_engine(&seconds, kinds[k], *request, &err);
        if (status != STATUS_OK) {
            log_line(request->caller, LOG_DEBUG, "The %s kernels failed: %s", variant->name,
                     err.text);
            if (guard_is_lost(request->session->guard))
                return NULL;
            /* On some drivers one bad launch spoils the context for good. */
            request->session->is_suspect = true;
            if (status != STATUS_DEVICE)
                return NULL;
            continue;
        }
        log_line(request->caller, LOG_DEBUG, "The %s kernels take %.1f us", variant->name,
                 1e6 * seconds);
        if (seconds < best_s) {
            best_s = seconds;
            winner = variant;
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

const EngineKind *tuning_choose(const EngineRequest *request)
{
    const Session *session = request->session;
    const EngineKind *kinds[N_VARIANTS];
    size_t n_kinds = 0;
    EngineRequest planned = *request;
    Error ignored;
    /* The plain one runs first, in a context that no other can have spoilt. */
    for (size_t k = (size_t)(portable_engine - engine_kinds) + 1; k-- > 0;)
        if (variant_is_contender(engine_kinds[k].variant, session->device) &&
            engine_kinds[k].applies(&engine_kinds[k], &planned, &ignored) == STATUS_OK)
            kinds[n_kinds++] = &engine_kinds[k];
    if (n_kinds < 2 || !session->cache_folder || !session->device->has_own_local_memory)
        return engine_of_variant(variant_usual(session->device));

    const ProgramSource source = screen_program_source(&planned.layout, session->device);
    char subject[96];
    snprintf(subject, sizeof subject, "%08x fastest variant for %u points in float%zu",
             program_checksum(&source), planned.layout.geometry.padded_length,
             8 * planned.layout.value_bytes);
    const Variant *winner = remembered(session, subject);
    if (!winner && (winner = race(kinds, n_kinds, request)))
        cache_store(session, subject, winner->name, strlen(winner->name));
    return engine_of_variant(winner ? winner : variant_usual(session->device));
}

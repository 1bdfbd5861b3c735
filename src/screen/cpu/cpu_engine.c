#include "screen/cpu/cpu_engine.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/vectors.h"
#include "screen/cpu/sums.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each thread has a template of its own while they all fit in this. Beyond, threads form teams. */
static const size_t WORKSPACES_BUDGET_BYTES = (size_t)3 << 29;

typedef struct {
    Workspace workspace;
    float peak_power;
} Team;

typedef struct {
    Engine base;
    Geometry geometry;
    Caller caller;
    Transform *transform;
    HitSink sink;
    unsigned n_teams;
    Team teams[];
} CpuEngine;

static void screen_item(void *context, size_t item, unsigned worker)
{
    CpuEngine *engine = context;
    const ScreenItem *wanted = &engine->sink.batch->items[item];
    Team *team = &engine->teams[worker];
    Workspace *workspace = &team->workspace;
    if (workspace->stage_s)
        workspace->stage_started_s = clock_process_cpu_s();
    const float peak = engine->transform->run(engine->transform, workspace, &wanted->resampler,
                                              steps_per_power_for(wanted->floors));
    team->peak_power = MAX(team->peak_power, peak);
    find_hits(&engine->sink, (uint32_t)item, &engine->geometry, engine->transform, workspace);
    workspace_end_stage(workspace, STAGE_SUMS);
}

static Status screen_batch(Engine *base, ScreenBatch *batch, Error *err)
{
    (void)err;
    CpuEngine *engine = (CpuEngine *)base;
    engine->sink.batch = batch;
    atomic_store(&engine->sink.n_found, 0);
    const Caller leaders = caller_with_at_most(&engine->caller, engine->n_teams);
    parallel_for(&leaders, batch->n_items, screen_item, engine);
    const size_t n_found = atomic_load(&engine->sink.n_found);
    batch->n_hits = MIN(n_found, MAX_BATCH_HITS);
    batch->overflowed = n_found > MAX_BATCH_HITS;
    batch->peak_power = 0;
    for (Team *team = engine->teams; team < engine->teams + engine->n_teams; team++) {
        batch->peak_power = MAX(batch->peak_power, team->peak_power);
        team->peak_power = 0;
    }
    return STATUS_OK;
}

static void close_engine(Engine *base)
{
    CpuEngine *engine = (CpuEngine *)base;
    for (unsigned team = 0; team < engine->n_teams; team++)
        free_large(engine->teams[team].workspace.shared);
    if (engine->transform)
        engine->transform->close(engine->transform);
    free(engine);
}

/* One allocation, so that the small parts share the huge pages of the large. */
static bool add_team(CpuEngine *engine, unsigned n_threads, Error *err)
{
    const size_t scratch_at = round_up(engine->transform->shared_bytes, 64);
    const size_t steps_at = scratch_at + n_threads * engine->transform->scratch_bytes;
    const size_t steps_end = steps_at + engine->geometry.n_bins;
    const size_t spare_at = round_up(steps_end + STEPS_GUARD, 64);
    char *memory = allocate_large(spare_at + engine->transform->spare_bytes, 1, err);
    if (!memory)
        return false;
    memset(memory + steps_end, 0, STEPS_GUARD);
    engine->teams[engine->n_teams++].workspace =
        (Workspace){.caller = caller_with_at_most(&engine->caller, n_threads),
                    .shared = memory,
                    .spare = memory + spare_at,
                    .scratch = memory + scratch_at,
                    .steps = (uint8_t *)memory + steps_at};
    return true;
}

/* Returns how many threads found room. */
static unsigned form_teams(CpuEngine *engine, unsigned n_threads, Error *err)
{
    const Transform *transform = engine->transform;
    const size_t affordable =
        WORKSPACES_BUDGET_BYTES /
        (transform->shared_bytes + transform->scratch_bytes + engine->geometry.n_bins);
    const unsigned n_teams = (unsigned)MAX(1, MIN(n_threads, affordable));
    /* A long column makes scratch as large as the spectrum; then a team's size is limited too. */
    const size_t largest_team =
        MAX(1, WORKSPACES_BUDGET_BYTES / n_teams / MAX(transform->scratch_bytes, 1));
    unsigned n_placed = 0;
    for (unsigned team = 0; team < n_teams; team++) {
        unsigned size = (unsigned)MIN((n_threads + team) / n_teams, largest_team);
        while (size > 0 && !add_team(engine, size, err))
            size /= 2;
        if (size == 0)
            break;
        n_placed += size;
    }
    return n_placed;
}

Status cpu_engine_open(Engine **opened, TransformOpen *open_transform, const ScreenSeries *series,
                       Precision precision, const Caller *caller, Error *err)
{
    unsigned n_threads = caller->n_threads;
    CpuEngine *engine = allocate(1, sizeof *engine + n_threads * sizeof(Team), err);
    if (!engine)
        return STATUS_NO_MEMORY;
    engine->geometry = series->geometry;
    engine->caller = *caller;
    const Status status = open_transform(&engine->transform, series, precision, caller, err);
    n_threads = status == STATUS_OK ? form_teams(engine, n_threads, err) : 0;
    if (n_threads == 0) {
        close_engine(&engine->base);
        return STATUS_NO_MEMORY;
    }
    engine->base = (Engine){.start = screen_batch,
                            .close = close_engine,
                            .precision = engine->transform->precision,
                            .granule = engine->n_teams};
    snprintf(engine->base.description, sizeof engine->base.description, "CPU, %u thread%s, %s, %s",
             n_threads, n_threads == 1 ? "" : "s", vector_level_names[caller->vectors],
             engine->transform->description);
    *opened = &engine->base;
    return STATUS_OK;
}

void cpu_engine_time_stages(Engine *engine, double stage_s[N_STAGES])
{
    ((CpuEngine *)engine)->teams[0].workspace.stage_s = stage_s;
}

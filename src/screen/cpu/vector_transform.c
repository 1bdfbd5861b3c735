/* Plans and runs our own two-pass FFT. The arithmetic is in column_pass.h and row_pass.h. */
#include "base/memory.h"
#include "base/parallel.h"
#include "base/vectors.h"
#include "screen/cpu/loops.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Each wrap costs a multiplication a point; beyond this FFTW's mixed radices are as quick. */
enum { MAX_ODD_FACTOR = 63 };

typedef struct {
    Transform base;
    const Loops *loops;
    Narrow *narrow;
    Plan plan;
    size_t table_at; /* In the shared memory, after the tiles. */
} VectorTransform;

typedef struct {
    Pass pass;
    const VectorTransform *transform;
    const Workspace *workspace;
    _Atomic uint32_t peak_bits;
} Job;

static void columns_task(void *context, size_t task, unsigned worker)
{
    const Job *job = context;
    job->transform->loops->transform_columns(
        &job->pass, task, workspace_scratch(job->workspace, &job->transform->base, worker));
}

static void rows_task(void *context, size_t band, unsigned worker)
{
    Job *job = context;
    const uint32_t bits = job->transform->loops->transform_rows(
        &job->pass, band, workspace_scratch(job->workspace, &job->transform->base, worker));
    uint32_t known = atomic_load(&job->peak_bits);
    while (known < bits && !atomic_compare_exchange_weak(&job->peak_bits, &known, bits))
        continue;
}

static float run_template(const Transform *base, Workspace *workspace, const Resampler *resampler,
                          float steps_per_power)
{
    const VectorTransform *transform = (const VectorTransform *)base;
    const Plan *plan = &transform->plan;
    const size_t n_columns = (size_t)1 << plan->log_columns;
    const char **table = (void *)((char *)workspace->shared + transform->table_at);
    const double mean =
        segments_resample(table, workspace->spare, &plan->series, resampler, transform->narrow);
    workspace_end_stage(workspace, STAGE_RESAMPLE);

    /* Taking a complex column apart doubles it, and a power is a squared sum over M. */
    Job job = {.pass = {.plan = plan,
                        .segments = table,
                        .tiles = workspace->shared,
                        .steps = workspace->steps,
                        .mean = (float)mean,
                        .scale = (float)(0.5 / sqrt((double)(plan->n_rows * n_columns))),
                        .steps_per_power = steps_per_power},
               .transform = transform,
               .workspace = workspace};
    parallel_for(&workspace->caller, n_columns / TASK_COLUMNS, columns_task, &job);
    workspace_end_stage(workspace, STAGE_COLUMNS);
    parallel_for(&workspace->caller, plan->n_rows / 2 / BAND_ROWS + 1, rows_task, &job);
    workspace_end_stage(workspace, STAGE_ROWS);

    *(float *)workspace->shared = 0;
    workspace->steps[0] = 0;
    return peak_of_bits(atomic_load(&job.peak_bits));
}

static void read_powers(const Transform *base, const Workspace *workspace, uint32_t first_bin,
                        uint32_t count, float *powers)
{
    const VectorTransform *transform = (const VectorTransform *)base;
    const Plan *plan = &transform->plan;
    const uint32_t n_rows = plan->n_rows, last_column = (1U << plan->log_columns) - 1;
    const int log_lanes = __builtin_ctz(transform->loops->n_lanes);
    uint32_t row = first_bin % n_rows, column = first_bin / n_rows;
    for (uint32_t j = 0; j < count; j++) {
        const bool is_mirrored = row > n_rows / 2;
        const uint32_t kept_row = is_mirrored ? n_rows - row : row;
        const size_t place = plan->column_places[is_mirrored ? last_column - column : column];
        const float *tile =
            (const void *)((char *)workspace->shared + (kept_row >> log_lanes) * plan->tile_bytes);
        powers[j] = tile[(place << log_lanes) + (kept_row & ((1U << log_lanes) - 1))];
        if (++row == n_rows) {
            row = 0;
            column++;
        }
    }
}

static void close_transform(Transform *base)
{
    VectorTransform *transform = (VectorTransform *)base;
    plan_free(&transform->plan);
    free(transform);
}

bool vector_transform_takes(const Geometry *geometry)
{
    const int n_twos = __builtin_ctz(geometry->padded_length);
    return n_twos >= 2 * MIN_LOG_LENGTH && geometry->padded_length >> n_twos <= MAX_ODD_FACTOR;
}

static void measure_memory(VectorTransform *transform)
{
    const Plan *plan = &transform->plan;
    const size_t n_lanes = transform->loops->n_lanes, pair_bytes = 2 * n_lanes * sizeof(float);
    const size_t outbox_bytes = plan->n_tiles * n_lanes * 4 * n_lanes * plan->series.sample_bytes;
    const size_t column_scratch = (plan->n_residues * padded_length(plan->log_residue, n_lanes) +
                                   (plan->n_wraps + 1) * SLICE_PAIRS) *
                                      pair_bytes +
                                  outbox_bytes;
    const size_t row_scratch = padded_length(plan->log_columns, n_lanes) * pair_bytes +
                               BAND_ROWS * (((size_t)1 << plan->log_columns) + BAND_GAP);
    transform->table_at = plan->n_tiles * plan->tile_bytes;
    transform->base.shared_bytes = transform->table_at + segment_table_bytes(&plan->series);
    transform->base.spare_bytes = segment_patches_bytes(&plan->series);
    transform->base.scratch_bytes = MAX(column_scratch, row_scratch);
}

Status vector_transform_open(Transform **opened, const ScreenSeries *series, Precision precision,
                             const Caller *caller, Error *err)
{
    VectorTransform *transform = allocate(1, sizeof *transform, err);
    if (!transform)
        return STATUS_NO_MEMORY;
    const Loops *loops = transform->loops =
        FOR_VECTORS(caller->vectors, PLAIN_OR_NEON(caller->vectors, &loops_plain, &loops_neon),
                    &loops_avx2, &loops_avx512);
    if (!loops->has_float16)
        precision = PRECISION_FINE;
    const size_t sample_bytes = precision_bytes(precision);
    transform->narrow = narrow_for(precision, caller->vectors);
    transform->base = (Transform){
        .run = run_template, .read = read_powers, .close = close_transform, .precision = precision};
    Plan *plan = &transform->plan;
    if (plan_init(plan, &series->geometry, loops->n_lanes, sample_bytes, err) != STATUS_OK ||
        stored_series_init(&plan->series, series, plan->log_columns, sample_bytes,
                           transform->narrow, err) != STATUS_OK) {
        close_transform(&transform->base);
        return STATUS_NO_MEMORY;
    }
    measure_memory(transform);
    snprintf(transform->base.description, sizeof transform->base.description,
             "own FFT %u x %u in float%zu", plan->n_rows, 1U << plan->log_columns,
             8 * sample_bytes);
    *opened = &transform->base;
    return STATUS_OK;
}

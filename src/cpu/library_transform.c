/* The transform for any length M = R * C, as FFTW transforms short enough to stay in cache:
 * a real one down each of the C columns, then a complex one along each of the R / 2 + 1 rows. */
#include "cpu/transform.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/runs.h"

#include <fftw3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 16, LINE_FLOATS = 16 };

typedef struct {
    Transform base;
    ScreenSeries series;
    uint32_t n_rows, n_columns, n_kept_rows;
    size_t column_floats, row_floats; /* From one column or row to the next. */
    size_t series_floats;             /* The resampled series, later replaced by the powers. */
    fftwf_plan column_plan, row_plan;
} LibraryTransform;

typedef struct {
    const LibraryTransform *transform;
    const Workspace *workspace;
    float *series, *rows;
    uint32_t n_valid;
    float mean, steps_per_power;
} Job;

static float *scratch_of(const Job *job, unsigned worker)
{
    return (void *)(job->workspace->scratch + worker * job->transform->base.scratch_bytes);
}

static void resample(Job *job, const Resampler *resampler)
{
    const ScreenSeries *series = &job->transform->series;
    const double scale = series->scale / sqrt(series->geometry.padded_length);
    double sum = 0;
    RunIterator runs = runs_begin(resampler, 0, resampler->n_valid);
    for (Run run; runs_next(&runs, &run);) {
        for (size_t j = 0; j < run.count; j++) {
            const double sample = series->samples[run.source + j] * scale;
            job->series[run.first + j] = (float)sample;
            sum += sample;
        }
    }
    job->mean = (float)(sum / MAX(resampler->n_valid, 1));
}

static void gather_columns(const Job *job, float *columns, size_t first, size_t count)
{
    const LibraryTransform *transform = job->transform;
    for (size_t row = 0; row < transform->n_rows; row++) {
        const size_t start = row * transform->n_columns + first;
        for (size_t j = 0; j < count; j++)
            columns[j * transform->column_floats + row] =
                start + j < job->n_valid ? job->series[start + j] - job->mean : 0;
    }
}

/* Turns element (row, column) by exp(-2 pi i row column / M), stepping the angle in double. */
static void scatter_columns(const Job *job, const float *columns, size_t first, size_t count)
{
    const LibraryTransform *transform = job->transform;
    double turn_re[BLOCK], turn_im[BLOCK], step_re[BLOCK], step_im[BLOCK];
    for (size_t j = 0; j < count; j++) {
        const double angle_rad =
            -2 * PI * (double)(first + j) / transform->series.geometry.padded_length;
        turn_re[j] = 1;
        turn_im[j] = 0;
        step_re[j] = cos(angle_rad);
        step_im[j] = sin(angle_rad);
    }
    for (size_t row = 0; row < transform->n_kept_rows; row++) {
        float *out = job->rows + row * transform->row_floats + 2 * first;
        for (size_t j = 0; j < count; j++) {
            const float *in = columns + j * transform->column_floats + 2 * row;
            const double re = turn_re[j], im = turn_im[j];
            out[2 * j] = (float)(in[0] * re - in[1] * im);
            out[2 * j + 1] = (float)(in[0] * im + in[1] * re);
            turn_re[j] = re * step_re[j] - im * step_im[j];
            turn_im[j] = re * step_im[j] + im * step_re[j];
        }
    }
}

static void transform_columns(void *context, size_t task, unsigned worker)
{
    const Job *job = context;
    const LibraryTransform *transform = job->transform;
    const size_t first = task * BLOCK, count = MIN(BLOCK, transform->n_columns - first);
    float *columns = scratch_of(job, worker);
    gather_columns(job, columns, first, count);
    for (size_t j = 0; j < count; j++) {
        float *column = columns + j * transform->column_floats;
        fftwf_execute_dft_r2c(transform->column_plan, column, (void *)column);
    }
    scatter_columns(job, columns, first, count);
}

static size_t rows_per_task(const LibraryTransform *transform)
{
    return BLOCK * (size_t)MAX(1, 1024 / transform->n_columns);
}

static void transform_row_block(const Job *job, float *spectra, size_t first, size_t count)
{
    const LibraryTransform *transform = job->transform;
    const size_t length = transform->series.geometry.padded_length;
    for (size_t j = 0; j < count; j++)
        fftwf_execute_dft(transform->row_plan,
                          (void *)(job->rows + (first + j) * transform->row_floats),
                          (void *)(spectra + j * transform->row_floats));
    for (size_t column = 0; column < transform->n_columns; column++) {
        for (size_t j = 0; j < count; j++) {
            const float *value = spectra + j * transform->row_floats + 2 * column;
            const size_t bin = first + j + column * transform->n_rows;
            job->series[MIN(bin, length - bin)] = value[0] * value[0] + value[1] * value[1];
        }
    }
}

static void transform_rows(void *context, size_t task, unsigned worker)
{
    const Job *job = context;
    const size_t n_rows = rows_per_task(job->transform);
    const size_t end = MIN((task + 1) * n_rows, job->transform->n_kept_rows);
    for (size_t first = task * n_rows; first < end; first += BLOCK)
        transform_row_block(job, scratch_of(job, worker), first, MIN(BLOCK, end - first));
}

static float count_steps(const Job *job)
{
    const float *restrict powers = job->series;
    uint8_t *restrict steps = job->workspace->steps;
    const uint32_t n_bins = job->transform->series.geometry.n_bins;
    uint32_t peak_bits = 0;
    for (uint32_t bin = 0; bin < n_bins; bin++) {
        uint32_t bits;
        memcpy(&bits, &powers[bin], sizeof bits);
        peak_bits = MAX(peak_bits, bits);
        const float count = powers[bin] * job->steps_per_power;
        steps[bin] = (uint8_t)(count < MAX_STEPS ? count : MAX_STEPS);
    }
    float peak;
    memcpy(&peak, &peak_bits, sizeof peak);
    return isnan(peak) ? INFINITY : peak;
}

static float run_template(const Transform *base, Workspace *workspace, const Resampler *resampler,
                          float steps_per_power)
{
    const LibraryTransform *transform = (const LibraryTransform *)base;
    Job job = {.transform = transform,
               .workspace = workspace,
               .series = workspace->shared,
               .rows = (float *)workspace->shared + transform->series_floats,
               .n_valid = resampler->n_valid,
               .steps_per_power = steps_per_power};
    resample(&job, resampler);
    workspace_end_stage(workspace, STAGE_RESAMPLE);
    parallel_for(workspace->n_threads, (transform->n_columns + BLOCK - 1) / BLOCK,
                 transform_columns, &job);
    workspace_end_stage(workspace, STAGE_COLUMNS);
    const size_t n_rows = rows_per_task(transform);
    parallel_for(workspace->n_threads, (transform->n_kept_rows + n_rows - 1) / n_rows,
                 transform_rows, &job);
    job.series[0] = 0;
    const float peak = count_steps(&job);
    workspace_end_stage(workspace, STAGE_ROWS);
    return peak;
}

static void read_powers(const Transform *base, const Workspace *workspace, uint32_t first_bin,
                        uint32_t count, float *powers)
{
    (void)base;
    memcpy(powers, (const float *)workspace->shared + first_bin, count * sizeof *powers);
}

static void close_transform(Transform *base)
{
    LibraryTransform *transform = (LibraryTransform *)base;
    if (transform->column_plan)
        fftwf_destroy_plan(transform->column_plan);
    if (transform->row_plan)
        fftwf_destroy_plan(transform->row_plan);
    free(transform);
}

static void choose_shape(LibraryTransform *transform)
{
    const Geometry *geometry = &transform->series.geometry;
    uint32_t n_columns = (uint32_t)sqrt(geometry->padded_length);
    while (geometry->padded_length % n_columns != 0)
        n_columns--;
    transform->n_columns = n_columns;
    transform->n_rows = geometry->padded_length / n_columns;
    transform->n_kept_rows = transform->n_rows / 2 + 1;
    /* An odd number of cache lines, so that neighbours do not compete for one set. */
    transform->column_floats =
        round_up(2 * (size_t)transform->n_kept_rows, LINE_FLOATS) | LINE_FLOATS;
    transform->row_floats = 2 * (size_t)n_columns;
    if (n_columns >= BLOCK)
        transform->row_floats = round_up(transform->row_floats, LINE_FLOATS) | LINE_FLOATS;
    transform->series_floats = round_up(MAX(geometry->n_samples, geometry->n_bins), LINE_FLOATS);
    transform->base.shared_bytes =
        sizeof(float) * (transform->series_floats + transform->n_kept_rows * transform->row_floats);
    transform->base.scratch_bytes =
        sizeof(float) *
        MAX(MIN(BLOCK, n_columns) * transform->column_floats, BLOCK * transform->row_floats);
}

/* Estimating touches no data, but wants arrays aligned like those it will be given. */
static Status make_plans(LibraryTransform *transform, Error *err)
{
    float *arrays = allocate_large(transform->base.scratch_bytes, 1, err);
    if (!arrays)
        return STATUS_NO_MEMORY;
    transform->column_plan =
        fftwf_plan_dft_r2c_1d((int)transform->n_rows, arrays, (void *)arrays, FFTW_ESTIMATE);
    transform->row_plan = fftwf_plan_dft_1d(
        (int)transform->n_columns, (void *)arrays, (void *)(arrays + transform->row_floats),
        FFTW_FORWARD, FFTW_ESTIMATE | (transform->n_columns < BLOCK ? FFTW_UNALIGNED : 0));
    free_large(arrays);
    if (!transform->column_plan || !transform->row_plan)
        return fail(err, STATUS_NO_MEMORY, "FFTW cannot plan a transform of length %u",
                    transform->series.geometry.padded_length);
    return STATUS_OK;
}

Status library_transform_open(Transform **opened, const ScreenSeries *series, Error *err)
{
    LibraryTransform *transform = allocate(1, sizeof *transform, err);
    if (!transform)
        return STATUS_NO_MEMORY;
    transform->base = (Transform){.run = run_template,
                                  .read = read_powers,
                                  .close = close_transform,
                                  .precision = PRECISION_FINE};
    transform->series = *series;
    choose_shape(transform);
    snprintf(transform->base.description, sizeof transform->base.description, "FFTW %u x %u",
             transform->n_rows, transform->n_columns);
    const Status status = make_plans(transform, err);
    if (status == STATUS_OK)
        *opened = &transform->base;
    else
        close_transform(&transform->base);
    return status;
}

/* The transform for any length M = R * C, as FFTW transforms short enough to stay in cache:
 * a real one down each of the C columns, then a complex one along each of the R / 2 + 1 rows. */
#include "screen/cpu/transform.h"

#include "base/inline.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "exact/runs.h"

#include <complex.h>
#include <fftw3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Columns and rows go BLOCK at a time. Inner loops of this fixed length become vector code. */
enum { BLOCK = 16, LINE_FLOATS = 16, ROWS_AHEAD = 8 };

typedef float TwoPoints __attribute__((vector_size(16), may_alias));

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
    float mean;
} Job;

/* Returns the sum of what it copied. */
static double copy_run(float *restrict out, const double *restrict in, size_t count, double scale)
{
    double sums[BLOCK] = {0}, sum = 0;
    size_t done = 0;
    for (; done + BLOCK <= count; done += BLOCK) {
        for (size_t j = 0; j < BLOCK; j++) {
            out[done + j] = (float)(in[done + j] * scale);
            sums[j] += in[done + j];
        }
    }
    for (size_t j = 0; done > 0 && j < BLOCK; j++)
        sum += sums[j];
    for (; done < count; done++) {
        out[done] = (float)(in[done] * scale);
        sum += in[done];
    }
    return sum * scale;
}

static void resample(Job *job, const Resampler *resampler)
{
    const ScreenSeries *series = &job->transform->series;
    const double scale = series->scale / sqrt(series->geometry.padded_length);
    double sum = 0;
    RunIterator runs = runs_begin(resampler, 0, resampler->n_valid);
    for (Run run; runs_next(&runs, &run);)
        sum += copy_run(job->series + run.first, series->samples + run.source, run.count, scale);
    job->mean = (float)(sum / MAX(resampler->n_valid, 1));
}

static void gather_columns(const Job *job, float *restrict columns, size_t first, size_t count)
{
    const size_t n_columns = job->transform->n_columns, pitch = job->transform->column_floats;
    const size_t n_valid = job->n_valid;
    size_t row = 0, start = first;
    for (; start + count <= n_valid; row++, start += n_columns) {
        const float *ahead = job->series + MIN(start + ROWS_AHEAD * n_columns, n_valid - count);
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + count - 1);
        for (size_t j = 0; j < count; j++)
            columns[j * pitch + row] = job->series[start + j] - job->mean;
    }
    for (size_t j = 0; j < count; j++) {
        memset(columns + j * pitch + row, 0, (pitch - row) * sizeof *columns);
        if (start + j < n_valid)
            columns[j * pitch + row] = job->series[start + j] - job->mean;
    }
}

INLINE TwoPoints turned(TwoPoints points, TwoPoints re, TwoPoints signed_im)
{
    return points * re + __builtin_shufflevector(points, points, 1, 0, 3, 2) * signed_im;
}

/* Turns point k by k times the angle. The angles are stepped in double, a block at a time. */
static void turn_column(TwoPoints *column, size_t n_points, double angle_rad)
{
    const double complex step = cexp(I * angle_rad);
    double complex block_step = 1, turn = 1;
    TwoPoints re[BLOCK], im[BLOCK];
    for (size_t j = 0; j < BLOCK; j++) {
        const float complex a = (float complex)block_step, b = (float complex)(block_step * step);
        re[j] = (TwoPoints){crealf(a), crealf(a), crealf(b), crealf(b)};
        im[j] = (TwoPoints){-cimagf(a), cimagf(a), -cimagf(b), cimagf(b)};
        block_step *= step * step;
    }
    for (size_t first = 0, end = (n_points + 1) / 2; first < end; first += BLOCK) {
        const float c = (float)creal(turn), s = (float)cimag(turn);
        for (size_t j = 0; j < MIN(BLOCK, end - first); j++)
            column[first + j] = turned(turned(column[first + j], re[j], im[j]),
                                       (TwoPoints){c, c, c, c}, (TwoPoints){-s, s, -s, s});
        turn *= block_step;
    }
}

static void scatter_columns(const Job *job, const float *columns, size_t first, size_t count)
{
    const size_t n_rows = job->transform->n_kept_rows, row_floats = job->transform->row_floats;
    const size_t pitch = job->transform->column_floats;
    float *rows = job->rows + 2 * first;
    for (size_t row = 0; row < n_rows; row++) {
        const float *ahead = rows + MIN(row + ROWS_AHEAD, n_rows - 1) * row_floats;
        __builtin_prefetch(ahead, 1);
        __builtin_prefetch(ahead + 2 * count - 1, 1);
        for (size_t j = 0; j < count; j++)
            memcpy(rows + row * row_floats + 2 * j, columns + j * pitch + 2 * row,
                   2 * sizeof *rows);
    }
}

static void transform_columns(void *context, size_t task, unsigned worker)
{
    const Job *job = context;
    const LibraryTransform *transform = job->transform;
    const size_t first = task * BLOCK, count = MIN(BLOCK, transform->n_columns - first);
    float *columns = workspace_scratch(job->workspace, &job->transform->base, worker);
    gather_columns(job, columns, first, count);
    for (size_t j = 0; j < count; j++) {
        float *column = columns + j * transform->column_floats;
        fftwf_execute_dft_r2c(transform->column_plan, column, (void *)column);
        turn_column((TwoPoints *)column, transform->n_kept_rows,
                    -2 * PI * (double)(first + j) / transform->series.geometry.padded_length);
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
        const size_t ahead = MIN(first + (column + ROWS_AHEAD) * transform->n_rows, length);
        const size_t last_ahead = MIN(ahead + BLOCK - 1, length);
        __builtin_prefetch(job->series + MIN(ahead, length - ahead), 1);
        __builtin_prefetch(job->series + MIN(last_ahead, length - last_ahead), 1);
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
        transform_row_block(job, workspace_scratch(job->workspace, &job->transform->base, worker),
                            first, MIN(BLOCK, end - first));
}

/* Takes whole blocks. Returns the largest power's bits. */
static uint32_t count_steps(uint8_t *restrict steps, const float *restrict powers, size_t n_bins,
                            float steps_per_power)
{
    uint32_t peak_bits = 0;
    for (size_t first = 0; first < n_bins; first += BLOCK) {
        uint32_t bits[BLOCK];
        float counts[BLOCK];
        memcpy(bits, powers + first, sizeof bits);
        for (size_t j = 0; j < BLOCK; j++) {
            const float count = powers[first + j] * steps_per_power;
            counts[j] = count < MAX_STEPS ? count : MAX_STEPS;
            peak_bits = MAX(peak_bits, bits[j]);
        }
        for (size_t j = 0; j < BLOCK; j++)
            steps[first + j] = (uint8_t)counts[j];
    }
    return peak_bits;
}

static float run_template(const Transform *base, Workspace *workspace, const Resampler *resampler,
                          float steps_per_power)
{
    const LibraryTransform *transform = (const LibraryTransform *)base;
    Job job = {.transform = transform,
               .workspace = workspace,
               .series = workspace->shared,
               .rows = (float *)workspace->shared + transform->series_floats,
               .n_valid = resampler->n_valid};
    resample(&job, resampler);
    workspace_end_stage(workspace, STAGE_RESAMPLE);
    parallel_for(&workspace->caller, (transform->n_columns + BLOCK - 1) / BLOCK, transform_columns,
                 &job);
    workspace_end_stage(workspace, STAGE_COLUMNS);
    const size_t n_rows = rows_per_task(transform);
    parallel_for(&workspace->caller, (transform->n_kept_rows + n_rows - 1) / n_rows, transform_rows,
                 &job);
    job.series[0] = 0;
    const size_t n_bins = transform->series.geometry.n_bins;
    memset(job.series + n_bins, 0, (round_up(n_bins, BLOCK) - n_bins) * sizeof *job.series);
    const uint32_t peak_bits = count_steps(workspace->steps, job.series, n_bins, steps_per_power);
    workspace_end_stage(workspace, STAGE_ROWS);
    return peak_of_bits(peak_bits);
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
    fftwf_make_planner_thread_safe();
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

Status library_transform_open(Transform **opened, const ScreenSeries *series, Precision precision,
                              const Caller *caller, Error *err)
{
    (void)precision, (void)caller;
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

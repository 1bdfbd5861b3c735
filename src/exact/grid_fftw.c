/* The grid's short transforms for any length, through FFTW. Two real rows share one complex
 * transform, because FFTW's real ones save nothing at lengths with a large prime factor. An inverse
 * is the forward transform between two conjugations. */
#include "exact/grid.h"

#include "base/memory.h"

#include <fftw3.h>
#include <stdlib.h>
#include <string.h>

/* Longer rows go a pair at a time, which keeps the scratch memory small. */
enum { LONGEST_GROUPED_ROW = 1 << 16 };

/* Each works in place, in the scratch memory. */
typedef struct {
    fftw_plan row, column;
} Plans;

/* Keeps every transform aligned alike, as FFTW needs, and out of its neighbours' cache sets. */
static size_t stride_for(size_t length)
{
    return (length + 7) / 8 * 8 + 4;
}

static void free_plans(void *plans)
{
    const Plans *both = plans;
    fftw_destroy_plan(both->row);
    fftw_destroy_plan(both->column);
    free(plans);
}

static Status plan(Grid *grid, Error *err)
{
    grid->group = grid->row_length <= LONGEST_GROUPED_ROW ? GRID_GROUP : 2;
    grid->n_woven_rows = 1;
    const size_t n_points =
        MAX(grid->group / 2 * stride_for(grid->row_length), grid->group * stride_for(grid->n_rows));
    grid->scratch_bytes = n_points * sizeof(Amplitude);
    /* Only its alignment matters: FFTW_ESTIMATE does not touch it. */
    fftw_complex *model = allocate_large(n_points, sizeof *model, err);
    Plans *plans = model ? allocate(1, sizeof *plans, err) : NULL;
    if (plans) {
        fftw_make_planner_thread_safe();
        *plans = (Plans){
            fftw_plan_dft_1d((int)grid->row_length, model, model, FFTW_FORWARD, FFTW_ESTIMATE),
            fftw_plan_dft_1d((int)grid->n_rows, model, model, FFTW_FORWARD, FFTW_ESTIMATE),
        };
    }
    free_large(model);
    grid->plans = plans;
    return plans ? STATUS_OK : STATUS_NO_MEMORY;
}

static void transform(fftw_plan forward, Amplitude *points)
{
    fftw_execute_dft(forward, (fftw_complex *)points, (fftw_complex *)points);
}

/* Sample j of the group's row r. */
static double *sample_in(Amplitude *pairs, size_t stride, size_t r, size_t j)
{
    Amplitude *point = pairs + r / 2 * stride + j;
    return r % 2 ? &point->im : &point->re;
}

/* Takes one row's spectrum out of its pair's, by the symmetry of a real row's. */
static void store_row_spectrum(const Grid *grid, size_t row, const Amplitude *pair)
{
    Amplitude *out = grid_row(grid, row);
    for (size_t k = 0; k < grid->n_columns; k++) {
        const Amplitude a = pair[k], b = pair[k ? grid->row_length - k : 0];
        const Amplitude bin = row % 2 ? (Amplitude){0.5 * (a.im + b.im), 0.5 * (b.re - a.re)}
                                      : (Amplitude){0.5 * (a.re + b.re), 0.5 * (a.im - b.im)};
        out[k] = amplitude_product(bin, root_table_at(&grid->roots, row * k));
    }
}

static double rows_forward(const Grid *grid, size_t first_row, GridInput input, void *scratch)
{
    const size_t count = MIN(grid->group, grid->n_rows - first_row);
    const size_t stride = stride_for(grid->row_length);
    Amplitude *pairs = scratch;
    double energy = 0;
    memset(pairs, 0, (count + 1) / 2 * stride * sizeof *pairs);
    for (size_t j = 0, at = first_row; at < grid->n_samples; j++, at += grid->n_rows)
        for (size_t r = 0; r < MIN(count, grid->n_samples - at); r++) {
            const double sample = grid_input_at(input, at + r);
            *sample_in(pairs, stride, r, j) = sample;
            energy += sample * sample;
        }
    for (size_t r = 0; r < count; r++) {
        if (r % 2 == 0)
            transform(((const Plans *)grid->plans)->row, pairs + r / 2 * stride);
        store_row_spectrum(grid, first_row + r, pairs + r / 2 * stride);
    }
    return energy;
}

static void columns(const Grid *grid, size_t first_column, bool inverse, void *scratch)
{
    const size_t count = MIN(grid->group, grid->n_columns - first_column);
    const size_t stride = stride_for(grid->n_rows);
    const double sign = inverse ? -1 : 1;
    Amplitude *copy = scratch;
    for (size_t row = 0; row < grid->n_rows; row++) {
        const Amplitude *in = grid_row(grid, row) + first_column;
        for (size_t c = 0; c < count; c++)
            copy[c * stride + row] = (Amplitude){in[c].re, sign * in[c].im};
    }
    for (size_t c = 0; c < count; c++)
        transform(((const Plans *)grid->plans)->column, copy + c * stride);
    for (size_t row = 0; row < grid->n_rows; row++) {
        Amplitude *out = grid_row(grid, row) + first_column;
        for (size_t c = 0; c < count; c++)
            out[c] = (Amplitude){copy[c * stride + row].re, sign * copy[c * stride + row].im};
    }
}

/* Undoes the factor between the passes, and conjugates. Zero for the partner of an odd last row. */
static inline Amplitude conjugated_row_bin(const Grid *grid, size_t row, size_t k)
{
    if (row == grid->n_rows)
        return (Amplitude){0};
    return amplitude_product(amplitude_conjugate(grid_row(grid, row)[k]),
                             root_table_at(&grid->roots, row * k));
}

static void rows_inverse(const Grid *grid, size_t first_row, RowOutput output, double scale,
                         void *scratch)
{
    const size_t count = MIN(grid->group, grid->n_rows - first_row);
    const size_t stride = stride_for(grid->row_length);
    Amplitude *pairs = scratch;
    for (size_t r = 0; r < count; r += 2) {
        Amplitude *pair = pairs + r / 2 * stride;
        for (size_t k = 0; k < grid->n_columns; k++) {
            const Amplitude a = conjugated_row_bin(grid, first_row + r, k);
            const Amplitude b = conjugated_row_bin(grid, first_row + r + 1, k);
            pair[k ? grid->row_length - k : 0] = (Amplitude){a.re + b.im, b.re - a.im};
            pair[k] = (Amplitude){a.re - b.im, a.im + b.re};
        }
        transform(((const Plans *)grid->plans)->row, pair);
    }
    for (size_t j = 0, at = first_row; at < grid->n_samples; j++, at += grid->n_rows)
        for (size_t r = 0; r < MIN(count, grid->n_samples - at); r++)
            output.samples[j * output.stride + first_row + r] =
                scale * *sample_in(pairs, stride, r, j);
}

const GridPasses grid_fftw_passes = {plan, free_plans, rows_forward, columns, rows_inverse};

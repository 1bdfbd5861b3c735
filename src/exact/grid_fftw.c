/* The grid's short transforms for any length, through FFTW. */
#include "exact/grid.h"

#include "base/memory.h"

#include <fftw3.h>
#include <stdlib.h>
#include <string.h>

/* A longer row has a large prime factor. It goes alone, which keeps the scratch memory small. */
enum { LONGEST_GROUPED_ROW = 1 << 16 };

/* Each works in place, on one row or column of a group that is copied to the scratch memory. */
typedef struct {
    fftw_plan row_forward, row_inverse, column_forward, column_inverse;
} Plans;

/* Keeps every column aligned alike, as FFTW needs, and out of its neighbours' cache sets. */
static size_t column_stride(const Grid *grid)
{
    return (grid->n_rows + 7) / 8 * 8 + 4;
}

static void free_plans(void *plans)
{
    const Plans *all = plans;
    fftw_destroy_plan(all->row_forward);
    fftw_destroy_plan(all->row_inverse);
    fftw_destroy_plan(all->column_forward);
    fftw_destroy_plan(all->column_inverse);
    free(plans);
}

static Status plan(Grid *grid, Error *err)
{
    const size_t longest = MAX(grid->row_stride, column_stride(grid));
    grid->group = grid->row_length <= LONGEST_GROUPED_ROW ? GRID_GROUP : 1;
    grid->n_woven_rows = 1;
    grid->scratch_bytes = grid->group * longest * sizeof(Amplitude);
    /* Only its alignment matters: FFTW_ESTIMATE does not touch it. */
    fftw_complex *model = allocate_large(longest, sizeof *model, err);
    Plans *plans = model ? allocate(1, sizeof *plans, err) : NULL;
    if (plans) {
        const int row = (int)grid->row_length, column = (int)grid->n_rows;
        fftw_make_planner_thread_safe();
        *plans = (Plans){
            fftw_plan_dft_r2c_1d(row, (double *)model, model, FFTW_ESTIMATE),
            fftw_plan_dft_c2r_1d(row, model, (double *)model, FFTW_ESTIMATE),
            fftw_plan_dft_1d(column, model, model, FFTW_FORWARD, FFTW_ESTIMATE),
            fftw_plan_dft_1d(column, model, model, FFTW_BACKWARD, FFTW_ESTIMATE),
        };
    }
    free_large(model);
    grid->plans = plans;
    return plans ? STATUS_OK : STATUS_NO_MEMORY;
}

static double rows_forward(const Grid *grid, size_t first_row, const float *samples, void *scratch)
{
    const Plans *plans = grid->plans;
    const size_t count = MIN(grid->group, grid->n_rows - first_row), stride = 2 * grid->row_stride;
    double *rows = scratch, energy = 0;
    memset(rows, 0, count * stride * sizeof *rows);
    for (size_t j = 0, at = first_row; at < grid->n_samples; j++, at += grid->n_rows)
        for (size_t r = 0; r < MIN(count, grid->n_samples - at); r++) {
            const double sample = samples[at + r];
            rows[r * stride + j] = sample;
            energy += sample * sample;
        }
    for (size_t r = 0; r < count; r++) {
        Amplitude *bins = (Amplitude *)scratch + r * grid->row_stride;
        Amplitude *out = grid_row(grid, first_row + r);
        fftw_execute_dft_r2c(plans->row_forward, (double *)bins, (fftw_complex *)bins);
        for (size_t k = 0; k < grid->n_columns; k++)
            out[k] = amplitude_product(bins[k], root_table_at(&grid->roots, (first_row + r) * k));
    }
    return energy;
}

static void columns(const Grid *grid, size_t first_column, bool inverse, void *scratch)
{
    const Plans *plans = grid->plans;
    const size_t count = MIN(grid->group, grid->n_columns - first_column);
    const size_t stride = column_stride(grid);
    Amplitude *copy = scratch;
    for (size_t row = 0; row < grid->n_rows; row++) {
        const Amplitude *in = grid_row(grid, row) + first_column;
        for (size_t c = 0; c < count; c++)
            copy[c * stride + row] = in[c];
    }
    for (size_t c = 0; c < count; c++) {
        fftw_complex *column = (fftw_complex *)(copy + c * stride);
        fftw_execute_dft(inverse ? plans->column_inverse : plans->column_forward, column, column);
    }
    for (size_t row = 0; row < grid->n_rows; row++) {
        Amplitude *out = grid_row(grid, row) + first_column;
        for (size_t c = 0; c < count; c++)
            out[c] = copy[c * stride + row];
    }
}

static void rows_inverse(const Grid *grid, size_t first_row, RowOutput output, double scale,
                         void *scratch)
{
    const Plans *plans = grid->plans;
    const size_t count = MIN(grid->group, grid->n_rows - first_row), stride = 2 * grid->row_stride;
    for (size_t r = 0; r < count; r++) {
        Amplitude *bins = (Amplitude *)scratch + r * grid->row_stride;
        const Amplitude *in = grid_row(grid, first_row + r);
        for (size_t k = 0; k < grid->n_columns; k++)
            bins[k] = amplitude_product(
                in[k], amplitude_conjugate(root_table_at(&grid->roots, (first_row + r) * k)));
        fftw_execute_dft_c2r(plans->row_inverse, (fftw_complex *)bins, (double *)bins);
    }
    const double *rows = scratch;
    for (size_t j = 0, at = first_row; at < grid->n_samples; j++, at += grid->n_rows)
        for (size_t r = 0; r < MIN(count, grid->n_samples - at); r++)
            output.samples[j * output.stride + first_row + r] = scale * rows[r * stride + j];
}

const GridPasses grid_fftw_passes = {plan, free_plans, rows_forward, columns, rows_inverse};

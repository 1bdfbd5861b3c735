#ifndef PERIASTRON_EXACT_GRID_H
#define PERIASTRON_EXACT_GRID_H

#include "base/caller.h"
#include "exact/roots.h"

#include <stdbool.h>

/* The spectrum of a zero-padded real series, by an FFT in two passes that each work in cache.
 *
 * The length is n_rows * row_length. Row r starts as every n_rows-th sample from r on. Each row is
 * transformed, which leaves row_length / 2 + 1 columns, and then each column. Row r then holds the
 * bins from r * row_length on; the bins between two rows lie backwards and conjugated in another.
 */

enum {
    GRID_GROUP = 16, /* Rows or columns that go through a pass together. */
    GRID_PIECE = 8,  /* Columns that always lie side by side. */
};

typedef struct Grid Grid;

/* A series of either type; the other pointer is NULL. */
typedef struct {
    const float *floats;
    const double *doubles;
    double start, slope; /* Of a line that is taken off the floats. */
} GridInput;

static inline double grid_input_at(GridInput input, size_t i)
{
    return input.floats ? input.floats[i] - input.start - input.slope * (double)i
                        : input.doubles[i];
}

/* Sample j of row r is at samples[j * stride + r], for each sample of the series before padding. */
typedef struct {
    double *samples;
    size_t stride;
} RowOutput;

/* The short transforms. Each handles a group that starts at a multiple of `group`. */
typedef struct {
    Status (*plan)(Grid *grid, Error *err); /* Sets `plans` and the three fields after it. */
    void (*free_plans)(void *plans);
    /* Returns the sum of the squared samples. */
    double (*rows_forward)(const Grid *grid, size_t first_row, GridInput input, void *scratch);
    void (*columns)(const Grid *grid, size_t first_column, bool inverse, void *scratch);
    void (*rows_inverse)(const Grid *grid, size_t first_row, RowOutput output, double scale,
                         void *scratch);
} GridPasses;

struct Grid {
    size_t n_samples, length;
    size_t n_rows, row_length;
    size_t n_columns, row_stride; /* The stride is in whole pieces, and the excess is zero. */
    /* The rows lie in two blocks, so that the first can become the inverse's output. */
    Amplitude *head, *tail;
    size_t n_head_rows;
    RootTable roots; /* Of the whole length. */
    const GridPasses *passes;
    void *plans;
    size_t group, scratch_bytes;
    /* This many rows, a power of two, take turns piece by piece. A column then spans few enough
     * pages for the processor to remember their addresses. */
    size_t n_woven_rows;
    char *scratch;
    Caller caller;
};

static inline Amplitude *grid_row(const Grid *grid, size_t row)
{
    const size_t turn = row & (grid->n_woven_rows - 1), first = row - turn;
    Amplitude *weave = first < grid->n_head_rows
                           ? grid->head + first * grid->row_stride
                           : grid->tail + (first - grid->n_head_rows) * grid->row_stride;
    return weave + turn * GRID_PIECE;
}

/* From the start of a row. */
static inline size_t column_offset(size_t column, size_t n_woven_rows)
{
    return (column - column % GRID_PIECE) * n_woven_rows + column % GRID_PIECE;
}

static inline Amplitude *grid_at(const Grid *grid, size_t row, size_t column)
{
    return grid_row(grid, row) + column_offset(column, grid->n_woven_rows);
}

/* Our own vector code for lengths 2^n and 3 * 2^n that are not tiny, and else grid_fftw_passes. */
const GridPasses *grid_best_passes(uint32_t length, VectorLevel vectors);
extern const GridPasses grid_fftw_passes;

/* The grid must be freed, success or not. */
Status grid_init(Grid *grid, uint32_t n_samples, uint32_t length, const GridPasses *passes,
                 const Caller *caller, Error *err);
void grid_free(Grid *grid);

/* Unnormalised. *energy is the sum of the squared samples. */
Status grid_forward(Grid *grid, GridInput input, double *energy, Error *err);

/* Neighbouring bins, in columns first ... end - 1 of one row. */
typedef struct {
    Amplitude *row;
    size_t first, end, n_woven_rows;
    bool mirrored; /* They run backwards, and are conjugated. */
} BinStretch;

/* As many of the bins first ... end - 1 as share a row. Needs first < end <= length / 2 + 1. */
BinStretch grid_bins(const Grid *grid, size_t first, size_t end);

/* The squared amplitudes of bins first ... end - 1. */
void grid_powers(const Grid *grid, double *powers, size_t first, size_t end);

Amplitude grid_bin(const Grid *grid, size_t bin);
void grid_set_bin(const Grid *grid, size_t bin, Amplitude value);

/* The first n_samples of the unnormalised inverse times `scale`, in memory from allocate_large().
 * Afterwards the grid can only be freed. */
Status grid_inverse(Grid *grid, double scale, double **samples, Error *err);

#endif

#include "exact/grid.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/loops.h"
#include "model/geometry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Neighbouring groups share cache lines and prefetch for each other. */
enum { GROUPS_PER_TASK = 2 };

static size_t divide_up(size_t count, size_t unit)
{
    return (count + unit - 1) / unit;
}

const GridPasses *grid_best_passes(uint32_t length, VectorLevel vectors)
{
    return length >= 4096 && length_is_tuned(length) ? &exact_loops(vectors)->passes
                                                     : &grid_fftw_passes;
}

/* About the square root; for our own loops, a power of two. */
static size_t choose_n_rows(uint32_t length)
{
    const bool is_tuned = length_is_tuned(length);
    size_t n_rows = (size_t)sqrt(2.0 * length);
    while (length % n_rows != 0 || (is_tuned && n_rows % 3 == 0))
        n_rows--;
    return n_rows;
}

static size_t count_tasks(const Grid *grid, size_t count)
{
    return divide_up(count, GROUPS_PER_TASK * grid->group);
}

Status grid_init(Grid *grid, uint32_t n_samples, uint32_t length, const GridPasses *passes,
                 const Caller *caller, Error *err)
{
    const size_t n_rows = choose_n_rows(length), n_columns = length / n_rows / 2 + 1;
    *grid = (Grid){
        .n_samples = n_samples,
        .length = length,
        .n_rows = n_rows,
        .row_length = length / n_rows,
        .n_columns = n_columns,
        .row_stride = GRID_PIECE * divide_up(n_columns, GRID_PIECE),
        .passes = passes,
    };
    TRY(root_table_init(&grid->roots, length, err));
    TRY(passes->plan(grid, err));
    grid->caller = caller_with_at_most(caller, count_tasks(grid, n_rows));
    grid->scratch_bytes = 4096 * divide_up(grid->scratch_bytes, 4096);
    const size_t head_groups = divide_up(n_samples, 2 * grid->row_stride * grid->group);
    grid->n_head_rows = MIN(head_groups * grid->group, n_rows);
    const size_t row_bytes = grid->row_stride * sizeof(Amplitude);
    const bool allocated =
        (grid->scratch = allocate_large(grid->caller.n_threads, grid->scratch_bytes, err)) !=
            NULL &&
        (grid->head = allocate_large(grid->n_head_rows, row_bytes, err)) != NULL &&
        (grid->tail = allocate_large(n_rows - grid->n_head_rows, row_bytes, err)) != NULL;
    return allocated ? STATUS_OK : STATUS_NO_MEMORY;
}

void grid_free(Grid *grid)
{
    if (grid->plans)
        grid->passes->free_plans(grid->plans);
    root_table_free(&grid->roots);
    free_large(grid->scratch);
    free_large(grid->head);
    free_large(grid->tail);
    *grid = (Grid){0};
}

/* One pass over the rows or columns first ... end - 1. */
typedef struct Pass Pass;
struct Pass {
    const Grid *grid;
    size_t first, end;
    void (*run_group)(const Pass *pass, size_t first, void *scratch);
    GridInput input;
    double *energies; /* One for each group, so that their sum does not depend on the threads. */
    bool inverse;
    RowOutput output;
    double scale;
};

static void run_task(void *context, size_t task, unsigned worker)
{
    const Pass *pass = context;
    const Grid *grid = pass->grid;
    const size_t first = pass->first + task * GROUPS_PER_TASK * grid->group;
    const size_t end = MIN(first + GROUPS_PER_TASK * grid->group, pass->end);
    for (size_t at = first; at < end; at += grid->group)
        pass->run_group(pass, at, grid->scratch + worker * grid->scratch_bytes);
}

static void run_pass(Pass pass)
{
    parallel_for(&pass.grid->caller, count_tasks(pass.grid, pass.end - pass.first), run_task,
                 &pass);
}

static void rows_forward(const Pass *pass, size_t first, void *scratch)
{
    const Grid *grid = pass->grid;
    pass->energies[first / grid->group] =
        grid->passes->rows_forward(grid, first, pass->input, scratch);
    for (size_t row = first; row < MIN(first + grid->group, grid->n_rows); row++)
        for (size_t column = grid->n_columns; column < grid->row_stride; column++)
            *grid_at(grid, row, column) = (Amplitude){0};
}

static void columns(const Pass *pass, size_t first, void *scratch)
{
    pass->grid->passes->columns(pass->grid, first, pass->inverse, scratch);
}

static void rows_inverse(const Pass *pass, size_t first, void *scratch)
{
    pass->grid->passes->rows_inverse(pass->grid, first, pass->output, pass->scale, scratch);
}

static void transform_columns(const Grid *grid, bool inverse)
{
    if (grid->n_rows > 1)
        run_pass((Pass){grid, 0, grid->n_columns, columns, .inverse = inverse});
}

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

static size_t block_bytes(const Grid *grid, size_t n_rows)
{
    return n_rows * grid->row_stride * sizeof(Amplitude);
}

/* Threads that fault on one huge page each clear a copy of it, so they take a page apiece first. */
static void touch_huge_page(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Grid *grid = context;
    const size_t head_pages = block_bytes(grid, grid->n_head_rows) / HUGE_PAGE_BYTES;
    char *page = task < head_pages ? (char *)grid->head + task * HUGE_PAGE_BYTES
                                   : (char *)grid->tail + (task - head_pages) * HUGE_PAGE_BYTES;
    for (size_t at = 0; at < HUGE_PAGE_BYTES; at += PAGE_BYTES)
        page[at] = 0;
}

Status grid_forward(Grid *grid, GridInput input, double *energy, Error *err)
{
    const size_t n_groups = divide_up(grid->n_rows, grid->group);
    double *energies = allocate(n_groups, sizeof *energies, err);
    if (!energies)
        return STATUS_NO_MEMORY;
    if (grid->caller.n_threads > 1)
        parallel_for(&grid->caller,
                     block_bytes(grid, grid->n_head_rows) / HUGE_PAGE_BYTES +
                         block_bytes(grid, grid->n_rows - grid->n_head_rows) / HUGE_PAGE_BYTES,
                     touch_huge_page, grid);
    run_pass((Pass){grid, 0, grid->n_rows, rows_forward, .input = input, .energies = energies});
    *energy = 0;
    for (size_t i = 0; i < n_groups; i++)
        *energy += energies[i];
    free(energies);
    transform_columns(grid, false);
    return STATUS_OK;
}

BinStretch grid_bins(const Grid *grid, size_t first, size_t end)
{
    const size_t row = first / grid->row_length, column = first % grid->row_length;
    if (column < grid->n_columns)
        return (BinStretch){grid_row(grid, row), column, MIN(column + end - first, grid->n_columns),
                            grid->n_woven_rows, false};
    const size_t image = grid->row_length - column;
    return (BinStretch){grid_row(grid, grid->n_rows - 1 - row), image + 1 - MIN(end - first, image),
                        image + 1, grid->n_woven_rows, true};
}

void grid_powers(const Grid *grid, double *powers, size_t first, size_t end)
{
    const ExactLoops *loops = exact_loops(grid->caller.vectors);
    for (size_t k = first; k < end;) {
        const BinStretch bins = grid_bins(grid, k, end);
        loops->powers(powers + (k - first), bins);
        k += bins.end - bins.first;
    }
}

Amplitude grid_bin(const Grid *grid, size_t bin)
{
    const BinStretch place = grid_bins(grid, bin, bin + 1);
    const Amplitude value = place.row[column_offset(place.first, place.n_woven_rows)];
    return place.mirrored ? amplitude_conjugate(value) : value;
}

void grid_set_bin(const Grid *grid, size_t bin, Amplitude value)
{
    const BinStretch place = grid_bins(grid, bin, bin + 1);
    place.row[column_offset(place.first, place.n_woven_rows)] =
        place.mirrored ? amplitude_conjugate(value) : value;
}

/* The first column, and the last of an even row, also hold the mirror images of their own bins. */
static void mirror_own_bins(const Grid *grid, size_t column)
{
    for (size_t row = 0; row < grid->n_rows; row++) {
        const size_t bin = row * grid->row_length + column, image = grid->length - bin;
        Amplitude *at = grid_at(grid, row, column);
        if (bin > image)
            *at = amplitude_conjugate(grid_bin(grid, image));
        else if (bin == 0 || bin == image)
            at->im = 0;
    }
}

enum { SPREAD_SAMPLES_PER_TASK = 64 };

static void spread_head_rows(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Pass *pass = context;
    const Grid *grid = pass->grid;
    for (size_t j = task * SPREAD_SAMPLES_PER_TASK; j < (task + 1) * SPREAD_SAMPLES_PER_TASK; j++)
        if (j * grid->n_rows < grid->n_samples)
            memcpy((double *)grid->head + j * grid->n_rows,
                   pass->output.samples + j * pass->output.stride,
                   MIN(grid->n_head_rows, grid->n_samples - j * grid->n_rows) * sizeof(double));
}

/* The head's own samples wait in a small buffer while the other rows overwrite the head. */
Status grid_inverse(Grid *grid, double scale, double **samples, Error *err)
{
    const size_t samples_per_row = divide_up(grid->n_samples, grid->n_rows);
    const size_t n_head_rows = grid->n_head_rows;
    double *waiting = allocate_large(samples_per_row, n_head_rows * sizeof *waiting, err);
    if (!waiting)
        return STATUS_NO_MEMORY;
    mirror_own_bins(grid, 0);
    if (grid->row_length % 2 == 0)
        mirror_own_bins(grid, grid->n_columns - 1);
    transform_columns(grid, true);

    Pass head = {grid,          0, n_head_rows, rows_inverse, .output = {waiting, n_head_rows},
                 .scale = scale};
    run_pass(head);
    run_pass((Pass){grid, n_head_rows, grid->n_rows, rows_inverse,
                    .output = {(double *)grid->head, grid->n_rows}, .scale = scale});
    parallel_for(&grid->caller, divide_up(samples_per_row, SPREAD_SAMPLES_PER_TASK),
                 spread_head_rows, &head);
    free_large(waiting);
    *samples = (double *)grid->head;
    grid->head = NULL;
    return STATUS_OK;
}

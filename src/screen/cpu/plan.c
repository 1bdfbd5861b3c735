#include "screen/cpu/plan.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static Turn turn_of(double n_turns)
{
    return (Turn){(float)cos(2 * PI * n_turns), (float)-sin(2 * PI * n_turns)};
}

static uint32_t reverse_bits(uint32_t value, uint32_t n_bits)
{
    uint32_t reversed = 0;
    for (uint32_t bit = 0; bit < n_bits; bit++)
        reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

/* Nearly square, so that both passes fit the second cache for as long a series as can be. */
static void choose_shape(Plan *plan, const Geometry *geometry)
{
    const uint32_t length = geometry->padded_length, n_twos = (uint32_t)__builtin_ctz(length);
    const uint32_t log_length = 32 - (uint32_t)__builtin_clz(length - 1); /* Rounded up. */
    plan->log_columns = MIN((log_length + 1) / 2, n_twos - MIN_LOG_LENGTH);
    plan->n_rows = length >> plan->log_columns;
    /* Levels that would only split the padding's zeros are left out. */
    const uint32_t n_filled_rows = ((geometry->n_samples - 1) >> plan->log_columns) + 1;
    plan->log_residue = n_twos - plan->log_columns;
    while (plan->log_residue > MIN_LOG_LENGTH && 1U << (plan->log_residue - 1) >= n_filled_rows)
        plan->log_residue--;
    plan->n_residues = plan->n_rows >> plan->log_residue;
    plan->n_wraps = ((n_filled_rows - 1) >> plan->log_residue) + 1;
}

static void fill_column_tables(const Plan *plan, unsigned n_lanes)
{
    for (uint32_t residue = 0; residue < plan->n_residues; residue++) {
        const double shift = (double)residue / plan->n_residues;
        plan->wrap_turns[residue] = turn_of(shift);
        Turn *turns = plan->column_turns + (residue << plan->log_residue);
        for (uint32_t level = 0; level < plan->log_residue; level++)
            for (uint32_t block = 0; block < 1U << level; block++)
                turns[(1U << level) + block] =
                    turn_of((reverse_bits(block, level) + shift) / (2U << level));
    }
    const uint32_t gap = (uint32_t)padded_length(plan->log_residue, n_lanes) / 8;
    const uint32_t log_part = plan->log_residue - 3;
    for (uint32_t rank = 0, row = 0; rank < 1U << plan->log_residue; rank++)
        for (uint32_t residue = 0; residue < plan->n_residues; residue++, row++)
            plan->row_places[row] =
                (8 * residue + reverse_bits(rank, 3)) * gap + reverse_bits(rank / 8, log_part);
}

static void fill_row_tables(const Plan *plan, unsigned n_lanes)
{
    const uint32_t n_columns = 1U << plan->log_columns;
    for (uint32_t column = 0; column < n_columns; column++)
        plan->column_places[column] = reverse_bits(column, plan->log_columns);
    for (size_t block = 0; block < n_columns / 2; block++)
        plan->row_turns[block] = turn_of((double)plan->column_places[2 * block] / n_columns);
    for (size_t row = 0; row < plan->n_tiles * n_lanes; row++) {
        float *out = plan->lane_turns + row / n_lanes * plan->log_columns * 2 * n_lanes;
        for (uint32_t level = 0; level < plan->log_columns; level++, out += 2 * n_lanes) {
            const Turn turn = turn_of((double)row / plan->n_rows / (2U << level));
            out[row % n_lanes] = turn.re;
            out[row % n_lanes + n_lanes] = turn.im;
        }
    }
}

Status plan_init(Plan *plan, const Geometry *geometry, unsigned n_lanes, size_t sample_bytes,
                 Error *err)
{
    *plan = (Plan){0};
    choose_shape(plan, geometry);
    const size_t n_columns = (size_t)1 << plan->log_columns;
    plan->n_tiles = plan->n_rows / 2 / n_lanes + 1;
    /* The gap keeps the pieces that a strip writes out of one cache set. */
    plan->tile_bytes = (n_columns + 2 * n_lanes) * 2 * n_lanes * sample_bytes;
    plan->wrap_turns = allocate(plan->n_residues, sizeof(Turn), err);
    plan->column_turns = allocate(plan->n_rows, sizeof(Turn), err);
    plan->row_turns = allocate(n_columns / 2, sizeof(Turn), err);
    plan->lane_turns =
        allocate_large(plan->n_tiles * plan->log_columns * 2 * n_lanes, sizeof(float), err);
    plan->row_places = allocate(plan->n_rows + 1, sizeof(uint32_t), err);
    plan->column_places = allocate(n_columns, sizeof(uint32_t), err);
    if (!plan->wrap_turns || !plan->column_turns || !plan->row_turns || !plan->lane_turns ||
        !plan->row_places || !plan->column_places)
        return STATUS_NO_MEMORY;
    fill_column_tables(plan, n_lanes);
    fill_row_tables(plan, n_lanes);
    return STATUS_OK;
}

void plan_free(Plan *plan)
{
    free_large(plan->series.samples);
    free(plan->wrap_turns);
    free(plan->column_turns);
    free(plan->row_turns);
    free_large(plan->lane_turns);
    free(plan->row_places);
    free(plan->column_places);
}

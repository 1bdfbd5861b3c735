#ifndef PERIASTRON_CPU_ROW_PASS_H
#define PERIASTRON_CPU_ROW_PASS_H

/* The second pass, for the `Vec` of the including file. Each lane of a tile is one row. The turn
 * between the passes costs almost nothing, for it only changes the FFT's own turns. */

#include "cpu/butterflies.h"

typedef struct {
    Vec steps_per_power, peak;
    const Turn *turns;
    const Pair *lane_turns; /* By level. */
    Vec *powers;
    uint8_t *steps;
    Lookahead ahead;
} TileJob;

INLINE Turns row_turns(const Turn *turns, const Pair *lane_turns, size_t block)
{
    return (Turns){multiply(lane_turns[0], pair_of(turns[block])),
                   multiply(lane_turns[1], pair_of(turns[2 * block])),
                   multiply(lane_turns[2], pair_of(turns[4 * block])),
                   multiply(lane_turns[2], pair_of(turns[4 * block + 2]))};
}

/* The last three levels, and from them the powers and their steps. */
INLINE void finish_row_blocks(TileJob *job, const Pair *in, unsigned level, size_t first_block,
                              size_t n_blocks)
{
    TileJob own = *job;
    for (size_t block = first_block; block < first_block + n_blocks; block++, in += 8) {
        const Turns turns = row_turns(own.turns, own.lane_turns + level, block);
        Pair x[8];
        Vec steps[8];
        UNROLL
        for (size_t j = 0; j < 8; j++)
            x[j] = (Pair){in[j].re, in[j].im};
        split_in_8(x, &turns);
        UNROLL
        for (size_t j = 0; j < 8; j++) {
            const Vec power = add_product(x[j].re * x[j].re, x[j].im, x[j].im);
            own.powers[8 * block + j] = power;
            own.peak = larger_bits(own.peak, power);
            steps[j] = power * own.steps_per_power;
        }
        store_steps(own.steps + 8 * LANES * block, steps);
        store_steps(own.steps + 8 * LANES * block + 4 * LANES, steps + 4);
        look_ahead(&own.ahead);
    }
    job->peak = own.peak;
    job->ahead = own.ahead;
}

static void row_fft(TileJob *job, Pair *x, unsigned log_length, unsigned level, size_t block)
{
    const Turns turns = row_turns(job->turns, job->lane_turns + level, block);
    if (log_length == 5) {
        split_block(x, x, 8, 2, &turns, &job->ahead);
        finish_row_blocks(job, x, level + 2, 4 * block, 4);
        return;
    }
    if (log_length == 6) {
        split_block(x, x, 8, 3, &turns, &job->ahead);
        finish_row_blocks(job, x, level + 3, 8 * block, 8);
        return;
    }
    const unsigned n_levels = levels_for(log_length);
    const size_t gap = (size_t)1 << (log_length - n_levels);
    if (n_levels == 3)
        split_block(x, x, gap, 3, &turns, &job->ahead);
    else
        split_block(x, x, 32, 2, &turns, &job->ahead);
    for (size_t part = 0; part < (size_t)1 << n_levels; part++)
        row_fft(job, x + part * gap, log_length - n_levels, level + n_levels,
                (block << n_levels) + part);
}

/* The first three levels, straight from the tile. */
INLINE void start_rows(TileJob *job, Pair *out, const char *tile, size_t gap, size_t sample_bytes)
{
    const Turns turns = row_turns(job->turns, job->lane_turns, 0);
    Lookahead ahead = job->ahead;
    for (size_t j = 0; j < gap; j++) {
        Pair x[8];
        UNROLL
        for (size_t part = 0; part < 8; part++) {
            const char *in = tile + (j + part * gap) * 2 * LANES * sample_bytes;
            x[part] = (Pair){load_stored(in, sample_bytes),
                             load_stored(in + LANES * sample_bytes, sample_bytes)};
        }
        split_in_8(x, &turns);
        UNROLL
        for (size_t part = 0; part < 8; part++) {
            out[j + part * gap].re = x[part].re;
            out[j + part * gap].im = x[part].im;
        }
        look_ahead(&ahead);
    }
    job->ahead = ahead;
}

static Vec transform_tile(const Pass *pass, size_t tile, Pair *x, uint8_t *steps)
{
    const Plan *plan = pass->plan;
    char *data = pass->tiles + tile * plan->tile_bytes;
    const size_t ahead_step =
        plan->tile_bytes / (count_butterflies(plan->log_columns) * LOOKAHEAD_LINES);
    TileJob job = {.steps_per_power = broadcast(pass->steps_per_power),
                   .turns = plan->row_turns,
                   .lane_turns = (const Pair *)plan->lane_turns + tile * plan->log_columns,
                   .powers = (Vec *)data,
                   .steps = steps,
                   .ahead = {(uintptr_t)data + plan->tile_bytes, MIN(ahead_step, 64)}};
    const size_t gap = (size_t)1 << (plan->log_columns - 3);
    if (HAS_HALF && plan->series.sample_bytes == 2)
        start_rows(&job, x, data, gap, 2);
    else
        start_rows(&job, x, data, gap, 4);
    for (size_t part = 0; part < 8; part++)
        row_fft(&job, x + part * gap, plan->log_columns - 3, 3, part);
    return job.peak;
}

/* Row k of column c is bin k + R c, or in the upper half of the columns, M less that. Such
 * columns have the odd places. */
static void scatter_steps(const Pass *pass, size_t first_row, const uint8_t *band_steps)
{
    enum { PLACES_AHEAD = 8 };
    const size_t n_rows = pass->plan->n_rows, n_columns = (size_t)1 << pass->plan->log_columns;
    const uint32_t *columns = pass->plan->column_places;
    uint8_t *rising = pass->steps + first_row;
    uint8_t *falling = pass->steps + n_rows * n_columns - first_row - (BAND_ROWS - 1);
    for (size_t place = 0; place < n_columns; place += 2) {
        const size_t ahead = (place + PLACES_AHEAD) & (n_columns - 1);
        __builtin_prefetch(rising + n_rows * columns[ahead], 1);
        __builtin_prefetch(falling - n_rows * columns[ahead + 1], 1);
        __builtin_prefetch(falling - n_rows * columns[ahead + 1] + BAND_ROWS - 1, 1);
        uint8_t *up = rising + n_rows * columns[place];
        uint8_t *down = falling - n_rows * columns[place + 1];
        UNROLL
        for (size_t row = 0; row < BAND_ROWS; row += LANES) {
            const uint8_t *in = band_steps + row * n_columns + place * LANES;
            memcpy(up + row, in, LANES);
            reverse_lanes_of_bytes(down + BAND_ROWS - LANES - row, in + LANES);
        }
    }
}

static uint32_t transform_rows(const Pass *pass, size_t band, void *scratch)
{
    const Plan *plan = pass->plan;
    const size_t n_columns = (size_t)1 << plan->log_columns, first_row = band * BAND_ROWS;
    uint8_t *band_steps = (uint8_t *)((Pair *)scratch + n_columns);
    Vec peak = {0};
    if (first_row == plan->n_rows / 2) {
        peak = transform_tile(pass, first_row / LANES, scratch, band_steps);
        for (size_t place = 0; place < n_columns; place += 2)
            pass->steps[first_row + (size_t)plan->n_rows * plan->column_places[place]] =
                band_steps[place * LANES];
    } else {
        for (size_t row = 0; row < BAND_ROWS; row += LANES)
            peak = larger_bits(peak, transform_tile(pass, (first_row + row) / LANES, scratch,
                                                    band_steps + row * n_columns));
        scatter_steps(pass, first_row, band_steps);
    }
    uint32_t bits[LANES], peak_bits = 0;
    memcpy(bits, &peak, sizeof bits);
    for (size_t lane = 0; lane < LANES; lane++)
        peak_bits = MAX(peak_bits, bits[lane]);
    return peak_bits;
}

#endif

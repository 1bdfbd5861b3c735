#ifndef PERIASTRON_SCREEN_CPU_ROW_PASS_H
#define PERIASTRON_SCREEN_CPU_ROW_PASS_H

/* The second pass, for the `Vec` of the including file. Each lane of a tile is one row. The turn
 * between the passes costs almost nothing, for it only changes the FFT's own turns. */

#include "screen/cpu/butterflies.h"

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
INLINE Vec finish_block(const TileJob *job, const Pair *in, const Turns *turns, size_t block,
                        Vec peak)
{
    const Points points = {(const char *)in, sizeof *in, 0};
    Pair x[8];
    Vec steps[8];
    split_in_4(x, points, 0, 2, turns);
    split_in_4(x, points, 1, 2, turns);
    UNROLL
    for (size_t j = 0; j < 8; j++) {
        if (j % 2 == 0)
            split_quarter(x, j, turns);
        const Vec power = add_product(x[j].re * x[j].re, x[j].im, x[j].im);
        job->powers[8 * block + j] = power;
        peak = larger_bits(peak, power);
        steps[j] = power * job->steps_per_power;
        if (j % 4 == 3)
            store_steps(job->steps + (8 * block + j - 3) * LANES, steps + j - 3);
    }
    return peak;
}

/* A block of 32 or 64 points. */
INLINE void finish_rows(TileJob *job, Pair *x, unsigned log_length, unsigned level, size_t block)
{
    TileJob own = *job;
    const Turns turns = row_turns(own.turns, own.lane_turns + level, block);
    split_in_place(x, log_length, &turns, &own.ahead);
    const size_t n_parts = (size_t)1 << (log_length - 3);
    const Pair *last_lane_turns = own.lane_turns + level + log_length - 3;
    for (size_t part = block * n_parts; part < (block + 1) * n_parts; part++, x += 8) {
        const Turns last_turns = row_turns(own.turns, last_lane_turns, part);
        own.peak = finish_block(&own, x, &last_turns, part, own.peak);
        look_ahead(&own.ahead);
    }
    job->peak = own.peak;
    job->ahead = own.ahead;
}

static void row_fft(TileJob *job, Pair *x, unsigned log_length, unsigned level, size_t block)
{
    if (log_length <= 6) {
        if (log_length == 5)
            finish_rows(job, x, 5, level, block);
        else
            finish_rows(job, x, 6, level, block);
        return;
    }
    const Turns turns = row_turns(job->turns, job->lane_turns + level, block);
    Lookahead ahead = job->ahead;
    WITH_USUAL_LENGTHS(log_length, 7, split_in_place(x, known, &turns, &ahead))
    job->ahead = ahead;
    const unsigned n_levels = levels_for(log_length), log_part = log_length - n_levels;
    for (size_t part = 0; part < (size_t)1 << n_levels; part++)
        row_fft(job, x + (part << log_part), log_part, level + n_levels,
                (block << n_levels) + part);
}

/* The first three levels, straight from the tile. */
INLINE void start_rows(TileJob *job, Pair *out, unsigned log_length, size_t sample_bytes)
{
    const Turns turns = row_turns(job->turns, job->lane_turns, 0);
    const size_t length = (size_t)1 << (log_length - 3);
    const Points points = {(const char *)job->powers, length * 2 * LANES * sample_bytes,
                           sample_bytes};
    Lookahead ahead = job->ahead;
    split_block(out, part_gap(log_length), points, length, 3, &turns, &ahead);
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
                   .ahead = {data + plan->tile_bytes, MIN(ahead_step, 64)}};

    if (is_half(plan)) {
        WITH_USUAL_LENGTHS(plan->log_columns, 10, start_rows(&job, x, known, 2))
    } else {
        start_rows(&job, x, plan->log_columns, 4);
    }
    for (size_t part = 0; part < 8; part++)
        row_fft(&job, x + part * part_gap(plan->log_columns), plan->log_columns - 3, 3, part);
    return job.peak;
}

/* Row p of column q is bin p + R q, or in the upper half of the columns, M less that. Such columns
 * have the odd places. Eight neighbouring places are columns C / 8 apart, so going through the
 * first eighth of the columns in order writes to eight steady streams. */
static void scatter_steps(const Pass *pass, size_t first_row, const uint8_t *band_steps)
{
    enum { COLUMNS_AHEAD = 2 };
    const size_t n_rows = pass->plan->n_rows, n_columns = (size_t)1 << pass->plan->log_columns;
    const size_t eighth = n_columns / 8 * n_rows;
    for (size_t column = 0; column < n_columns / 8; column++) {
        const uint8_t *in = band_steps + pass->plan->column_places[column] * LANES;
        const size_t ahead = column + COLUMNS_AHEAD < n_columns / 8 ? COLUMNS_AHEAD * n_rows : 0;
        const size_t bin = first_row + column * n_rows;
        for (size_t pair = 0; pair < 4; pair++, in += 2 * LANES) {
            const size_t reversed = pair % 2 * 2 + pair / 2;
            uint8_t *up = pass->steps + bin + reversed * eighth;
            uint8_t *down = pass->steps + (4 - reversed) * eighth - bin - (BAND_ROWS - 1);
            __builtin_prefetch(up + ahead, 1);
            __builtin_prefetch(down - ahead, 1);
            __builtin_prefetch(down - ahead + BAND_ROWS - 1, 1);
            UNROLL
            for (size_t row = 0; row < BAND_ROWS; row += LANES)
                memcpy(up + row, in + row * (n_columns + BAND_GAP), LANES);
            UNROLL
            for (size_t row = 0; row < BAND_ROWS; row += LANES)
                reverse_lanes_of_bytes(down + BAND_ROWS - LANES - row,
                                       in + row * (n_columns + BAND_GAP) + LANES);
        }
    }
}

static uint32_t transform_rows(const Pass *pass, size_t band, void *scratch)
{
    const Plan *plan = pass->plan;
    const size_t n_columns = (size_t)1 << plan->log_columns, first_row = band * BAND_ROWS;
    uint8_t *band_steps = (uint8_t *)((Pair *)scratch + padded_length(plan->log_columns, LANES));
    Vec peak = {0};
    if (first_row == plan->n_rows / 2) {
        peak = transform_tile(pass, first_row / LANES, scratch, band_steps);
        for (size_t place = 0; place < n_columns; place += 2)
            pass->steps[first_row + (size_t)plan->n_rows * plan->column_places[place]] =
                band_steps[place * LANES];
    } else {
        for (size_t row = 0; row < BAND_ROWS; row += LANES)
            peak = larger_bits(peak, transform_tile(pass, (first_row + row) / LANES, scratch,
                                                    band_steps + row * (n_columns + BAND_GAP)));
        scatter_steps(pass, first_row, band_steps);
    }
    uint32_t bits[LANES], peak_bits = 0;
    memcpy(bits, &peak, sizeof bits);
    for (size_t lane = 0; lane < LANES; lane++)
        peak_bits = MAX(peak_bits, bits[lane]);
    return peak_bits;
}

#endif

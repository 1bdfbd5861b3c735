#ifndef PERIASTRON_CPU_COLUMN_PASS_H
#define PERIASTRON_CPU_COLUMN_PASS_H

/* The first pass, for the `Vec` of the including file. A strip of 2 * LANES real columns is LANES
 * complex ones; their FFTs are taken apart again, transposed, and stored in the tiles. */

#include "cpu/butterflies.h"

enum { STRIP_COLUMNS = 2 * LANES };

/* `node` is 2^level + block. */
INLINE Turns column_turns(const Turn *turns, size_t node)
{
    return (Turns){pair_of(turns[node]), pair_of(turns[2 * node]), pair_of(turns[4 * node]),
                   pair_of(turns[4 * node + 2])};
}

INLINE void finish_column_blocks(Pair *x, const Turn *table, size_t node, size_t n_blocks,
                                 Lookahead *ahead)
{
    for (size_t block = 0; block < n_blocks; block++) {
        const Turns turns = column_turns(table, node + block);
        split_block(x + 8 * block, x + 8 * block, 1, 3, &turns, ahead);
    }
}

/* Depth first, so that the work soon fits the nearest cache. */
static void column_fft(Pair *out, const Pair *in, unsigned log_length, const Turn *table,
                       size_t node, Lookahead *ahead)
{
    const Turns turns = column_turns(table, node);
    if (log_length == 5) {
        split_block(out, out, 8, 2, &turns, ahead);
        finish_column_blocks(out, table, 4 * node, 4, ahead);
        return;
    }
    if (log_length == 6) {
        split_block(out, out, 8, 3, &turns, ahead);
        finish_column_blocks(out, table, 8 * node, 8, ahead);
        return;
    }
    const unsigned n_levels = levels_for(log_length);
    const size_t gap = (size_t)1 << (log_length - n_levels);
    if (n_levels == 3)
        split_block(out, in, gap, 3, &turns, ahead);
    else
        split_block(out, out, 32, 2, &turns, ahead);
    for (size_t part = 0; part < (size_t)1 << n_levels; part++)
        column_fft(out + part * gap, out + part * gap, log_length - n_levels, table,
                   (node << n_levels) + part, ahead);
}

INLINE void load_strip(Pair *strip, const Pass *pass, size_t column, size_t sample_bytes)
{
    const Plan *plan = pass->plan;
    const char *const *segments =
        pass->segments + column / SEGMENT_SAMPLES * segment_table_pitch(&plan->series);
    const size_t skip = column % SEGMENT_SAMPLES * sample_bytes, n_filled = plan->series.n_rows;
    const Vec scale = broadcast(pass->scale), shift = broadcast(-pass->mean * pass->scale);
    for (size_t row = 0; row < n_filled; row++) {
        if (!segments[row]) {
            strip[row] = (Pair){0};
            continue;
        }
        const char *samples = segments[row] + skip;
        __builtin_prefetch(samples + 2 * STRIP_COLUMNS * sample_bytes - 1, 0, 2);
        strip[row].re = add_product(shift, load_stored(samples, sample_bytes), scale);
        strip[row].im =
            add_product(shift, load_stored(samples + LANES * sample_bytes, sample_bytes), scale);
    }
    memset(strip + n_filled, 0,
           (((size_t)plan->n_folds << plan->log_residue) - n_filled) * sizeof *strip);
}

/* The remainder of a strip that is longer than one residue's FFT. */
static void fold_strip(Pair *out, const Pair *strip, const Plan *plan, size_t residue)
{
    const size_t length = (size_t)1 << plan->log_residue;
    for (size_t fold = 1; fold < plan->n_folds; fold++) {
        const Pair turn = pair_of(plan->fold_turns[fold * residue % plan->n_residues]);
        const Pair *so_far = fold == 1 ? strip : out;
        for (size_t j = 0; j < length; j++)
            out[j] = add_turned(so_far[j], strip[fold * length + j], turn);
    }
}

/* One of the four real matrices that a tile gets: rows k and R - k added or subtracted. */
INLINE void store_part(char *out, const Pair *const rows[LANES], const Pair *const mirrors[LANES],
                       unsigned part, size_t sample_bytes)
{
    Vec values[LANES];
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++) {
        const Pair *row = rows[lane], *mirror = mirrors[lane];
        values[lane] = part == 0   ? row->re + mirror->re
                       : part == 1 ? row->im - mirror->im
                       : part == 2 ? row->im + mirror->im
                                   : mirror->re - row->re;
    }
    transpose(values);
    out += (part / 2 * STRIP_COLUMNS + part % 2) * LANES * sample_bytes;
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++)
        store_stored(out + lane * 2 * LANES * sample_bytes, values[lane], sample_bytes);
}

INLINE void store_strip(const Pair *spectra, const Pass *pass, size_t column, size_t sample_bytes)
{
    const Plan *plan = pass->plan;
    const uint32_t *places = plan->row_places;
    const size_t n_rows = plan->n_rows, tile_bytes = plan->tile_bytes;
    char *out = pass->tiles + column * 2 * LANES * sample_bytes;
    for (size_t first = 0; first <= n_rows / 2; first += LANES, out += tile_bytes) {
        const Pair *rows[LANES], *mirrors[LANES];
        UNROLL
        for (size_t lane = 0; lane < LANES; lane++) {
            rows[lane] = spectra + places[first + lane];
            mirrors[lane] = spectra + places[n_rows - first - lane];
        }
        Vec chunk[2 * STRIP_COLUMNS];
        UNROLL
        for (unsigned part = 0; part < 4; part++)
            store_part((char *)chunk, rows, mirrors, part, sample_bytes);
        UNROLL
        for (size_t j = 0; j < STRIP_COLUMNS * sample_bytes / 2; j++)
            stream((Vec *)out + j, chunk[j]);
    }
}

static void transform_columns(const Pass *pass, size_t segment, void *scratch)
{
    const Plan *plan = pass->plan;
    const bool is_half = HAS_HALF && plan->series.sample_bytes == 2;
    Pair *spectra = scratch, *strip = spectra + plan->n_rows;
    for (size_t column = segment * SEGMENT_SAMPLES; column < (segment + 1) * SEGMENT_SAMPLES;
         column += STRIP_COLUMNS) {
        if (is_half)
            load_strip(strip, pass, column, 2);
        else
            load_strip(strip, pass, column, 4);
        Lookahead ahead = {(uintptr_t)scratch, 0};
        for (size_t residue = 0; residue < plan->n_residues; residue++) {
            Pair *spectrum = spectra + (residue << plan->log_residue);
            fold_strip(spectrum, strip, plan, residue);
            column_fft(spectrum, plan->n_folds > 1 ? spectrum : strip, plan->log_residue,
                       plan->column_turns + (residue << plan->log_residue), 1, &ahead);
        }
        if (is_half)
            store_strip(spectra, pass, column, 2);
        else
            store_strip(spectra, pass, column, 4);
    }
    finish_streaming();
}

#endif

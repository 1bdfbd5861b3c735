#ifndef PERIASTRON_SCREEN_CPU_COLUMN_PASS_H
#define PERIASTRON_SCREEN_CPU_COLUMN_PASS_H

/* The first pass, for the `Vec` of the including file. A strip of 2 * LANES real columns is LANES
 * complex ones; their FFTs are taken apart again, transposed, and stored in the tiles. */

#include "screen/cpu/butterflies.h"

enum { STRIP_COLUMNS = 2 * LANES, PARCEL_VECS = 8 };

/* What is done a little at a time during a strip's arithmetic, so that nothing waits for memory. */
typedef struct {
    /* Fetching the rows of the next strip. */
    const char *const *segments, *const *segments_end;
    size_t skip_bytes, strip_bytes, rows_at_once;
    /* Sending the last strip's results from the outbox, a chunk to each tile. */
    const Vec *outbox, *outbox_end;
    Vec *destination;
    size_t chunk_vecs, left_in_chunk, gap_vecs;
} Errands;

INLINE void fetch_rows(Errands *errands)
{
    const char *const *segment = errands->segments;
    errands->segments += MIN(errands->rows_at_once, (size_t)(errands->segments_end - segment));
    for (; segment < errands->segments; segment++) {
        if (!*segment)
            continue;
        const char *last = *segment + errands->skip_bytes + errands->strip_bytes - 1;
        __builtin_prefetch(last, 0, 2);
        if (STRIP_COLUMNS * sizeof(float) > 64 && errands->strip_bytes > 64)
            __builtin_prefetch(last - 64, 0, 2);
    }
}

INLINE void send_parcel(Errands *errands)
{
    const Vec *outbox = errands->outbox;
    Vec *destination = errands->destination;
    if (outbox == errands->outbox_end)
        return;
    UNROLL
    for (size_t j = 0; j < PARCEL_VECS; j++)
        stream(destination + j, outbox[j]);
    errands->outbox = outbox + PARCEL_VECS;
    errands->destination = destination + PARCEL_VECS;
    errands->left_in_chunk -= PARCEL_VECS;
    if (errands->left_in_chunk == 0) {
        errands->left_in_chunk = errands->chunk_vecs;
        errands->destination += errands->gap_vecs;
    }
}

static void empty_outbox(Errands *errands)
{
    while (errands->outbox < errands->outbox_end)
        send_parcel(errands);
}

/* `node` is 2^level + block. */
INLINE Turns column_turns(const Turn *turns, size_t node)
{
    return (Turns){pair_of(turns[node]), pair_of(turns[2 * node]), pair_of(turns[4 * node]),
                   pair_of(turns[4 * node + 2])};
}

/* A block of 32 or 64 points. Each eight of them owe a parcel in float16, and two in float32. */
INLINE void finish_column(Pair *x, unsigned log_length, const Turn *table, size_t node,
                          Errands *errands)
{
    const Turns turns = column_turns(table, node);
    fetch_rows(errands);
    split_in_place(x, log_length, &turns, NULL);
    const size_t n_blocks = (size_t)1 << (log_length - 3);
    for (size_t block = 0; block < n_blocks; block++) {
        send_parcel(errands);
        const Turns last_turns = column_turns(table, node * n_blocks + block);
        split_in_place(x + 8 * block, 3, &last_turns, NULL);
        if (errands->chunk_vecs > STRIP_COLUMNS)
            send_parcel(errands);
    }
}

/* Depth first, so that the work soon fits the nearest cache. */
static void column_fft(Pair *x, unsigned log_length, const Turn *table, size_t node,
                       Errands *errands)
{
    if (log_length <= 6) {
        if (log_length == 5)
            finish_column(x, 5, table, node, errands);
        else
            finish_column(x, 6, table, node, errands);
        return;
    }
    const Turns turns = column_turns(table, node);
    WITH_USUAL_LENGTHS(log_length, 7, split_in_place(x, known, &turns, NULL))
    const unsigned n_levels = levels_for(log_length), log_part = log_length - n_levels;
    for (size_t part = 0; part < (size_t)1 << n_levels; part++)
        column_fft(x + (part << log_part), log_part, table, (node << n_levels) + part, errands);
}

INLINE const char *const *segments_of(const Pass *pass, size_t column)
{
    return pass->segments + column / SEGMENT_SAMPLES * segment_table_pitch(&pass->plan->series);
}

/* SLICE_ROWS rows from each eighth of each wrap: all that so many first butterflies need. */
INLINE void load_slice(Pair *out, const Pass *pass, size_t column, size_t first_row,
                       size_t sample_bytes)
{
    const Plan *plan = pass->plan;
    const char *const *segments = segments_of(pass, column);
    const size_t skip = column % SEGMENT_SAMPLES * sample_bytes, n_filled = plan->series.n_rows;
    const size_t end_row = (size_t)plan->n_wraps << plan->log_residue;
    const size_t eighth = (size_t)1 << (plan->log_residue - 3);
    const Vec scale = broadcast(pass->scale), shift = broadcast(-pass->mean * pass->scale);
    for (size_t row = first_row; row < end_row; row += eighth, out += SLICE_ROWS) {
        UNROLL
        for (size_t j = 0; j < SLICE_ROWS; j++) {
            Pair value = {0};
            if (__builtin_expect(row + j < n_filled && segments[row + j], 1)) {
                value = load_point((Points){segments[row + j] + skip, 0, sample_bytes}, 0);
                value = (Pair){add_product(shift, value.re, scale),
                               add_product(shift, value.im, scale)};
            }
            store_pair(out + j, value);
        }
    }
}

/* The remainder of a strip that is longer than one residue's FFT. */
static void wrap_slice(Pair *out, const Pair *slice, const Plan *plan, size_t residue)
{
    for (size_t wrap = 1, root = 0; wrap < plan->n_wraps; wrap++) {
        root += residue;
        root -= root < plan->n_residues ? 0 : plan->n_residues;
        const Pair turn = pair_of(plan->wrap_turns[root]);
        const Pair *so_far = wrap == 1 ? slice : out, *piece = slice + wrap * SLICE_PAIRS;
        for (size_t j = 0; j < SLICE_PAIRS; j++)
            store_pair(out + j, add_turned(load_pair(so_far + j), load_pair(piece + j), turn));
    }
}

/* The first three levels of every residue, straight from the segments. */
static void start_columns(Pair *spectra, Pair *slice, const Pass *pass, size_t column)
{
    const Plan *plan = pass->plan;
    const unsigned log_length = plan->log_residue;
    Pair *wrapped = plan->n_wraps > 1 ? slice + plan->n_wraps * SLICE_PAIRS : slice;
    const Points points = {(const char *)wrapped, SLICE_ROWS * sizeof *wrapped, 0};
    for (size_t row = 0; row < (size_t)1 << (log_length - 3); row += SLICE_ROWS) {
        if (is_half(plan))
            load_slice(slice, pass, column, row, 2);
        else
            load_slice(slice, pass, column, row, 4);
        for (size_t residue = 0; residue < plan->n_residues; residue++) {
            wrap_slice(wrapped, slice, plan, residue);
            const Turns turns = column_turns(plan->column_turns + (residue << log_length), 1);
            Pair *out = spectra + residue * padded_length(log_length, LANES) + row;
            WITH_USUAL_LENGTHS(
                log_length, 9,
                split_block(out, part_gap(known), points, SLICE_ROWS, 3, &turns, NULL))
        }
    }
}

static void finish_columns(Pair *spectra, const Plan *plan, Errands *errands)
{
    for (size_t residue = 0; residue < plan->n_residues; residue++)
        for (size_t part = 0; part < 8; part++, spectra += part_gap(plan->log_residue))
            column_fft(spectra, plan->log_residue - 3,
                       plan->column_turns + (residue << plan->log_residue), 8 + part, errands);
}

/* Rows k and R - k of a complex column give row k of both its real columns, twice over. */
INLINE void separate_rows(char *out, const Pair *spectra, const Plan *plan, size_t first_row,
                          size_t sample_bytes)
{
    const uint32_t *places = plan->row_places + first_row;
    const uint32_t *mirror_places = plan->row_places + plan->n_rows - first_row;
    const size_t bytes = LANES * sample_bytes;
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++, out += 2 * bytes) {
        const Pair row = load_pair(spectra + places[lane]);
        const Pair mirror = load_pair(spectra + *(mirror_places - lane));
        store_stored(out, row.re + mirror.re, sample_bytes);
        store_stored(out + bytes, row.im - mirror.im, sample_bytes);
        store_stored(out + STRIP_COLUMNS * bytes, row.im + mirror.im, sample_bytes);
        store_stored(out + (STRIP_COLUMNS + 1) * bytes, mirror.re - row.re, sample_bytes);
    }
}

/* A chunk is transposed one step late, when the stores that filled it have landed. */
INLINE void fill_outbox(Vec *outbox, const Pair *spectra, const Plan *plan, size_t sample_bytes)
{
    const size_t chunk_vecs = LANES * sample_bytes, n_tiles = plan->n_tiles;
    for (size_t tile = 0; tile <= n_tiles; tile++) {
        if (tile < n_tiles)
            separate_rows((char *)(outbox + tile * chunk_vecs), spectra, plan, tile * LANES,
                          sample_bytes);
        for (size_t half = 0; tile > 0 && half < 2; half++) {
            Vec *square = outbox + (tile - 1) * chunk_vecs + half * chunk_vecs / 2;
            if (sample_bytes == 2) {
                transpose_halves(square);
            } else {
                transpose_floats(square);
                transpose_floats(square + 1);
            }
        }
    }
}

static void plan_fetching(Errands *errands, const Pass *pass, size_t column)
{
    const Plan *plan = pass->plan;
    const size_t n_filled = plan->series.n_rows;
    const size_t last_block = plan->log_residue % 3 == 0 ? 64 : 32;
    if (column >> plan->log_columns)
        return;
    errands->segments = segments_of(pass, column);
    errands->segments_end = errands->segments + n_filled;
    errands->skip_bytes = column % SEGMENT_SAMPLES * plan->series.sample_bytes;
    errands->strip_bytes = STRIP_COLUMNS * plan->series.sample_bytes;
    errands->rows_at_once = n_filled * last_block / plan->n_rows + 1;
}

static void plan_sending(Errands *errands, const Pass *pass, size_t column, const Vec *outbox)
{
    const size_t chunk_vecs = LANES * pass->plan->series.sample_bytes;
    errands->outbox = outbox;
    errands->outbox_end = outbox + pass->plan->n_tiles * chunk_vecs;
    errands->destination = (Vec *)pass->tiles + column / STRIP_COLUMNS * chunk_vecs;
    errands->left_in_chunk = errands->chunk_vecs = chunk_vecs;
    errands->gap_vecs = pass->plan->tile_bytes / sizeof(Vec) - chunk_vecs;
}

static void transform_columns(const Pass *pass, size_t task, void *scratch)
{
    const Plan *plan = pass->plan;
    Pair *spectra = scratch;
    Pair *slice = spectra + plan->n_residues * padded_length(plan->log_residue, LANES);
    Vec *outbox = (Vec *)(slice + (plan->n_wraps + 1) * SLICE_PAIRS);
    Errands errands = {.segments = pass->segments, .segments_end = pass->segments};
    for (size_t column = task * TASK_COLUMNS; column < (task + 1) * TASK_COLUMNS;
         column += STRIP_COLUMNS) {
        start_columns(spectra, slice, pass, column);
        plan_fetching(&errands, pass, column + STRIP_COLUMNS);
        finish_columns(spectra, plan, &errands);
        empty_outbox(&errands);
        if (is_half(plan))
            fill_outbox(outbox, spectra, plan, 2);
        else
            fill_outbox(outbox, spectra, plan, 4);
        plan_sending(&errands, pass, column, outbox);
    }
    empty_outbox(&errands);
    finish_streaming();
}

#endif

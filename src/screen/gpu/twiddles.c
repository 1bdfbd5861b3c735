#include "screen/gpu/twiddles.h"

#include <math.h>

enum { COLUMN_TWIDDLES = 16, BETA_POWERS = 4, ROW_STAGES = 3 };

static Twiddle root_of_unity(uint64_t power, uint64_t order)
{
    const double angle_rad = -2 * PI * (double)(power % order) / (double)order;
    return (Twiddle){(float)cos(angle_rad), (float)sin(angle_rad)};
}

static uint32_t reversed(uint32_t value, uint32_t n_bits)
{
    uint32_t result = 0;
    for (uint32_t bit = 0; bit < n_bits; bit++)
        result = result << 1 | (value >> bit & 1);
    return result;
}

/* TWISTED_FFT's twiddles for beta = root_of_unity(power, order), in pairs COLUMN_FFTS apart. Block
 * b of a stage multiplies by (beta * W^reversed(b))^span; an odd block's is -i times the one
 * before. */
static void fill_twisted(Twiddle *first_pair, uint32_t log2_n, uint64_t power, uint64_t order)
{
    for (uint32_t stage = 0; stage < log2_n; stage++) {
        for (uint32_t block = 0; block < 1U << stage; block += 2) {
            const uint32_t place = ((1U << stage) + block) / 2, span = 1U << (log2_n - 1 - stage);
            first_pair[place / 2 * 2 * COLUMN_FFTS + place % 2] =
                root_of_unity((power + reversed(block, stage) * (order >> log2_n)) * span, order);
        }
    }
}

static void fill_columns(Twiddle *twiddles, const Layout *layout)
{
    for (uint64_t residue = 0; residue < layout->n_residues; residue++) {
        Twiddle *table = twiddles + residue * COLUMN_FFTS * COLUMN_TWIDDLES;
        for (uint64_t k = 0; k < 32; k++)
            fill_twisted(table + 2 * k, layout->log2_depth, residue + layout->n_residues * k,
                         layout->n_rows);
        fill_twisted(table + 64, 5, residue << layout->log2_depth, layout->n_rows);
    }
}

static Twiddle nth_twiddle(size_t n, TwiddleTable table, const Layout *layout)
{
    const uint64_t exponent = 8U >> n % BETA_POWERS, beta = n / BETA_POWERS;
    switch (table) {
    case TWIDDLES_HALF_CIRCLE:
        return root_of_unity(n, layout->n_rows);
    case TWIDDLES_RESIDUES:
        return root_of_unity(n, layout->n_residues);
    case TWIDDLES_ROWS:
        return root_of_unity(exponent * (beta / ROW_STAGES) * (256U >> 4 * (beta % ROW_STAGES)),
                             (uint64_t)layout->n_rows * ROW_LENGTH);
    case TWIDDLES_LANES:
        return root_of_unity(exponent * beta, ROW_LENGTH);
    default:
        return root_of_unity(n < ROW_LENGTH ? n : (n - ROW_LENGTH) * ROW_LENGTH,
                             layout->geometry.padded_length);
    }
}

size_t twiddles_count(TwiddleTable table, const Layout *layout)
{
    switch (table) {
    case TWIDDLES_COLUMNS:
        return layout->n_residues * COLUMN_FFTS * COLUMN_TWIDDLES;
    case TWIDDLES_HALF_CIRCLE:
        return layout->n_rows / 2;
    case TWIDDLES_RESIDUES:
        return layout->n_residues;
    case TWIDDLES_ROWS:
        return (layout->n_rows / 2 + 1) * ROW_STAGES * BETA_POWERS;
    case TWIDDLES_LANES:
        return GROUP_SIZE * BETA_POWERS;
    default:
        return ROW_LENGTH + layout->geometry.n_bins / ROW_LENGTH + 1;
    }
}

void twiddles_fill(Twiddle *twiddles, TwiddleTable table, const Layout *layout)
{
    if (table == TWIDDLES_COLUMNS)
        fill_columns(twiddles, layout);
    else
        for (size_t n = 0, count = twiddles_count(table, layout); n < count; n++)
            twiddles[n] = nth_twiddle(n, table, layout);
}

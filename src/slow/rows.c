#include "slow/rows.h"

#include "base/status.h"

#include <math.h>

/* In lanes, which compilers make vector code. */
enum { LANES = 4 };

static void add(float *restrict out, const float *a, const float *b, size_t count)
{
    for (size_t first = 0; first < count; first += LANES)
        for (size_t j = 0; j < LANES; j++)
            out[first + j] = a[first + j] + b[first + j];
}

static void add_turned(float *out, const float *head, const float *tail, size_t shift,
                       size_t n_bins)
{
    add(out, head, tail + shift, n_bins - shift);
    add(out + n_bins - shift, head + n_bins - shift, tail, shift);
}

static float best_boxcar(const float *row, size_t n_bins, const float scales[N_BOXCARS])
{
    float most[LANES] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    for (size_t first = 0; first < n_bins; first += LANES) {
        for (size_t j = 0; j < LANES; j++) {
            const float *at = row + first + j;
            const float two = at[0] + at[1], three = two + at[2], four = three + at[3];
            const float narrow = MAX(at[0] * scales[0], two * scales[1]);
            const float middle = MAX(three * scales[2], four * scales[3]);
            const float wide = (four + (at[4] + at[5])) * scales[4];
            const float inner = MAX(narrow, middle), outer = MAX(wide, most[j]);
            most[j] = MAX(inner, outer);
        }
    }
    return fmaxf(fmaxf(most[0], most[1]), fmaxf(most[2], most[3]));
}

const RowLoops plain_row_loops = {add_turned, best_boxcar};

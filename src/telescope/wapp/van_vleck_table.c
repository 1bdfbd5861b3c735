#include "telescope/wapp/van_vleck.h"

#include "base/memory.h"
#include "os/thread.h"

#include <math.h>
#include <stdatomic.h>

enum { N_ROWS = 512 }; /* Row i is for a lag 0 of i / N_ROWS. */

/* Here the cubics give the correlation alone. The thresholds go as 1 / sqrt(power), which is much
 * straighter than the power, and so better to interpolate. */
typedef struct {
    float term[CURVE_TERMS][CURVE_PIECES];
    double threshold_scale;
    atomic_bool is_ready;
} Row;

struct VanVleckTable {
    unsigned n_levels;
    Mutex lock;
    Row rows[N_ROWS];
};

VanVleckTable *van_vleck_table_make(unsigned n_levels, Error *err)
{
    VanVleckTable *table = allocate(1, sizeof *table, err);
    if (table) {
        table->n_levels = n_levels;
        table->lock = (Mutex)MUTEX_INITIALIZER;
    }
    return table;
}

/* Passes a cubic through the four Chebyshev nodes of a piece. */
static void fit_piece(Row *row, unsigned piece, unsigned n_levels, double zero_lag, double power)
{
    double node[CURVE_TERMS], term[CURVE_TERMS];
    for (int i = 0; i < CURVE_TERMS; i++) {
        node[i] = (1 - cos(PI * (i + 0.5) / CURVE_TERMS)) / 2;
        const double u = sqrt((piece + node[i]) / CURVE_PIECES);
        term[i] = van_vleck_correlation(n_levels, power, u * zero_lag) / u;
    }
    /* Newton's divided differences, and from those the plain coefficients. */
    for (int order = 1; order < CURVE_TERMS; order++) {
        for (int i = CURVE_TERMS - 1; i >= order; i--)
            term[i] = (term[i] - term[i - 1]) / (node[i] - node[i - order]);
    }
    for (int order = CURVE_TERMS - 2; order >= 0; order--) {
        for (int i = order; i < CURVE_TERMS - 1; i++)
            term[i] -= node[order] * term[i + 1];
    }
    for (int i = 0; i < CURVE_TERMS; i++)
        row->term[i][piece] = (float)term[i];
}

static const Row *row_at(VanVleckTable *table, unsigned index)
{
    const unsigned n_levels = table->n_levels;
    Row *row = &table->rows[index];
    if (atomic_load(&row->is_ready))
        return row;
    mutex_lock(&table->lock);
    if (!atomic_load(&row->is_ready)) {
        const double zero_lag = (double)index / N_ROWS, power = van_vleck_power(n_levels, zero_lag);
        row->threshold_scale = 1 / sqrt(power);
        for (unsigned piece = 0; piece < CURVE_PIECES; piece++)
            fit_piece(row, piece, n_levels, zero_lag, power);
        atomic_store(&row->is_ready, true);
    }
    mutex_unlock(&table->lock);
    return row;
}

bool van_vleck_curve(VanVleckCurve *restrict curve, VanVleckTable *table, double zero_lag)
{
    const double place = zero_lag * N_ROWS;
    if (!(place >= 1 && place < N_ROWS - 1))
        return false;
    const unsigned index = (unsigned)place;
    const Row *below = row_at(table, index), *above = row_at(table, index + 1);
    const double share = place - index;
    const double scale = below->threshold_scale * (1 - share) + above->threshold_scale * share;
    const double power = 1 / (scale * scale);
    const float below_weight = (float)(power * (1 - share)), above_weight = (float)(power * share);
    for (int i = 0; i < CURVE_TERMS; i++) {
        for (int piece = 0; piece < CURVE_PIECES; piece++)
            curve->term[i][piece] =
                below_weight * below->term[i][piece] + above_weight * above->term[i][piece];
    }
    curve->power = (float)power;
    return true;
}

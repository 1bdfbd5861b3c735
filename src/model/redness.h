#ifndef PERIASTRON_MODEL_REDNESS_H
#define PERIASTRON_MODEL_REDNESS_H

#include "model/flatten.h"
#include "model/geometry.h"

/* Dividing a spectrum by a smooth curve through the level of its noise, however red that is. The
 * level is measured in blocks of bins that widen with frequency. Where few bins tell it, the power
 * is set lower, so that high powers are no more common than their significance says.
 *
 * A block's level can be trusted only once the slope within it is gone, so there are two rounds: a
 * rough one over the blocks that still widen, and a final one over all. */

enum { WIDEST_BLOCK = 4096, MOST_WIDENING_BLOCKS = 32 };

/* Powers above this many times the level are signals or interference, and do not count. */
#define POWER_CUT 5.0
/* The mean of an exponential distribution below the cut, over its whole mean. */
double mean_below_power_cut(void);

/* The spectrum that is measured: that of the series padded to `length`. */
typedef struct {
    uint32_t n_samples, length, n_bins;
    uint32_t first_bin; /* Those below are not measured. */
} RedSpectrum;

RedSpectrum red_spectrum_for(const Geometry *geometry);

/* A wandering baseline would end in a jump, whose power spreads over all frequencies. Less this
 * line between its ends, a series joins both its own start and the padding. */
typedef struct {
    double start, slope;
} Baseline;

Baseline baseline_of(const float *samples, size_t count);
/* The same from the sums of the first and of the last baseline_end_samples(count). */
Baseline baseline_between(double first_sum, double last_sum, size_t count);
size_t baseline_end_samples(size_t count);

/* A block of fewer than 2 * WIDEST_BLOCK bins, and the factor for amplitudes at its middle. */
typedef struct {
    uint32_t first_bin, n_bins;
    double gain;
} Knot;

typedef struct {
    Knot *knots;
    size_t n_knots;
    double low_exponent; /* Below the first knot, the gain follows this power of the frequency. */
} GainCurve;

static inline size_t most_knots(const RedSpectrum *spectrum)
{
    return spectrum->n_bins / WIDEST_BLOCK + MOST_WIDENING_BLOCKS;
}

/* Cuts the spectrum into blocks. `rough` is NULL in the rough round, here and below. */
void gain_curve_place_knots(GainCurve *curve, const RedSpectrum *spectrum, const GainCurve *rough);
/* Sets a knot's gain from its block's powers, which are overwritten. Those of at most
 * negligible_power count as zero. `scratch` has room for as many values. */
void knot_measure(Knot *knot, double *powers, double negligible_power, const RedSpectrum *spectrum,
                  const GainCurve *rough, double *scratch);
/* The last step of that, given the mean of the noise's powers. */
void knot_set_level(Knot *knot, double level, const RedSpectrum *spectrum, const GainCurve *rough);
/* Once all knots are measured. */
void gain_curve_finish(GainCurve *curve, const GainCurve *rough);

/* From first_bin to the next piece's, the gain at bin k is gain * (k / middle)^exponent or, if the
 * exponent is 0, gain + slope * (k - middle). */
typedef struct {
    uint32_t first_bin, middle;
    double gain, slope, exponent;
} GainPiece;

/* The piece above the middles of n_below <= n_knots knots. */
GainPiece gain_curve_piece(const GainCurve *curve, size_t n_below);

/* Multiplies values[i] by the gain at bin first + i. That of bin 0 is 0. */
void gain_curve_apply(const GainCurve *curve, double *values, size_t first, size_t count);

#endif

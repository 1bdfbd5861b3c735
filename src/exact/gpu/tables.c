#include "exact/gpu/tables.h"

#include "exact/roots.h"

#include <math.h>

enum { SPOT_MEDIANS = 256 };

/* A gain is a few functions deep, and a device's may each be some last places off. */
static const double SPOT_TOLERANCE = 1e-12;

/* NULL unless the bin is zapped. */
static const DeviceZap *zap_at(const Tables *tables, uint32_t bin)
{
    size_t low = 0;
    for (size_t high = tables->n_zaps; low < high;) {
        const size_t probe = (low + high) / 2;
        if (tables->zaps[probe].end_bin <= bin)
            low = probe + 1;
        else
            high = probe;
    }
    return low < tables->n_zaps && tables->zaps[low].first_bin <= bin ? &tables->zaps[low] : NULL;
}

static void store_noise(void *context, uint32_t bin, Amplitude noise)
{
    const Tables *tables = context;
    const DeviceZap *zap = zap_at(tables, bin);
    if (zap)
        tables->noise[zap->first_noise + bin - zap->first_bin] = noise;
}

/* From series to series it covers each octave alike, since each has its own kind of gain. */
static void place_spot(DeviceSeries *self)
{
    const uint32_t n_bins = self->plan.length / 2 + 1;
    const double share = fmod(0.5 + 0.6180339887 * self->n_whitened++, 1);
    const uint32_t bin = (uint32_t)pow(n_bins, share);
    Spot *spot = &self->spot;
    if (self->plan.noise == NOISE_RUNNING_MEDIAN) {
        spot->n_bins = MIN(self->plan.box + SPOT_MEDIANS, n_bins);
        spot->first_bin = MIN(bin, n_bins - spot->n_bins);
        return;
    }
    const GainCurve *curve = &self->curves[1];
    for (spot->knot = 0; spot->knot + 1 < curve->n_knots; spot->knot++)
        if (curve->knots[spot->knot + 1].first_bin > bin)
            break;
    spot->first_bin = curve->knots[spot->knot].first_bin;
    spot->n_bins = curve->knots[spot->knot].n_bins;
}

static const GainCurve *rough_curve(const DeviceSeries *self, size_t round)
{
    return round > 0 ? &self->curves[0] : NULL;
}

Status tables_begin(DeviceSeries *series, const WhiteningInput *input, Error *err)
{
    const ExactPlan *plan = &series->plan;
    const bool by_curve = plan->noise == NOISE_SMOOTH_CURVE;
    const RedSpectrum spectrum = red_spectrum_for(&plan->geometry);
    Tables *tables = &series->tables;
    DevicePiece *pieces = (DevicePiece *)(series->knots + 2 * plan->most_knots);
    for (size_t round = 0; round < COUNT_OF(series->curves); round++) {
        GainCurve *curve = &series->curves[round];
        curve->knots = series->knots + round * plan->most_knots;
        if (by_curve)
            gain_curve_place_knots(curve, &spectrum, rough_curve(series, round));
        tables->n_pieces[round] = by_curve ? (uint32_t)curve->n_knots + 1 : 0;
        tables->pieces[round] = pieces;
        pieces += tables->n_pieces[round];
    }
    place_spot(series);
    const ZapSpans *zaps = input->zaps;
    tables->zaps = (DeviceZap *)pieces;
    tables->n_zaps = (uint32_t)zaps->count;
    tables->noise = (Amplitude *)(tables->zaps + zaps->count);
    tables->n_noise = by_curve ? 0 : (uint32_t)zaps->n_bins;
    for (uint32_t z = 0, n_before = 0; z < zaps->count; z++) {
        const BinSpan span = zaps->spans[z];
        tables->zaps[z] = (DeviceZap){span.first, span.end, n_before, 0};
        n_before += span.end - span.first;
    }
    if (by_curve)
        return STATUS_OK;
    return zap_draw_noise(&zaps->list, &plan->geometry, input->settings, input->samples[0],
                          store_noise, tables, err);
}

size_t tables_first_knot(const DeviceSeries *series, size_t round)
{
    return round * 2 * series->curves[0].n_knots;
}

void tables_ask_for_levels(DeviceSeries *series, size_t round)
{
    const GainCurve *curve = &series->curves[round];
    DeviceKnot *asked = series->crossing_knots + tables_first_knot(series, round);
    for (size_t k = 0; k < curve->n_knots; k++)
        asked[k] = asked[curve->n_knots + k] =
            (DeviceKnot){curve->knots[k].first_bin, curve->knots[k].n_bins, -1};
}

static bool take_level(Knot *knot, const DeviceKnot *answer, const RedSpectrum *spectrum,
                       const GainCurve *rough)
{
    knot_set_level(knot, answer->level, spectrum, rough);
    return answer->first_bin == knot->first_bin && answer->n_bins == knot->n_bins &&
           answer->level >= 0;
}

bool tables_levels_repeat(const DeviceSeries *series)
{
    const RedSpectrum spectrum = red_spectrum_for(&series->plan.geometry);
    for (size_t round = 0; round < COUNT_OF(series->curves); round++) {
        const GainCurve *curve = &series->curves[round];
        const DeviceKnot *answers =
            series->crossing_knots + tables_first_knot(series, round) + curve->n_knots;
        for (size_t k = 0; k < curve->n_knots; k++) {
            Knot knot = curve->knots[k];
            if (!take_level(&knot, &answers[k], &spectrum, rough_curve(series, round)) ||
                knot.gain != curve->knots[k].gain)
                return false;
        }
    }
    return true;
}

bool tables_take_levels(DeviceSeries *series, size_t round)
{
    const RedSpectrum spectrum = red_spectrum_for(&series->plan.geometry);
    GainCurve *curve = &series->curves[round];
    const DeviceKnot *answers = series->crossing_knots + tables_first_knot(series, round);
    for (size_t k = 0; k < curve->n_knots; k++)
        if (!take_level(&curve->knots[k], &answers[k], &spectrum, rough_curve(series, round)))
            return false;
    gain_curve_finish(curve, rough_curve(series, round));
    for (size_t p = 0; p <= curve->n_knots; p++) {
        const GainPiece piece = gain_curve_piece(curve, p);
        series->tables.pieces[round][p] =
            (DevicePiece){piece.first_bin, piece.middle, piece.gain, piece.slope, piece.exponent};
    }
    return true;
}

static bool scale_spot_by_curves(DeviceSeries *self, Amplitude *bins)
{
    Spot *spot = &self->spot;
    double *values = spot->scratch;
    const RedSpectrum spectrum = red_spectrum_for(&self->plan.geometry);
    const Knot *measured = &self->curves[1].knots[spot->knot];
    Knot knot = *measured;
    for (size_t i = 0; i < spot->n_bins; i++)
        values[i] = amplitude_power(bins[i]);
    knot_measure(&knot, values, self->negligible_power, &spectrum, &self->curves[0],
                 values + spot->n_bins);
    for (size_t i = 0; i < spot->n_bins; i++)
        values[i] = 1;
    for (size_t round = 0; round < COUNT_OF(self->curves); round++)
        gain_curve_apply(&self->curves[round], values, spot->first_bin, spot->n_bins);
    for (size_t i = 0; i < spot->n_bins; i++)
        bins[i] = (Amplitude){values[i] * bins[i].re, values[i] * bins[i].im};
    return fabs(knot.gain - measured->gain) <= SPOT_TOLERANCE * knot.gain;
}

bool tables_bear_out_spot(DeviceSeries *series)
{
    const ExactPlan *plan = &series->plan;
    const Tables *tables = &series->tables;
    Spot *spot = &series->spot;
    Amplitude *bins = series->crossing->spot_before;
    if (plan->noise == NOISE_RUNNING_MEDIAN)
        flatten_spectrum_plain(bins, spot->n_bins, plan->box, series->negligible_power,
                               spot->scratch);
    else if (!scale_spot_by_curves(series, bins))
        return false;
    /* The twin takes the spot's first bin for bin 0, and the spectrum's last has no phase. */
    const uint32_t margin = (plan->box + 1) / 2 + 1;
    for (uint32_t i = margin; i + margin < spot->n_bins; i++) {
        const uint32_t bin = spot->first_bin + i;
        const DeviceZap *zap = zap_at(tables, bin);
        const Amplitude expected = !zap ? bins[i]
                                   : tables->n_noise > 0
                                       ? tables->noise[zap->first_noise + bin - zap->first_bin]
                                       : (Amplitude){0};
        const Amplitude found = series->crossing->spot_after[i];
        const Amplitude error = {found.re - expected.re, found.im - expected.im};
        if (!(amplitude_power(error) <=
              SPOT_TOLERANCE * SPOT_TOLERANCE * amplitude_power(expected)))
            return false;
    }
    return true;
}

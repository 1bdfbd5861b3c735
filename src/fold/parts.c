#include "fold/parts.h"

#include "model/dispersion.h"

#include <gsl/gsl_fft_halfcomplex.h>
#include <gsl/gsl_fft_real.h>
#include <math.h>

void profile_harmonics(double complex *harmonics, const float profile[FOLD_BINS])
{
    double bins[FOLD_BINS];
    for (size_t bin = 0; bin < FOLD_BINS; bin++)
        bins[bin] = profile[bin];
    gsl_fft_real_radix2_transform(bins, 1, FOLD_BINS);
    for (size_t h = 1; h <= N_PROFILE_HARMONICS; h++)
        harmonics[h - 1] = bins[h] + bins[FOLD_BINS - h] * I;
}

void profile_from_harmonics(float profile[FOLD_BINS], const double complex *harmonics)
{
    double bins[FOLD_BINS] = {0};
    for (size_t h = 1; h <= N_PROFILE_HARMONICS; h++) {
        bins[h] = creal(harmonics[h - 1]);
        bins[FOLD_BINS - h] = cimag(harmonics[h - 1]);
    }
    gsl_fft_halfcomplex_radix2_inverse(bins, 1, FOLD_BINS);
    for (size_t bin = 0; bin < FOLD_BINS; bin++)
        profile[bin] = (float)bins[bin];
}

static void turn_and_scale(float *to, const float *from, double turns, double scale)
{
    double complex harmonics[N_PROFILE_HARMONICS], factor = scale;
    const double complex step = cexp(-2 * PI * (turns - floor(turns)) * I);
    profile_harmonics(harmonics, from);
    for (size_t h = 0; h < N_PROFILE_HARMONICS; h++)
        harmonics[h] *= factor *= step;
    profile_from_harmonics(to, harmonics);
}

void profile_turn(float to[FOLD_BINS], const float from[FOLD_BINS], double turns)
{
    turn_and_scale(to, from, turns, 1);
}

static Pulse pulse_near(const FoldCube *cube, const SpinModel *model, double time_s)
{
    const double wanted = round(fold_cube_turns(cube, model, time_s));
    const double span_s = fmax(0.5 / model->frequency_hz, 0.1);
    Pulse pulse = {.time_s = time_s};
    for (int step = 0; step < 3; step++) {
        pulse.period_s = 2 * span_s /
                         (fold_cube_turns(cube, model, pulse.time_s + span_s) -
                          fold_cube_turns(cube, model, pulse.time_s - span_s));
        pulse.time_s += (wanted - fold_cube_turns(cube, model, pulse.time_s)) * pulse.period_s;
    }
    return pulse;
}

static FoldBand describe_band(const FoldCube *cube, uint32_t band, double dm_pc_cm3, double top_mhz)
{
    const Observation *observation = cube->observation;
    const double highest_mhz = observation->channel_mhz[0],
                 half_mhz = observation->channel_width_mhz / 2;
    if (highest_mhz == 0)
        return (FoldBand){0};
    double mhz = 1 / sqrt(cube->band_delay_s_per_dm[band] / dispersion_delay_s(1, 1, INFINITY) +
                          pow(highest_mhz, -2));
    if (observation->is_series && half_mhz > 0 && observation->bandwidth_mhz > 2 * half_mhz &&
        observation->bandwidth_mhz < highest_mhz)
        mhz =
            sqrt((highest_mhz + half_mhz) * (highest_mhz + half_mhz - observation->bandwidth_mhz));
    return (FoldBand){mhz, dispersion_delay_s(dm_pc_cm3, mhz, top_mhz > 0 ? top_mhz : INFINITY)};
}

void fold_parts_make(FoldParts *parts, const FoldSpectra *spectra, const FoldFit *fit,
                     double top_mhz)
{
    const FoldCube *cube = spectra->cube;
    const SpinModel *model = &fit->model;
    const double duration_s = fold_cube_duration_s(cube);
    const double noise = spectra->sample_noise * sqrt((double)cube->observation->n_samples / 2);
    parts->n_slices = cube->n_slices;
    parts->n_bands = cube->n_bands;
    for (uint32_t band = 0; band < cube->n_bands; band++)
        parts->bands[band] = describe_band(cube, band, model->dm_pc_cm3, top_mhz);
    for (uint32_t i = 0; i <= 2 * cube->n_slices; i++) {
        parts->pulses[i] = pulse_near(cube, model, duration_s * i / (2 * cube->n_slices));
        parts->pulses[i].time_s += retiming_lag_s(&cube->retiming, parts->pulses[i].time_s);
    }

    double slice_turns[MAX_FOLD_SLICES] = {0}, band_turns[MAX_FOLD_BANDS] = {0};
    fold_slice_turns(slice_turns, cube, model);
    fold_band_turns(band_turns, cube, model->dm_pc_cm3);
    const float *sums = cube->folded.sums;
    for (uint32_t slice = 0; slice < cube->n_slices; slice++) {
        const double turns = slice_turns[slice] + 0.5 / FOLD_BINS;
        parts->n_samples[slice] =
            fold_cube_slice_start(cube, slice + 1) - fold_cube_slice_start(cube, slice);
        for (uint32_t band = 0; band < cube->n_bands; band++, sums += FOLD_BINS)
            turn_and_scale(parts->profiles[slice][band], sums, turns + band_turns[band],
                           noise > 0 ? 1 / noise : 0);
    }
}

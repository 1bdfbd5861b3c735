#include "fold/checks.h"

#include "model/robust.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { FEWEST_BANDS = 8, FEWEST_SLICES = 4, FEWEST_DIFFERENCES = 60, FEWEST_SCATTERED = 24 };
/* What white noise takes from the weakest part of a faint signal. */
static const double USUAL_SCATTER = 0.15;
static const double WIDEST_DM_STEP = 20;

static double power_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static double complex turned(const ProfileStack *stack, uint32_t h, uint32_t i, const double *turns)
{
    return stack->harmonics[h][i] * cexp(-2 * PI * I * (h + 1) * (turns[i] - floor(turns[i])));
}

/* Each profile's share of the signal is its projection on the sum of all, less `noise_power` for
 * each harmonic of that sum, which all share evenly. */
static void measure_shares(double *shares, const ProfileStack *stack, const double *turns,
                           uint32_t n_harmonics, double noise_power)
{
    const FoldScore total = fold_score(stack, turns);
    double power = 0;
    for (uint32_t h = 0; h < n_harmonics; h++)
        power += power_of(total.profile[h]);
    const double noise = fmin(noise_power * n_harmonics, power / 2);
    for (uint32_t i = 0; i < stack->n_profiles; i++) {
        double own = -noise / stack->n_profiles;
        for (uint32_t h = 0; h < n_harmonics; h++)
            own += creal(turned(stack, h, i, turns) * conj(total.profile[h]));
        shares[i] = power > 0 ? own / (power - noise) : 1.0 / stack->n_profiles;
    }
}

/* In the strongest of n_parts, less what scatter takes from the weakest. Sorts the shares. */
static double concentration(double *shares, uint32_t count, uint32_t n_parts)
{
    const uint32_t n_strongest = MAX(count / n_parts, 1);
    const double even = (double)n_strongest / count;
    double strongest = 0, weakest = 0;
    gsl_sort(shares, 1, count);
    for (uint32_t i = 0; i < n_strongest; i++) {
        strongest += shares[count - 1 - i];
        weakest += shares[i];
    }
    return (strongest + fmin(weakest + USUAL_SCATTER, 0) - even) / (1 - even);
}

/* Past the first few, no harmonic of a pulse towers over all but one of its neighbours. One that
 * does lies on another source's. */
static double most_power(const FoldScore *total, uint32_t h, uint32_t n_harmonics)
{
    enum { REACH = 4 };
    double largest = 0, second = 0;
    if (h < REACH)
        return INFINITY;
    for (uint32_t other = h - REACH; other <= h + REACH && other < n_harmonics; other++) {
        const double power = other == h ? 0 : power_of(total->profile[other]);
        second = fmax(second, fmin(power, largest));
        largest = fmax(largest, power);
    }
    return 2 * second + 10;
}

/* Red noise and brighter sources leak into some harmonics, which then differ from slice to slice.
 * Gives each the factor, of at most 1, that brings its scatter down to that of white noise. */
static void measure_trust(double *factors, const ProfileStack *slices, const double *turns)
{
    const uint32_t count = slices->n_profiles, reach = FEWEST_SCATTERED / 2 / count;
    const FoldScore total = fold_score(slices, turns);
    double scatters[MAX_FOLD_HARMONICS] = {0};
    for (uint32_t h = 0; h < slices->n_harmonics; h++)
        for (uint32_t i = 0; i < count; i++)
            scatters[h] += power_of(turned(slices, h, i, turns) - total.profile[h] / count);
    for (uint32_t h = 0; h < slices->n_harmonics; h++) {
        const uint32_t first = h - MIN(h, reach), end = MIN(h + reach + 1, slices->n_harmonics);
        const double nearby = gsl_stats_mean(scatters + first, 1, end - first);
        factors[h] = 1 / sqrt(fmax(nearby / 2 * count / (count - 1), 1));
        factors[h] *=
            fmin(most_power(&total, h, slices->n_harmonics) / power_of(total.profile[h]), 1);
    }
}

/* What all bands share, such as hum or the pulsar itself, counts in the fold's noise but does not
 * blur the lags between them. This is the share that does, from neighbouring bands' differences. */
static double own_noise_share(const ProfileStack *stack, const double *turns)
{
    double powers[MAX_FOLD_BANDS * MAX_FOLD_HARMONICS];
    size_t count = 0;
    for (uint32_t band = 1; band < stack->n_profiles; band++) {
        const double complex step = cexp(-2 * PI * I * (turns[band] - turns[band - 1]));
        double complex turn = step;
        for (uint32_t h = 0; h < stack->n_harmonics; h++, turn *= step) {
            const double complex own = stack->harmonics[h][band],
                                 above = stack->harmonics[h][band - 1];
            if (own != 0 && above != 0)
                powers[count++] = pow(cabs(own * turn - above), 2);
        }
    }
    const double share = median_of_doubles(powers, count) / log(2) * stack->n_profiles / 4;
    return count >= FEWEST_DIFFERENCES && share > 0 ? fmin(share, 1) : 1;
}

static double band_contrast(const ProfileStack *bands)
{
    double powers[MAX_FOLD_BANDS] = {0};
    for (uint32_t band = 0; band < bands->n_profiles; band++)
        for (uint32_t h = 0; h < bands->n_harmonics; h++)
            powers[band] += power_of(bands->harmonics[h][band]);
    const double most = gsl_stats_max(powers, 1, bands->n_profiles);
    const double usual = median_of_doubles(powers, bands->n_profiles);
    return usual > 0 ? most / usual : 1;
}

static double dip_of(const FoldScore *total)
{
    enum { N_PHASES = 4 * MAX_FOLD_HARMONICS };
    double lowest = 0, highest = 0;
    for (int phase = 0; phase < N_PHASES; phase++) {
        double height = 0;
        for (uint32_t h = 0; h < total->n_harmonics; h++)
            height += creal(total->profile[h] * cexp(2 * PI * I * (h + 1) * phase / N_PHASES));
        lowest = fmin(lowest, height);
        highest = fmax(highest, height);
    }
    return highest > 0 ? -lowest / highest : 1;
}

static double score_at_dm(const ProfileStack *bands, const FoldCube *cube, double dm_pc_cm3)
{
    double turns[MAX_FOLD_BANDS] = {0};
    fold_band_turns(turns, cube, dm_pc_cm3);
    return fold_score(bands, turns).score;
}

/* That lowers the score by 1. It follows from the pulse's sharpness, and from the spread of the
 * delays over the part of the band that has it. */
static double dm_error_pc_cm3(const FoldScore *total, const double *shares, const FoldCube *cube)
{
    double weight = 0, mean_s = 0, mean_square_s2 = 0;
    for (uint32_t band = 0; band < cube->n_bands; band++) {
        const double share = fmax(shares[band], 0), delay_s = cube->band_delay_s_per_dm[band];
        weight += share;
        mean_s += share * delay_s;
        mean_square_s2 += share * delay_s * delay_s;
    }
    const double spread_s = sqrt(fmax(mean_square_s2 / weight - pow(mean_s / weight, 2), 1e-24));
    return fold_phase_error_turns(total) / (spread_s * cube->steady.model.frequency_hz);
}

/* The fit has trusted all harmonics alike, so the best DM may lie elsewhere, or near 0. */
static double best_dm(const ProfileStack *bands, const FoldCube *cube, double fitted_dm,
                      double dm_error)
{
    enum { N_STEPS = 16 };
    const double steps[] = {2 * fitted_dm / N_STEPS, fmin(dm_error / 2, WIDEST_DM_STEP)};
    double best = 0, best_score = score_at_dm(bands, cube, 0);
    for (size_t scan = 0; scan < COUNT_OF(steps); scan++) {
        for (int i = 1; i <= N_STEPS; i++) {
            const double score = score_at_dm(bands, cube, i * steps[scan]);
            best = score > best_score ? i * steps[scan] : best;
            best_score = fmax(score, best_score);
        }
    }
    return best;
}

static void check_bands(FoldChecks *checks, ProfileStack *bands, const double *trust,
                        const FoldCube *cube, double dm_pc_cm3)
{
    double turns[MAX_FOLD_BANDS] = {0}, shares[MAX_FOLD_BANDS] = {0};
    fold_band_turns(turns, cube, dm_pc_cm3);
    const double own_share = own_noise_share(bands, turns);
    const FoldScore unweighted = fold_score(bands, turns);
    for (uint32_t h = 0; trust && h < bands->n_harmonics; h++)
        for (uint32_t band = 0; band < cube->n_bands; band++)
            bands->harmonics[h][band] *= trust[h];
    const FoldScore total = fold_score(bands, turns);
    /* Leaks can dig a dip, and so can the weights. */
    checks->dip = fmin(dip_of(&unweighted), dip_of(&total));
    measure_shares(shares, bands, turns, total.n_harmonics, 2);
    checks->dm_error_pc_cm3 = dm_error_pc_cm3(&total, shares, cube) * sqrt(own_share);
    checks->dm_pc_cm3 = best_dm(bands, cube, dm_pc_cm3, checks->dm_error_pc_cm3);
    checks->dispersion_gain =
        (score_at_dm(bands, cube, checks->dm_pc_cm3) - score_at_dm(bands, cube, 0)) / own_share;
    checks->own_noise_share = own_share;
    checks->clean_snr = fold_signal_to_noise(total.profile, total.n_harmonics, 1);
    if (cube->n_bands < FEWEST_BANDS)
        return;
    checks->band_contrast = band_contrast(bands);
    checks->band_concentration = concentration(shares, cube->n_bands, 8);
    checks->quarter_band_concentration = concentration(shares, cube->n_bands, 4);
}

FoldChecks fold_check(const FoldSpectra *spectra, const FoldFit *fit, ProfileStack *stack)
{
    const FoldCube *cube = spectra->cube;
    FoldChecks checks = {.dispersion_gain = NAN, .own_noise_share = 1, .clean_snr = NAN};
    double trust[MAX_FOLD_HARMONICS] = {0};
    const bool has_slices = cube->n_slices >= FEWEST_SLICES;
    if (has_slices) {
        double turns[MAX_FOLD_SLICES] = {0}, shares[MAX_FOLD_SLICES] = {0};
        fold_stack_slices(stack, spectra, fit->model.dm_pc_cm3);
        fold_slice_turns(turns, cube, &fit->model);
        measure_shares(shares, stack, turns, fit->n_harmonics, 0);
        checks.time_concentration = concentration(shares, cube->n_slices, 8);
        measure_trust(trust, stack, turns);
    }
    if (cube->n_bands > 1) {
        fold_stack_bands(stack, spectra, &fit->model);
        check_bands(&checks, stack, has_slices ? trust : NULL, cube, fit->model.dm_pc_cm3);
    }
    return checks;
}

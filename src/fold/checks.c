#include "fold/checks.h"

#include "model/robust.h"

#include <gsl/gsl_sort.h>
#include <math.h>

enum { FEWEST_BANDS = 8, FEWEST_SLICES = 4, PARTS = 8, FEWEST_DIFFERENCES = 60 };

static double power_in(const FoldScore *score, uint32_t n_harmonics)
{
    double power = 0;
    for (uint32_t h = 0; h < n_harmonics; h++)
        power += creal(score->profile[h] * conj(score->profile[h]));
    return power;
}

/* Each profile's part in the signal is its projection on the sum of all. */
static double concentration(const ProfileStack *stack, const double *turns, uint32_t n_harmonics)
{
    const FoldScore total = fold_score(stack, turns);
    const uint32_t count = stack->n_profiles, n_strongest = MAX(count / PARTS, 1);
    double parts[MAX_FOLD_SLICES] = {0}, strongest = 0;
    for (uint32_t i = 0; i < count; i++) {
        const double complex step = cexp(-2 * PI * I * (turns[i] - floor(turns[i])));
        double complex turn = step;
        for (uint32_t h = 0; h < n_harmonics; h++, turn *= step)
            parts[i] += creal(stack->harmonics[h][i] * turn * conj(total.profile[h]));
    }
    gsl_sort(parts, 1, count);
    for (uint32_t i = count - n_strongest; i < count; i++)
        strongest += parts[i];
    const double power = power_in(&total, n_harmonics), even = (double)n_strongest / count;
    return power > 0 ? (strongest / power - even) / (1 - even) : 0;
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

FoldChecks fold_check(const FoldSpectra *spectra, const FoldFit *fit, ProfileStack *stack)
{
    const FoldCube *cube = spectra->cube;
    FoldChecks checks = {.dispersion_gain = NAN};
    double turns[MAX_FOLD_SLICES] = {0};
    if (cube->n_slices >= FEWEST_SLICES) {
        fold_stack_slices(stack, spectra, fit->model.dm_pc_cm3);
        fold_slice_turns(turns, cube, &fit->model);
        checks.time_concentration = concentration(stack, turns, fit->n_harmonics);
    }
    if (cube->n_bands == 1)
        return checks;
    fold_stack_bands(stack, spectra, &fit->model);
    fold_band_turns(turns, cube, 0);
    const double undispersed = fold_score(stack, turns).score;
    fold_band_turns(turns, cube, fit->model.dm_pc_cm3);
    checks.dispersion_gain =
        (fold_score(stack, turns).score - undispersed) / own_noise_share(stack, turns);
    if (cube->n_bands >= FEWEST_BANDS)
        checks.band_concentration = concentration(stack, turns, fit->n_harmonics);
    return checks;
}

#include "fold/refine.h"

#include "fold/outward_fit.h"
#include "model/circular.h"

#include <math.h>

/* Steps of the delay across the band, in turns. The first resolves the narrowest pulse. */
static const double DM_SCAN_TURNS = 1.0 / 128, DM_FINEST_TURNS = 1e-4;
static const double CHI_SQUARED_95 = 4;
/* With less than this share of the score, the best isolated pulsar is some other peak of the noise,
 * and no simpler account of a weak candidate that was found with an orbit. */
static const double SAME_SIGNAL = 0.7;
/* Fitted noise folds at up to 9, and so does a side lobe whose stray pulses are too faint to see.
 */
static const double LEAST_FIXING_SNR = 10;

typedef struct {
    const FoldCube *cube;
    const ProfileStack *bands;
    double dm_per_turn;
    Range allowed;
} DmFit;

static double dm_score(const DmFit *fit, double dm_pc_cm3)
{
    if (dm_pc_cm3 < fit->allowed.low || dm_pc_cm3 > fit->allowed.high)
        return -INFINITY;
    double turns[MAX_FOLD_BANDS] = {0};
    fold_band_turns(turns, fit->cube, dm_pc_cm3);
    return fold_score(fit->bands, turns).score;
}

/* The best of `centre` and n_steps to each side of it. */
static double scan_dm(const DmFit *fit, double centre, double step, int n_steps)
{
    double best = centre, best_score = dm_score(fit, centre);
    for (int i = -n_steps; i <= n_steps; i++) {
        const double score = dm_score(fit, centre + i * step);
        if (score > best_score) {
            best_score = score;
            best = centre + i * step;
        }
    }
    return best;
}

/* Where the score first falls below `floor_score`, going from the best DM in one direction. */
static double dm_limit(const DmFit *fit, double best, double direction, double floor_score)
{
    double inside = 0, outside = DM_FINEST_TURNS * fit->dm_per_turn;
    while (dm_score(fit, best + direction * outside) >= floor_score)
        outside *= 2;
    for (int halving = 0; halving < 12; halving++) {
        const double middle = (inside + outside) / 2;
        *(dm_score(fit, best + direction * middle) >= floor_score ? &inside : &outside) = middle;
    }
    return best + direction * inside;
}

static void refine_dm(FoldFit *result, const FoldSpectra *spectra, const FoldReach *reach,
                      ProfileStack *stack)
{
    const FoldCube *cube = spectra->cube;
    const double start = cube->folded.model.dm_pc_cm3;
    const double sweep_s = cube->band_delay_s_per_dm[cube->n_bands - 1];
    result->dm_pc_cm3 = (Range){start, start};
    if (sweep_s <= 0)
        return;
    fold_stack_bands(stack, spectra, &result->model);
    DmFit fit = {cube, stack, 1 / (sweep_s * cube->steady.model.frequency_hz), {0, 0}};
    /* No further than the data could be folded again. */
    const double highest = cube->observation->dm + 0.5 * fold_cube_duration_s(cube) / sweep_s;
    const double span = reach->dm_turns * fit.dm_per_turn;
    fit.allowed = (Range){fmax(start - span, 0), fmax(start, fmin(start + span, highest))};

    double best = scan_dm(&fit, start, DM_SCAN_TURNS * fit.dm_per_turn,
                          (int)(reach->dm_turns / DM_SCAN_TURNS));
    for (int halving = 1; ldexp(DM_SCAN_TURNS, -halving) > DM_FINEST_TURNS; halving++)
        best = scan_dm(&fit, best, ldexp(DM_SCAN_TURNS, -halving) * fit.dm_per_turn, 1);
    const double floor_score = dm_score(&fit, best) - CHI_SQUARED_95;
    result->model.dm_pc_cm3 = best;
    result->dm_pc_cm3 =
        (Range){dm_limit(&fit, best, -1, floor_score), dm_limit(&fit, best, 1, floor_score)};
}

static FoldScore score_model(const FoldCube *cube, const ProfileStack *slices,
                             const SpinModel *model, double *scatter)
{
    double turns[MAX_FOLD_SLICES] = {0};
    fold_slice_turns(turns, cube, model);
    *scatter = fold_phase_scatter(slices, turns);
    return fold_score(slices, turns);
}

static ArcFacts measure_arc(const FoldCube *cube, const ProfileStack *slices,
                            const SpinModel *model, double scatter)
{
    double turns[MAX_FOLD_SLICES] = {0}, early[MAX_FOLD_SLICES] = {0};
    fold_slice_turns(turns, cube, model);
    const double error_turns = fold_time_profiles(early, slices, turns) * sqrt(scatter);
    for (uint32_t slice = 0; slice < cube->n_slices; slice++)
        early[slice] /= model->frequency_hz;
    return arc_measure(model,
                       &(PulseTimes){fold_cube_duration_s(cube), error_turns / model->frequency_hz,
                                     early, cube->n_slices});
}

static bool is_narrow(Range range, double value)
{
    return fmax(value - range.low, range.high - value) < FIXED_ORBIT_SHARE * value;
}

/* False without an orbit, whose ranges are 0. */
static bool ranges_fix_orbit(const FoldFit *fit)
{
    const Circle circle = circle_of(&fit->model.orbit);
    return !fit->orbit_is_open && is_narrow(fit->orbit_period_s, circle.period_s) &&
           is_narrow(fit->radius_lt_s, circle.radius_lt_s);
}

/* The arc is that of `binary`, which the result need not have kept. */
static void measure_motion(FoldFit *result, const OrbitFit *fit, const SpinModel *binary,
                           double scatter)
{
    double turns[MAX_FOLD_SLICES] = {0};
    fold_slice_turns(turns, fit->cube, &result->model);
    orbit_fit_ranges(fit, result, CHI_SQUARED_95 * scatter);
    result->pulses_stray =
        spin_model_has_orbit(&result->model) && fold_pulses_stray(fit->slices, turns);
    result->orbit_is_open |= result->pulses_stray;
    result->arc = measure_arc(fit->cube, fit->slices, binary, scatter);
    result->arc.orbit_is_fixed &= ranges_fix_orbit(result);
}

/* From the least to the greatest Doppler shift in the observation. */
static double doppler_span(const FoldCube *cube, const Orbit *orbit)
{
    Range speeds = {INFINITY, -INFINITY};
    for (int i = 0; i <= MAX_FOLD_SLICES; i++) {
        const double speed =
            orbit_motion(orbit, fold_cube_duration_s(cube) * i / MAX_FOLD_SLICES).speed;
        speeds = (Range){fmin(speeds.low, speed), fmax(speeds.high, speed)};
    }
    return speeds.high - speeds.low;
}

/* Fits with and without an orbit, and keeps the orbit only if it earns its three parameters. */
static void refine_spin(FoldFit *result, const FoldSpectra *spectra, const FoldReach *reach,
                        bool may_leap, ProfileStack *stack)
{
    const FoldCube *cube = spectra->cube;
    const double duration_s = fold_cube_duration_s(cube);
    fold_stack_slices(stack, spectra, result->model.dm_pc_cm3);
    OrbitFit fit = {.cube = cube,
                    .slices = stack,
                    .run = {0, cube->n_slices},
                    .starts_close = reach->is_second_of_two && spin_model_has_orbit(&result->model),
                    .anchor = &cube->folded.model.orbit,
                    .home_period_s = result->home_period_s};
    double scatter, unused;
    if (reach->spin_turns == 0) {
        score_model(cube, stack, &result->model, &scatter);
        measure_motion(result, &fit, &result->model, scatter);
        return;
    }
    SpinModel isolated = spin_model_without_orbit(&result->model, duration_s);
    SpinModel binary = result->model;
    orbit_fit_model(&fit, &binary, reach->spin_turns, true);
    const bool has_leapt = may_leap && outward_fit_model(&fit, &binary);
    fit.anchor = NULL;

    /* A wrong orbit fits a steady pulsar for a part of the time, at any of its Doppler shifts. */
    const double doppler_turns =
        result->model.frequency_hz * duration_s * doppler_span(cube, &result->model.orbit);
    orbit_fit_model(&fit, &isolated, reach->spin_turns + doppler_turns, false);

    const double binary_score = score_model(cube, stack, &binary, &scatter).score;
    const double isolated_score = score_model(cube, stack, &isolated, &unused).score;
    result->orbit_gain = fmax(binary_score - isolated_score, 0) / scatter;
    const bool exists_only_in_orbit =
        spin_model_has_orbit(&cube->folded.model) && isolated_score < SAME_SIGNAL * binary_score;
    result->model =
        result->orbit_gain >= ORBIT_GAIN_NEEDED || exists_only_in_orbit ? binary : isolated;
    if (has_leapt && spin_model_has_orbit(&result->model)) {
        result->has_leapt = true;
        result->home_period_s = fit.home_period_s = circle_of(&binary.orbit).period_s;
    }
    /* An acceleration too small to earn an orbit is still measured. */
    if (!reach->is_first_of_two)
        measure_motion(result, &fit, &binary, scatter);
}

static void measure_pulse(FoldFit *result, const FoldSpectra *spectra, ProfileStack *stack)
{
    double scatter;
    fold_stack_slices(stack, spectra, result->model.dm_pc_cm3);
    const FoldScore score = score_model(spectra->cube, stack, &result->model, &scatter);
    result->peak_turns = fold_peak_turns(&score, &result->width_turns);
    result->n_harmonics = score.n_harmonics;
    result->signal_to_noise = fold_signal_to_noise(score.profile, score.n_harmonics, 1);
}

FoldFit fold_refine(const FoldSpectra *spectra, const FoldReach *reach, ProfileStack *stack)
{
    const FoldCube *cube = spectra->cube;
    FoldFit result = {.model = cube->folded.model,
                      .home_period_s = reach->orbit_period_s > 0 ? reach->orbit_period_s
                                                                 : 4 * fold_cube_duration_s(cube)};
    /* The DM is fitted between two fits of the spin, since each sharpens the pulse for the other.
     */
    refine_spin(&result, spectra, reach, reach->may_leap, stack);
    refine_dm(&result, spectra, reach, stack);
    if (result.model.dm_pc_cm3 != cube->folded.model.dm_pc_cm3) {
        /* Start from the given orbit again if the blurred pulse did not need one. */
        const double dm_pc_cm3 = result.model.dm_pc_cm3;
        if (!spin_model_has_orbit(&result.model))
            result.model = cube->folded.model;
        result.model.dm_pc_cm3 = dm_pc_cm3;
        refine_spin(&result, spectra, reach, false, stack);
        refine_dm(&result, spectra, reach, stack);
    }

    measure_pulse(&result, spectra, stack);
    result.model.turns_at_zero -= result.peak_turns;
    result.peak_turns = 0;
    result.arc.orbit_is_fixed &= result.signal_to_noise >= LEAST_FIXING_SNR;
    return result;
}

FoldFit fold_assess(const FoldSpectra *spectra, ProfileStack *stack)
{
    const SpinModel *model = &spectra->cube->folded.model;
    FoldFit result = {.model = *model,
                      .frequency_hz = {model->frequency_hz, model->frequency_hz},
                      .dm_pc_cm3 = {model->dm_pc_cm3, model->dm_pc_cm3}};
    measure_pulse(&result, spectra, stack);
    return result;
}

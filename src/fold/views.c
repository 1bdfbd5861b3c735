#include "fold/views.h"

#include <math.h>
#include <string.h>

static uint32_t power_of_two_within(double wanted, uint32_t low, uint32_t high)
{
    uint32_t power = low;
    while (power < high && power < wanted)
        power *= 2;
    return MIN(power, high);
}

/* Profiles on their way into a view. */
typedef struct {
    double sums[MAX_VIEW_ROWS][FOLD_BINS], counts[MAX_VIEW_ROWS][FOLD_BINS];
} Tally;

static void tally_profile(Tally *tally, uint32_t row, uint32_t n_bins, const float *sums,
                          const float *counts, double share, double turns)
{
    for (uint32_t bin = 0; bin < FOLD_BINS; bin++) {
        const double phase = (bin + 0.5) / FOLD_BINS + turns + 0.5 / n_bins;
        const uint32_t to = (uint32_t)((phase - floor(phase)) * n_bins) % n_bins;
        tally->sums[row][to] += sums[bin];
        tally->counts[row][to] += counts[bin] * share;
    }
}

/* Means, not sums, are compared: where the period is close to a whole number of samples, bins get
 * unequal numbers of them. */
static void finish_view(PhaseView *view, const Tally *tally, double sample_noise)
{
    double all_counts = 0;
    for (uint32_t row = 0; row < view->n_rows; row++)
        for (uint32_t bin = 0; bin < view->n_bins; bin++)
            all_counts += tally->counts[row][bin];
    if (sample_noise == 0)
        return;
    const double profile_scale = sqrt(all_counts / view->n_bins) / sample_noise;
    const double row_scale = profile_scale / sqrt(view->n_rows);
    for (uint32_t bin = 0; bin < view->n_bins; bin++) {
        double sum = 0, count = 0;
        for (uint32_t row = 0; row < view->n_rows; row++) {
            if (tally->counts[row][bin] > 0)
                view->rows[row][bin] =
                    (float)(row_scale * tally->sums[row][bin] / tally->counts[row][bin]);
            sum += tally->sums[row][bin];
            count += tally->counts[row][bin];
        }
        view->profile[bin] = count > 0 ? profile_scale * sum / count : 0;
    }
}

static void view_folded(PhaseView *view, const FoldSpectra *spectra, const SpinModel *model,
                        bool by_band)
{
    const FoldCube *cube = spectra->cube;
    double slice_turns[MAX_FOLD_SLICES] = {0}, band_turns[MAX_FOLD_BANDS] = {0};
    fold_slice_turns(slice_turns, cube, model);
    fold_band_turns(band_turns, cube, model->dm_pc_cm3);
    Tally tally = {0};
    const float *sums = cube->folded.sums;
    for (uint32_t slice = 0; slice < cube->n_slices; slice++) {
        for (uint32_t band = 0; band < cube->n_bands; band++, sums += FOLD_BINS) {
            const uint32_t row = by_band ? (cube->n_bands - 1 - band) * view->n_rows / cube->n_bands
                                         : slice * view->n_rows / cube->n_slices;
            tally_profile(&tally, row, view->n_bins, sums,
                          cube->folded.counts + (size_t)slice * FOLD_BINS, 1.0 / cube->n_bands,
                          slice_turns[slice] + band_turns[band]);
        }
    }
    finish_view(view, &tally, spectra->sample_noise);
}

static void view_steady(PhaseView *view, const FoldSpectra *spectra)
{
    const FoldCube *cube = spectra->cube;
    Tally tally = {0};
    for (size_t slice = 0; slice < cube->n_slices; slice++)
        tally_profile(&tally, (uint32_t)slice * view->n_rows / cube->n_slices, view->n_bins,
                      cube->steady.sums + slice * FOLD_BINS,
                      cube->steady.counts + slice * FOLD_BINS, 1, 0);
    finish_view(view, &tally, spectra->sample_noise);
}

static void add_point(Curve *curve, double x, const ProfileStack *stack, const double *turns,
                      uint32_t n_harmonics, double share)
{
    const FoldScore score = fold_score(stack, turns);
    curve->x[curve->count] = x;
    curve->y[curve->count++] = fold_signal_to_noise(score.profile, n_harmonics, share);
}

static void trace_dm(Curve *curve, const FoldSpectra *spectra, const FoldFit *fit,
                     ProfileStack *stack)
{
    const FoldCube *cube = spectra->cube;
    const double sweep_s = cube->band_delay_s_per_dm[cube->n_bands - 1];
    if (sweep_s <= 0)
        return;
    /* Down to DM 0, where interference peaks, unless the bands are too wide to follow so far. */
    const double dm_per_turn = 1 / (sweep_s * fit->model.frequency_hz), dm = fit->model.dm_pc_cm3;
    const double reach =
        fmin(fmax(dm, 4 * fit->width_turns * dm_per_turn), cube->n_bands / 8.0 * dm_per_turn);
    const double low = fmax(dm - reach, 0), step = (dm + reach - low) / (MAX_CURVE_POINTS - 1);
    fold_stack_bands(stack, spectra, &fit->model);
    for (int point = 0; point < MAX_CURVE_POINTS; point++) {
        double turns[MAX_FOLD_BANDS] = {0};
        fold_band_turns(turns, cube, low + point * step);
        add_point(curve, low + point * step, stack, turns, fit->n_harmonics, 1);
    }
}

static void trace_spin(FoldViews *views, const FoldSpectra *spectra, const FoldFit *fit,
                       ProfileStack *stack)
{
    const FoldCube *cube = spectra->cube;
    const double duration_s = fold_cube_duration_s(cube);
    const double reach_hz = fmin(4, cube->n_slices / 4.0) / duration_s;
    double turns[MAX_FOLD_SLICES] = {0};
    fold_stack_slices(stack, spectra, fit->model.dm_pc_cm3);
    for (int point = 0; point < MAX_CURVE_POINTS; point++) {
        const double offset_hz = reach_hz * (2.0 * point / (MAX_CURVE_POINTS - 1) - 1);
        SpinModel model = fit->model;
        model.frequency_hz += offset_hz;
        fold_slice_turns(turns, cube, &model);
        add_point(&views->frequency_curve, offset_hz, stack, turns, fit->n_harmonics, 1);
    }

    fold_slice_turns(turns, cube, &fit->model);
    views->growth_curve.count = 1; /* Nothing at time 0. */
    for (stack->n_profiles = 1; stack->n_profiles <= cube->n_slices; stack->n_profiles++) {
        const double share = (double)stack->n_profiles / cube->n_slices;
        add_point(&views->growth_curve, share * duration_s, stack, turns, fit->n_harmonics, share);
    }
}

void fold_views_make(FoldViews *views, const FoldSpectra *spectra, const FoldFit *fit,
                     ProfileStack *stack)
{
    const FoldCube *cube = spectra->cube;
    memset(views, 0, sizeof *views);
    const double samples_per_turn =
        1 / (fit->model.frequency_hz * cube->observation->sample_time_s);
    const uint32_t n_bins = power_of_two_within(
        fmin(fmax(4 * fit->n_harmonics, 32), 2 * samples_per_turn), 16, FOLD_BINS);
    /* Enough signal in each row for the pulse to stand about three sigmas high. */
    const double n_rows = pow(fit->signal_to_noise / 4, 2);

    views->by_time.n_bins = views->by_time_without_orbit.n_bins = n_bins;
    views->by_time.n_rows = views->by_time_without_orbit.n_rows =
        power_of_two_within(n_rows, 16, MIN(cube->n_slices, MAX_VIEW_ROWS));
    view_folded(&views->by_time, spectra, &fit->model, false);
    view_steady(&views->by_time_without_orbit, spectra);
    if (cube->n_bands > 1) {
        views->by_band.n_bins = n_bins;
        views->by_band.n_rows = power_of_two_within(n_rows, 8, cube->n_bands);
        view_folded(&views->by_band, spectra, &fit->model, true);
    }
    views->checks = fold_check(spectra, fit, stack);
    trace_dm(&views->dm_curve, spectra, fit, stack);
    trace_spin(views, spectra, fit, stack);
}

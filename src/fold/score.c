#include "fold/score.h"

#include "model/circular.h"
#include "model/robust.h"

#include <gsl/gsl_fft_real.h>

#include <math.h>

/* That of de Jager's H-test: twice what noise brings. */
static const double HARMONIC_PRICE = 4;
/* Stray power counts if noise seldom gives as much, and if it is this share of the pulse's, which
 * spares a bright pulsar whose shape varies a little. */
static const double STRAY_SIGMAS = 3, STRAY_SHARE = 0.05;
enum { PROFILE_STEPS = 4096, STRAY_PARTS = 32 };

static double power_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

/* Without the operator's care for infinities, which costs more than the product. */
static double complex times(double complex a, double complex b)
{
    return (creal(a) * creal(b) - cimag(a) * cimag(b)) +
           (creal(a) * cimag(b) + cimag(a) * creal(b)) * I;
}

/* Multiplying harmonic h by the hth power of this moves a profile to later phases. */
static double complex rotor(double turns)
{
    const double angle = 2 * PI * (turns - floor(turns));
    return cos(angle) - sin(angle) * I;
}

static void transform_profile(float complex *harmonics, const float *profile)
{
    double bins[FOLD_BINS];
    for (size_t bin = 0; bin < FOLD_BINS; bin++)
        bins[bin] = profile[bin];
    gsl_fft_real_radix2_transform(bins, 1, FOLD_BINS);
    /* A bin's samples lie, on average, half a bin after its start. */
    const double complex half_bin = rotor(0.5 / FOLD_BINS);
    double complex turn = 1;
    for (size_t h = 1; h <= MAX_FOLD_HARMONICS; h++) {
        turn = times(turn, half_bin);
        harmonics[h - 1] = (float complex)times(bins[h] + bins[FOLD_BINS - h] * I, turn);
    }
}

/* Summing the bands first counts the noise that they share. */
static double complex slice_harmonic(const FoldSpectra *spectra, uint32_t slice, uint32_t h)
{
    double complex sum = 0;
    for (uint32_t band = 0; band < spectra->cube->n_bands; band++)
        sum += spectra->harmonics[slice][band][h];
    return sum;
}

/* The noise power of one harmonic, from those of the slices. Their median takes no notice of
 * bursts, nor of the few harmonics that most pulsars fill. A bright, narrow pulse fills them all,
 * but drops out of the differences between neighbouring slices. */
static double noise_power(const FoldSpectra *spectra)
{
    enum { ROOM = MAX_FOLD_SLICES * MAX_FOLD_HARMONICS, FEWEST_DIFFERENCES = 300 };
    double powers[ROOM], differences[ROOM];
    size_t n_powers = 0, n_differences = 0;
    for (uint32_t h = 0; h < MAX_FOLD_HARMONICS; h++) {
        double complex previous = 0;
        for (uint32_t slice = 0; slice < spectra->cube->n_slices; slice++) {
            const double complex value = slice_harmonic(spectra, slice, h);
            if (power_of(value) == 0) /* Padding. */
                continue;
            powers[n_powers++] = power_of(value);
            if (power_of(previous) > 0)
                differences[n_differences++] = power_of(value - previous) / 2;
            previous = value;
        }
    }
    double median = median_of_doubles(powers, n_powers);
    /* The floor is for data without any noise. */
    if (n_differences >= FEWEST_DIFFERENCES)
        median = fmin(median, fmax(median_of_doubles(differences, n_differences), 1e-9 * median));
    const double n_slices_with_data = (double)n_powers / MAX_FOLD_HARMONICS;
    return n_slices_with_data * median / log(2);
}

void fold_spectra_init(FoldSpectra *spectra, const FoldCube *cube)
{
    spectra->cube = cube;
    const double below_nyquist =
        0.5 / (cube->folded.model.frequency_hz * cube->observation->sample_time_s);
    spectra->n_harmonics = (uint32_t)fmax(1, fmin(below_nyquist, MAX_FOLD_HARMONICS));
    const float *profile = cube->folded.sums;
    for (uint32_t slice = 0; slice < cube->n_slices; slice++)
        for (uint32_t band = 0; band < cube->n_bands; band++, profile += FOLD_BINS)
            transform_profile(spectra->harmonics[slice][band], profile);

    const double variance = noise_power(spectra);
    spectra->sample_noise = sqrt(variance / (double)cube->observation->n_samples);
    const double scale = variance > 0 ? sqrt(2 / variance) : 0;
    for (uint32_t slice = 0; slice < cube->n_slices; slice++)
        for (uint32_t band = 0; band < cube->n_bands; band++)
            for (uint32_t h = 0; h < MAX_FOLD_HARMONICS; h++)
                spectra->harmonics[slice][band][h] =
                    (float complex)(spectra->harmonics[slice][band][h] * scale);
}

/* exp(i angle), to double precision for angles up to 0.1. */
static double complex small_turn(double angle)
{
    const double a2 = angle * angle;
    return 1 - a2 * (1.0 / 2 - a2 * (1.0 / 24 - a2 * (1.0 / 720))) +
           angle * (1 - a2 * (1.0 / 6 - a2 * (1.0 / 120 - a2 * (1.0 / 5040)))) * I;
}

/* spin_model_turns() without its sines, which would take half of a fit's time. The slices' centres
 * are within a sample of evenly spaced times, so the orbit's angle is stepped through those. */
static void circle_turns(double *turns, const FoldCube *cube, const SpinModel *model, Circle circle)
{
    const double omega = circle.omega_rad_per_s,
                 slice_s = fold_cube_duration_s(cube) / cube->n_slices;
    const double complex step = cexp(omega * slice_s * I);
    double complex even = circle.radius_lt_s * cexp((omega * slice_s / 2 + circle.phase_rad) * I);
    for (uint32_t slice = 0; slice < cube->n_slices; slice++, even = times(even, step)) {
        const double centre_s = cube->slice_centres_s[slice];
        const double late_s = centre_s - (slice + 0.5) * slice_s;
        double lead_s = 0;
        for (int round = 0; round < 2; round++) {
            const double complex place = times(even, small_turn(omega * (late_s + lead_s)));
            lead_s += (cimag(place) - lead_s) / (1 - omega * creal(place));
        }
        turns[slice] = model->frequency_hz * (centre_s + lead_s) + model->turns_at_zero -
                       cube->slice_turns[slice];
    }
}

void fold_slice_turns(double *turns, const FoldCube *cube, const SpinModel *model)
{
    const Circle circle = circle_of(&model->orbit);
    const double reach_s = fabs(circle.radius_lt_s) + cube->observation->sample_time_s;
    if (model->orbit.kind == DELAY_CIRCULAR && spin_model_has_orbit(model) &&
        fabs(circle.omega_rad_per_s) * reach_s < 0.1) {
        circle_turns(turns, cube, model, circle);
        return;
    }
    for (uint32_t slice = 0; slice < cube->n_slices; slice++)
        turns[slice] =
            spin_model_turns(model, cube->slice_centres_s[slice]) - cube->slice_turns[slice];
}

void fold_band_turns(double *turns, const FoldCube *cube, double dm_pc_cm3)
{
    /* This also makes up for the rounding of the delays to whole samples. */
    for (uint32_t band = 0; band < cube->n_bands; band++) {
        const double delay_s =
            (dm_pc_cm3 - cube->observation->dm) * cube->band_delay_s_per_dm[band];
        turns[band] = (cube->band_shift_s[band] - delay_s) * cube->steady.model.frequency_hz;
    }
}

/* Adds the turned bands of each slice, or the turned slices of each band. */
static void stack_profiles(ProfileStack *stack, const FoldSpectra *spectra, const double *turns,
                           bool keep_slices)
{
    const FoldCube *cube = spectra->cube;
    *stack = (ProfileStack){.n_profiles = keep_slices ? cube->n_slices : cube->n_bands,
                            .n_harmonics = spectra->n_harmonics};
    for (uint32_t slice = 0; slice < cube->n_slices; slice++) {
        for (uint32_t band = 0; band < cube->n_bands; band++) {
            const double complex step = rotor(turns[keep_slices ? band : slice]);
            double complex turn = 1;
            for (uint32_t h = 0; h < stack->n_harmonics; h++) {
                turn = times(turn, step);
                stack->harmonics[h][keep_slices ? slice : band] +=
                    times(spectra->harmonics[slice][band][h], turn);
            }
        }
    }
}

void fold_stack_slices(ProfileStack *stack, const FoldSpectra *spectra, double dm_pc_cm3)
{
    double turns[MAX_FOLD_BANDS] = {0};
    fold_band_turns(turns, spectra->cube, dm_pc_cm3);
    stack_profiles(stack, spectra, turns, true);
}

void fold_stack_bands(ProfileStack *stack, const FoldSpectra *spectra, const SpinModel *model)
{
    double turns[MAX_FOLD_SLICES] = {0};
    fold_slice_turns(turns, spectra->cube, model);
    stack_profiles(stack, spectra, turns, false);
}

FoldScore fold_score(const ProfileStack *stack, const double *turns)
{
    return fold_score_part(stack, turns, (ProfileRun){0, stack->n_profiles}, stack->n_harmonics);
}

FoldScore fold_score_part(const ProfileStack *stack, const double *turns, ProfileRun run,
                          uint32_t n_harmonics)
{
    const uint32_t end = run.first + run.count;
    const double scale = sqrt((double)stack->n_profiles / run.count);
    double complex steps[MAX_FOLD_SLICES], rotors[MAX_FOLD_SLICES];
    for (uint32_t i = run.first; i < end; i++)
        rotors[i] = steps[i] = rotor(turns[i]);
    FoldScore best = {.score = -INFINITY, .n_harmonics = 1};
    double score = HARMONIC_PRICE;
    for (uint32_t h = 0; h < MIN(n_harmonics, stack->n_harmonics); h++) {
        double complex sum = 0;
        for (uint32_t i = run.first; i < end; i++) {
            sum += times(stack->harmonics[h][i], rotors[i]);
            rotors[i] = times(rotors[i], steps[i]);
        }
        sum *= scale;
        best.profile[h] = sum;
        score += power_of(sum) - HARMONIC_PRICE;
        if (score > best.score) {
            best.score = score;
            best.n_harmonics = h + 1;
        }
    }
    return best;
}

double fold_signal_to_noise(const double complex *profile, uint32_t n_harmonics, double share)
{
    double excess = 0;
    for (uint32_t h = 0; h < n_harmonics; h++)
        excess += power_of(profile[h]) / share - 2;
    return sqrt(fmax(excess, 0));
}

/* The sum over harmonics of h^2 times the power. */
static double sharpness(const FoldScore *score)
{
    double sum = 0;
    for (uint32_t h = 1; h <= score->n_harmonics; h++)
        sum += h * h * power_of(score->profile[h - 1]);
    return sum;
}

double fold_phase_error_turns(const FoldScore *score)
{
    return 1 / (2 * PI * sqrt(fmax(sharpness(score), 1)));
}

/* One profile's pull on the phase of the total. */
static double pull_of(const ProfileStack *stack, uint32_t i, double turns, const FoldScore *total)
{
    const double complex step = rotor(turns);
    double complex turn = 1;
    double pull = 0;
    for (uint32_t h = 1; h <= total->n_harmonics; h++) {
        turn = times(turn, step);
        pull +=
            h * cimag(times(times(stack->harmonics[h - 1][i], turn), conj(total->profile[h - 1])));
    }
    return pull;
}

double fold_time_profiles(double *early_turns, const ProfileStack *stack, const double *turns)
{
    const FoldScore total = fold_score(stack, turns);
    /* The noise in the total adds to the pulls, but tells nothing of the phase. */
    const double n = total.n_harmonics, all = fmax(sharpness(&total), 1);
    const double signal = fmax(all - n * (n + 1) * (2 * n + 1) / 3, all / 4);
    for (uint32_t i = 0; i < stack->n_profiles; i++)
        early_turns[i] =
            pull_of(stack, i, turns[i], &total) * stack->n_profiles / (2 * PI * signal);
    return sqrt(all) / (2 * PI * signal);
}

double fold_phase_scatter(const ProfileStack *stack, const double *turns)
{
    const FoldScore total = fold_score(stack, turns);
    const uint32_t n_profiles = stack->n_profiles;
    if (n_profiles < 2 || sharpness(&total) == 0)
        return 1;
    /* Differences between neighbours leave out what a better orbit would explain. */
    double sum_of_squares = 0, previous = 0;
    for (uint32_t i = 0; i < n_profiles; i++) {
        const double pull = pull_of(stack, i, turns[i], &total);
        sum_of_squares += i > 0 ? (pull - previous) * (pull - previous) : 0;
        previous = pull;
    }
    return fmax(1, sum_of_squares / (2 * (n_profiles - 1)) / (sharpness(&total) / n_profiles));
}

/* The power of some slices' sum that no multiple of the total accounts for. */
static double stray_power(const ProfileStack *slices, const double *turns, ProfileRun run,
                          const FoldScore *total, double total_power)
{
    const FoldScore part = fold_score_part(slices, turns, run, total->n_harmonics);
    double power = 0, overlap = 0;
    for (uint32_t h = 0; h < total->n_harmonics; h++) {
        power += power_of(part.profile[h]);
        overlap += creal(times(part.profile[h], conj(total->profile[h])));
    }
    /* The part came scaled up to the whole. */
    return (power - overlap * overlap / total_power) * run.count / slices->n_profiles;
}

bool fold_pulses_stray(const ProfileStack *slices, const double *turns)
{
    const FoldScore total = fold_score(slices, turns);
    double total_power = 0, stray = 0;
    for (uint32_t h = 0; h < total.n_harmonics; h++)
        total_power += power_of(total.profile[h]);
    if (total_power == 0)
        return false;
    /* Both are powers of two. */
    const uint32_t n_parts = MIN(slices->n_profiles, STRAY_PARTS),
                   count = slices->n_profiles / n_parts;
    double n_with_data = 0;
    for (uint32_t part = 0; part < n_parts; part++) {
        const double power =
            stray_power(slices, turns, (ProfileRun){part * count, count}, &total, total_power);
        stray += power;
        n_with_data += power != 0;
    }
    const double freedom = fmax(n_with_data - 1, 0) * (2 * total.n_harmonics - 1);
    return n_with_data * stray - freedom >
           fmax(STRAY_SIGMAS * sqrt(2 * freedom), STRAY_SHARE * total_power);
}

double fold_peak_turns(const FoldScore *score, double *width_turns)
{
    double heights[PROFILE_STEPS]; /* The smooth profile that the significant harmonics make. */
    size_t peak = 0;
    for (size_t step = 0; step < PROFILE_STEPS; step++) {
        const double complex advance = conj(rotor((double)step / PROFILE_STEPS));
        double complex turn = 1;
        heights[step] = 0;
        for (uint32_t h = 0; h < score->n_harmonics; h++) {
            turn = times(turn, advance);
            heights[step] += creal(times(score->profile[h], turn));
        }
        if (heights[step] > heights[peak])
            peak = step;
    }
    const double top = heights[peak];
    const double half = (top + median_of_doubles(heights, PROFILE_STEPS)) / 2;
    size_t n_above = 0;
    for (size_t step = 0; step < PROFILE_STEPS; step++)
        n_above += heights[step] >= half;
    *width_turns = (double)n_above / PROFILE_STEPS;
    return (double)peak / PROFILE_STEPS;
}

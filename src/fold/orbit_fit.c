#include "fold/orbit_fit.h"

#include "model/eccentric.h"

#include <math.h>

/* Over part of an orbit, frequency, radius and phase can make up for one another almost wholly, so
 * the score is a long thin ridge in them. All steps are therefore taken along axes that change the
 * slices' pulse phases in independent ways, and are measured in rms turns. */

enum { FREQUENCY, SINE, COSINE, SHAPE_COSINE, SHAPE_SINE, N_PARAMETERS };
enum { N_CIRCLE_PARAMETERS = SHAPE_COSINE };

static const double PERIOD_REACH = 3;          /* As a factor, each way from home. */
static const double PERIOD_PRIOR_WIDTH = 0.35; /* In log(period): what costs 1 in the score. */
static const double LONGEST_PERIOD_STEP = 0.1; /* In log(period). */
/* An axis is left out if an orbit this fast would move the pulse by less than this along it. */
static const double PLAUSIBLE_SPEED = 3e-3, VISIBLE_TURNS = 0.01;
/* A short arc cannot tell the spin from the Doppler shift. Changing that by so much, in units of c,
 * and by this share of the starting orbit's speed, costs 1 in the score. */
static const double DOPPLER_PRIOR_WIDTH = 5e-4, DOPPLER_PRIOR_SHARE = 0.25;
static const double PLAUSIBLE_ECCENTRICITY = 0.5;
static const double COARSEST_STEP_TURNS = 0.16;
/* A grid is not needed if its step moves the highest harmonic by less than this. */
static const double CLIMBABLE_TURNS = 0.25;
enum { N_GRID_SCALES = 5, GRID_STEPS = 2, MAX_MOVES = 200 };

/* The orbit's lead is SINE * sin(x) + COSINE * cos(x), where x = omega * (time from the middle).
 * An eccentric one adds a shape: the eccentricity times the cosine and the sine of the mean anomaly
 * in the middle. */
typedef struct {
    double parameters[N_PARAMETERS];
    double omega_rad_per_s; /* 0: no orbit is fitted. */
    double score;
    uint32_t most_harmonics; /* That count in the score. */
    bool is_eccentric;
} Guess;

typedef struct {
    double steps[N_PARAMETERS][N_PARAMETERS];     /* Per rms turn along each axis. */
    double shapes[N_PARAMETERS][MAX_FOLD_SLICES]; /* What that does to the slices. */
    size_t count;
} Axes;

static double middle_s(const OrbitFit *fit)
{
    return fold_cube_duration_s(fit->cube) / 2;
}

static Guess guess_of(const OrbitFit *fit, const SpinModel *model)
{
    const Circle circle = circle_of(&model->orbit);
    const double angle = circle.omega_rad_per_s * middle_s(fit) + circle.phase_rad;
    const Ellipse ellipse = ellipse_of(&model->orbit);
    const double anomaly = angle + PI - ellipse.periastron_rad;
    return (Guess){{model->frequency_hz, circle.radius_lt_s * cos(angle),
                    circle.radius_lt_s * sin(angle), ellipse.eccentricity * cos(anomaly),
                    ellipse.eccentricity * sin(anomaly)},
                   circle.omega_rad_per_s,
                   .most_harmonics = MAX_FOLD_HARMONICS,
                   .is_eccentric = model->orbit.kind == DELAY_ECCENTRIC};
}

static Ellipse ellipse_of_guess(const Guess *guess)
{
    const double *p = guess->parameters;
    const double w = atan2(p[COSINE], p[SINE]) + PI - atan2(p[SHAPE_SINE], p[SHAPE_COSINE]);
    return (Ellipse){fmin(hypot(p[SHAPE_COSINE], p[SHAPE_SINE]), MAX_ECCENTRICITY),
                     w - 2 * PI * floor(w / (2 * PI))};
}

static SpinModel model_of(const OrbitFit *fit, const Guess *guess, double dm_pc_cm3)
{
    const double *p = guess->parameters, omega = guess->omega_rad_per_s;
    Orbit orbit = circular_orbit_at_omega(omega, hypot(p[SINE], p[COSINE]),
                                          atan2(p[COSINE], p[SINE]) - omega * middle_s(fit));
    if (guess->is_eccentric && orbit_moves(&orbit))
        orbit = eccentric_orbit(&orbit, ellipse_of_guess(guess));
    return (SpinModel){p[FREQUENCY], 0, orbit, dm_pc_cm3};
}

static void turns_of(double *turns, const OrbitFit *fit, const Guess *guess)
{
    const SpinModel model = model_of(fit, guess, 0);
    fold_slice_turns(turns, fit->cube, &model);
}

static double doppler_price(const OrbitFit *fit, const Orbit *orbit)
{
    if (!fit->anchor)
        return 0;
    const double width = DOPPLER_PRIOR_WIDTH +
                         DOPPLER_PRIOR_SHARE * orbit_bounds(fit->anchor, 2 * middle_s(fit)).speed;
    const double change =
        orbit_motion(orbit, middle_s(fit)).speed - orbit_motion(fit->anchor, middle_s(fit)).speed;
    return pow(change / width, 2);
}

static FoldScore evaluate(const OrbitFit *fit, Guess *guess)
{
    const double *p = guess->parameters;
    const double sample_time_s = fit->cube->observation->sample_time_s;
    double turns[MAX_FOLD_SLICES] = {0};
    turns_of(turns, fit, guess);
    const FoldScore score = fold_score_part(fit->slices, turns, fit->run, guess->most_harmonics);
    /* With room to spare, so that whatever is found can be folded again. */
    const Orbit orbit = model_of(fit, guess, 0).orbit;
    const double speed = orbit_bounds(&orbit, 2 * middle_s(fit)).speed;
    const bool allowed = speed < 0.99 * MAX_ORBIT_SPEED && p[FREQUENCY] * middle_s(fit) > 0.5 &&
                         p[FREQUENCY] * sample_time_s < 0.54;
    guess->score = allowed ? score.score - doppler_price(fit, &orbit) : -INFINITY;
    return score;
}

/* Near a summit, harmonics far above those that the pulse fills only cost time. */
static FoldScore drop_empty_harmonics(const OrbitFit *fit, Guess *guess)
{
    guess->most_harmonics = MAX_FOLD_HARMONICS;
    const FoldScore score = evaluate(fit, guess);
    guess->most_harmonics = 2 * score.n_harmonics + 2;
    return score;
}

static double mean_product(const double *a, const double *b, ProfileRun run)
{
    double sum = 0;
    for (uint32_t i = run.first; i < run.first + run.count; i++)
        sum += a[i] * b[i];
    return sum / run.count;
}

static void remove_mean(double *values, ProfileRun run)
{
    double sum = 0;
    for (uint32_t i = run.first; i < run.first + run.count; i++)
        sum += values[i];
    for (uint32_t i = run.first; i < run.first + run.count; i++)
        values[i] -= sum / run.count;
}

/* Takes out of `shape` what the axes can explain, and subtracts the same moves from `step`.
 * Returns the rms of the rest. */
static double remove_axes(double *shape, double *step, const Axes *axes, ProfileRun run)
{
    remove_mean(shape, run);
    for (size_t axis = 0; axis < axes->count; axis++) {
        const double share = mean_product(shape, axes->shapes[axis], run);
        for (uint32_t slice = run.first; slice < run.first + run.count; slice++)
            shape[slice] -= share * axes->shapes[axis][slice];
        for (size_t p = 0; p < N_PARAMETERS; p++)
            step[p] -= share * axes->steps[axis][p];
    }
    return sqrt(mean_product(shape, shape, run));
}

/* Gram-Schmidt on the derivatives of the slices' phases. */
static void find_axes(Axes *axes, const OrbitFit *fit, const Guess *guess)
{
    const uint32_t n_slices = fit->cube->n_slices;
    const double omega = guess->omega_rad_per_s;
    double turns[MAX_FOLD_SLICES] = {0};
    turns_of(turns, fit, guess);
    *axes = (Axes){0};
    const size_t n_parameters = guess->is_eccentric ? N_PARAMETERS : N_CIRCLE_PARAMETERS;
    for (size_t p = 0; p < (omega > 0 ? n_parameters : 1); p++) {
        double *step = axes->steps[axes->count], *shape = axes->shapes[axes->count];
        const double share = 1e-3; /* Of the plausible range, so that the change is linear. */
        const double nudge = p == FREQUENCY            ? 1 / middle_s(fit)
                             : p < N_CIRCLE_PARAMETERS ? share * PLAUSIBLE_SPEED / omega
                                                       : share * PLAUSIBLE_ECCENTRICITY;
        Guess nudged = *guess;
        nudged.parameters[p] += nudge;
        turns_of(shape, fit, &nudged);
        for (uint32_t slice = 0; slice < n_slices; slice++)
            shape[slice] -= turns[slice];
        for (size_t q = 0; q < N_PARAMETERS; q++)
            step[q] = q == p ? nudge : 0;
        const double size = remove_axes(shape, step, axes, fit->run);
        if (size < share * VISIBLE_TURNS)
            continue;
        for (uint32_t slice = 0; slice < n_slices; slice++)
            shape[slice] /= size;
        for (size_t q = 0; q < N_PARAMETERS; q++)
            step[q] /= size;
        axes->count++;
    }
}

static Guess moved(Guess guess, const Axes *axes, size_t axis, double turns)
{
    for (size_t p = 0; p < N_PARAMETERS; p++)
        guess.parameters[p] += turns * axes->steps[axis][p];
    return guess;
}

static bool keep_if_better(const OrbitFit *fit, Guess *best, Guess guess)
{
    evaluate(fit, &guess);
    const bool is_better = guess.score > best->score;
    if (is_better)
        *best = guess;
    return is_better;
}

/* Climbs to the nearest summit, in steps that shrink to well under its uncertainty. */
static void polish(const OrbitFit *fit, Guess *best, const Axes *axes)
{
    const FoldScore score = evaluate(fit, best);
    const double error_turns = fold_phase_error_turns(&score);
    double step = 2 * error_turns;
    for (int move = 0; move < MAX_MOVES && step > error_turns / 10; move++) {
        bool improved = false;
        for (size_t axis = 0; axis < axes->count; axis++)
            improved |= keep_if_better(fit, best, moved(*best, axes, axis, step)) ||
                        keep_if_better(fit, best, moved(*best, axes, axis, -step));
        step *= improved ? 1.25 : 0.4;
    }
}

static void scan_frequency(const OrbitFit *fit, Guess *best, double spin_turns)
{
    /* A slice that drifts by more than a third of a turn has lost its pulse. */
    const double reach_turns = fmin(spin_turns, fit->cube->n_slices / 3.0);
    const double step_turns = 0.5 / fmin(fit->slices->n_harmonics, 16);
    const int n_steps = (int)(reach_turns / step_turns);
    evaluate(fit, best);
    const Guess start = *best;
    for (int i = -n_steps; i <= n_steps; i++) {
        Guess guess = start;
        guess.parameters[FREQUENCY] += i * step_turns / (2 * middle_s(fit));
        keep_if_better(fit, best, guess);
    }
}

/* Grids from coarse to fine, which step over the side lobes that would stop a climb. */
static void search_grids(const OrbitFit *fit, Guess *best, const Axes *axes)
{
    const int n_steps = axes->count > N_CIRCLE_PARAMETERS ? 1 : GRID_STEPS, side = 2 * n_steps + 1;
    const int n_points = (int)lround(pow(side, (double)axes->count));
    for (int scale = 0; scale < N_GRID_SCALES; scale++) {
        /* A coarse grid could find no narrow pulse, unless it is on it already. */
        drop_empty_harmonics(fit, best);
        if (ldexp(COARSEST_STEP_TURNS, -scale) * best->most_harmonics < CLIMBABLE_TURNS)
            break;
        best->most_harmonics = MAX(best->most_harmonics, 2U << scale);
        const Guess centre = *best;
        for (int point = 0; point < n_points; point++) {
            Guess guess = centre;
            int digits = point;
            for (size_t axis = 0; axis < axes->count; axis++, digits /= side)
                guess = moved(guess, axes, axis,
                              (digits % side - n_steps) * ldexp(COARSEST_STEP_TURNS, -scale));
            keep_if_better(fit, best, guess);
        }
    }
}

/* The orbit of another period that follows `from` most closely, and the rms turns it misses by. */
static double imitate(Guess *guess, Axes *axes, const OrbitFit *fit, const Guess *from,
                      double log_change)
{
    double wanted[MAX_FOLD_SLICES] = {0}, miss[MAX_FOLD_SLICES] = {0}, size = 0;
    turns_of(wanted, fit, from);
    *guess = *from;
    guess->omega_rad_per_s *= exp(log_change);
    for (int round = 0; round < 3; round++) {
        find_axes(axes, fit, guess);
        turns_of(miss, fit, guess);
        for (uint32_t slice = 0; slice < fit->cube->n_slices; slice++)
            miss[slice] -= wanted[slice];
        size = remove_axes(miss, guess->parameters, axes, fit->run);
    }
    return size;
}

static Guess best_at_period(const OrbitFit *fit, const Guess *from, double log_change, Axes *axes)
{
    Guess guess;
    imitate(&guess, axes, fit, from, log_change);
    polish(fit, &guess, axes);
    return guess;
}

/* The change of log(period) that moves the pulse by `turns` rms. */
static double period_step(const OrbitFit *fit, const Guess *from, double turns)
{
    const double probe = 1e-3 / fmax(1, from->omega_rad_per_s * middle_s(fit));
    Guess guess;
    Axes axes;
    const double miss_turns = imitate(&guess, &axes, fit, from, probe);
    return miss_turns * LONGEST_PERIOD_STEP > turns * probe ? turns * probe / miss_turns
                                                            : LONGEST_PERIOD_STEP;
}

static double log_from_home(const OrbitFit *fit, const Guess *guess)
{
    return log(guess->omega_rad_per_s * fit->home_period_s / (2 * PI));
}

static bool period_is_tried(const OrbitFit *fit, const Guess *guess, double log_change)
{
    return fabs(log_from_home(fit, guess) + log_change) <= log(PERIOD_REACH);
}

static double favoured_score(const OrbitFit *fit, const Guess *guess)
{
    return guess->score - pow(log_from_home(fit, guess) / PERIOD_PRIOR_WIDTH, 2);
}

static void refine_period(const OrbitFit *fit, Guess *best)
{
    const FoldScore score = evaluate(fit, best);
    const double finest = period_step(fit, best, fold_phase_error_turns(&score)) / 8;
    double step = fmax(period_step(fit, best, 0.1 / score.n_harmonics), 2 * finest);
    for (int move = 0; move < MAX_MOVES && fabs(step) > finest; move++) {
        bool improved = false;
        for (int side = 0; side < 2 && !improved; side++) {
            if (period_is_tried(fit, best, step)) {
                Axes axes;
                const Guess guess = best_at_period(fit, best, step, &axes);
                improved = favoured_score(fit, &guess) > favoured_score(fit, best);
                *best = improved ? guess : *best;
            }
            step = improved ? step : -step;
        }
        step = improved ? step : step / 2;
    }
}

void orbit_fit_model(const OrbitFit *fit, SpinModel *model, double spin_turns, bool with_orbit)
{
    Guess best = guess_of(fit, model);
    if (with_orbit && !spin_model_has_orbit(model))
        best.omega_rad_per_s = 2 * PI / fit->home_period_s;
    scan_frequency(fit, &best, spin_turns);
    Axes axes;
    find_axes(&axes, fit, &best);
    if (with_orbit && !fit->starts_close)
        search_grids(fit, &best, &axes);
    drop_empty_harmonics(fit, &best);
    polish(fit, &best, &axes);
    if (axes.count > 1)
        refine_period(fit, &best);
    *model = model_of(fit, &best, model->dm_pc_cm3);
}

static void widen(Range *range, double centre, double half_width)
{
    range->low = fmin(range->low, fmax(centre - half_width, 0));
    range->high = fmax(range->high, centre + half_width);
}

/* Takes in all that lies within `turns` of this guess, at its period. */
static void widen_ranges(FoldFit *result, const Guess *guess, const Axes *axes, double turns)
{
    const double *p = guess->parameters, radius = hypot(p[SINE], p[COSINE]);
    double frequency_change = 0, radius_change = 0, shape_change = 0;
    const double e = hypot(p[SHAPE_COSINE], p[SHAPE_SINE]);
    for (size_t axis = 0; axis < axes->count; axis++) {
        const double *step = axes->steps[axis];
        frequency_change = hypot(frequency_change, step[FREQUENCY]);
        radius_change = hypot(radius_change, step[SINE] * p[SINE] + step[COSINE] * p[COSINE]);
        shape_change = hypot(shape_change, step[SHAPE_COSINE] * p[SHAPE_COSINE] +
                                               step[SHAPE_SINE] * p[SHAPE_SINE]);
    }
    if (e > 0) {
        widen(&result->eccentricity, fmin(e, MAX_ECCENTRICITY), turns * shape_change / e);
        result->eccentricity.high = fmin(result->eccentricity.high, 1);
    }
    widen(&result->frequency_hz, p[FREQUENCY], turns * frequency_change);
    if (radius > 0) {
        widen(&result->radius_lt_s, radius, turns * radius_change / radius);
        widen(&result->orbit_period_s, 2 * PI / guess->omega_rad_per_s, 0);
    }
}

void orbit_fit_ranges(const OrbitFit *fit, FoldFit *result, double drop)
{
    const SpinModel *model = &result->model;
    const Circle circle = circle_of(&model->orbit);
    result->frequency_hz = (Range){model->frequency_hz, model->frequency_hz};
    result->orbit_period_s = (Range){circle.period_s, circle.period_s};
    result->radius_lt_s = (Range){circle.radius_lt_s, circle.radius_lt_s};
    const double eccentricity = ellipse_of(&model->orbit).eccentricity;
    result->eccentricity = (Range){eccentricity, eccentricity};
    result->orbit_is_open = false;

    Guess best = guess_of(fit, model);
    const FoldScore score = drop_empty_harmonics(fit, &best);
    const double error_turns = fold_phase_error_turns(&score);
    Axes axes;
    find_axes(&axes, fit, &best);
    widen_ranges(result, &best, &axes, error_turns * sqrt(drop));

    for (int side = -1; side <= 1 && circle.period_s > 0 && !result->orbit_is_open; side += 2) {
        Guess last = best;
        double step = side * period_step(fit, &best, error_turns * sqrt(drop) / 2);
        for (int move = 0, n_overshoots = 0; move < MAX_MOVES && n_overshoots < 3; move++) {
            if (!period_is_tried(fit, &last, step)) {
                result->orbit_is_open = true;
                break;
            }
            const Guess guess = best_at_period(fit, &last, step, &axes);
            const double left = drop - fmax(best.score - guess.score, 0);
            if (left >= 0) {
                widen_ranges(result, &guess, &axes, error_turns * sqrt(left));
                last = guess;
            } else {
                n_overshoots++;
                step /= 2;
            }
        }
    }
}

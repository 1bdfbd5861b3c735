#include "fold/arc.h"

#include "model/circular.h"
#include "model/eccentric.h"
#include "telescope/earth/barycentre.h"

#include <math.h>

/* The lead is followed at nodes that are evenly spaced in the time of emission. */
enum { N_PAIRS = 64, N_NODES = 2 * N_PAIRS };

/* The lead's first three derivatives in the middle, then the orbit's logarithms. */
enum { SPEED, ACCELERATION, JERK, LOG_PERIOD, LOG_RADIUS, N_FACTS };

/* The angles that an orbit may turn through in the observation, and the step of their logarithm. */
static const double LEAST_ANGLE_RAD = 0.01, GREATEST_ANGLE_RAD = N_NODES, LONGEST_STEP = 0.15;
/* Any track could hide a tiny, fast orbit, which would say nothing about the motion that was seen.
 * So the angle stays below this, or below so many times the model's. */
static const double MODEST_ANGLE_RAD = 3, ANGLE_REACH = 2;
static const double STEP_GROWTH = 1.2, HOPELESS_LOG_WEIGHT = 20;
static const double USUAL_SPEED = 5e-4; /* In units of c. Faster orbits are rarer. */

/* Of a row's phase from a bank, along each way in which a template can be off. */
static const double BANK_ERROR_RAD = 0.3;

typedef struct {
    double values[N_FACTS], variances[N_FACTS];
} Estimate;

/* The lead at nodes on both sides of the middle. Its even part shows only an orbit's cosine, and
 * its odd part only the sine, so each is a fit of one number. */
typedef struct {
    double even_s[N_PAIRS], odd_s[N_PAIRS]; /* Without their mean and their slope. */
    double slope, duration_s, error_s;
} Leads;

static double square(double value)
{
    return value * value;
}

static double pair_time_s(size_t pair, double duration_s)
{
    return ((double)pair + 0.5) * duration_s / N_NODES;
}

static double mean_square_time_s2(double duration_s)
{
    return square(duration_s) * (1 - 1.0 / (N_NODES * N_NODES)) / 12;
}

/* Takes out what the pulse's phase and the spin frequency can explain. Returns the slope. */
static double remove_line(double *even, double *odd, double duration_s)
{
    double mean = 0, slope = 0;
    for (size_t i = 0; i < N_PAIRS; i++) {
        mean += even[i];
        slope += odd[i] * pair_time_s(i, duration_s);
    }
    slope /= N_PAIRS * mean_square_time_s2(duration_s);
    for (size_t i = 0; i < N_PAIRS; i++) {
        even[i] -= mean / N_PAIRS;
        odd[i] -= slope * pair_time_s(i, duration_s);
    }
    return slope;
}

static Leads leads_of(const Orbit *orbit, double middle_s, const PulseTimes *times)
{
    Leads leads = {.duration_s = times->duration_s, .error_s = times->error_s};
    for (size_t i = 0; i < N_PAIRS; i++) {
        double after_s = orbit_lead_s(orbit, middle_s + pair_time_s(i, leads.duration_s));
        double before_s = orbit_lead_s(orbit, middle_s - pair_time_s(i, leads.duration_s));
        if (times->n_slices > 0) {
            after_s += times->early_s[(N_PAIRS + i) * times->n_slices / N_NODES];
            before_s += times->early_s[(N_PAIRS - 1 - i) * times->n_slices / N_NODES];
        }
        leads.even_s[i] = (after_s + before_s) / 2;
        leads.odd_s[i] = (after_s - before_s) / 2;
    }
    leads.slope = remove_line(leads.even_s, leads.odd_s, leads.duration_s);
    return leads;
}

/* The least-squares amplitude of `shape` in `wanted`. Adds the logarithm of its evidence: how well
 * it fits, and how likely such an amplitude is among those of size usual_s. */
static Measure fit_amplitude(double *log_weight, const double *shape, const double *wanted,
                             double error_s, double usual_s)
{
    double norm = 0, overlap = 0, misfit = 0;
    for (size_t i = 0; i < N_PAIRS; i++) {
        norm += shape[i] * shape[i];
        overlap += shape[i] * wanted[i];
    }
    const Measure amplitude = {overlap / norm, error_s * sqrt(N_PAIRS / norm)};
    for (size_t i = 0; i < N_PAIRS; i++)
        misfit += square(wanted[i] - amplitude.value * shape[i]);
    const double spread = hypot(amplitude.error, usual_s);
    *log_weight += log(amplitude.error / spread / (1 + square(amplitude.value / spread))) -
                   misfit / N_PAIRS / square(error_s) / 2;
    return amplitude;
}

/* The best circle of this angular frequency. Returns the logarithm of its weight. */
static double fit_circle_at(Estimate *estimate, const Leads *leads, double omega)
{
    double cosines[N_PAIRS], sines[N_PAIRS], log_weight = 0;
    const double first_rad = omega * pair_time_s(0, leads->duration_s);
    const double step_cosine = cos(2 * first_rad), step_sine = sin(2 * first_rad);
    cosines[0] = cos(first_rad);
    sines[0] = sin(first_rad);
    for (size_t i = 1; i < N_PAIRS; i++) {
        cosines[i] = cosines[i - 1] * step_cosine - sines[i - 1] * step_sine;
        sines[i] = sines[i - 1] * step_cosine + cosines[i - 1] * step_sine;
    }
    const double speed_per_sine = omega - remove_line(cosines, sines, leads->duration_s);
    const double error_s = leads->error_s, usual_s = USUAL_SPEED / omega;
    const Measure cosine = fit_amplitude(&log_weight, cosines, leads->even_s, error_s, usual_s);
    const Measure sine = fit_amplitude(&log_weight, sines, leads->odd_s, error_s, usual_s);
    const double radius = fmax(hypot(cosine.value, sine.value), error_s / N_NODES);
    *estimate = (Estimate){
        {leads->slope + speed_per_sine * sine.value, -square(omega) * cosine.value,
         -omega * square(omega) * sine.value, log(2 * PI / omega), log(radius)},
        {square(error_s) / mean_square_time_s2(leads->duration_s) +
             square(speed_per_sine * sine.error),
         square(square(omega) * cosine.error), square(omega * square(omega) * sine.error), 0,
         (square(cosine.value * cosine.error) + square(sine.value * sine.error)) /
             square(square(radius))}};
    return log_weight;
}

/* A running mean and variance, with weights given as logarithms. */
typedef struct {
    Estimate estimate;
    double log_weight;
} Mixture;

static void mix_in(Mixture *mixture, const Estimate *part, double log_weight)
{
    const double share = 1 / (1 + exp(mixture->log_weight - log_weight));
    Estimate *all = &mixture->estimate;
    for (size_t fact = 0; fact < N_FACTS; fact++) {
        const double gap = part->values[fact] - all->values[fact];
        all->values[fact] += share * gap;
        all->variances[fact] = (1 - share) * (all->variances[fact] + share * gap * gap) +
                               share * part->variances[fact];
    }
    mixture->log_weight = fmax(mixture->log_weight, log_weight) - log(fmax(share, 1 - share));
}

static double angle_of(const Orbit *orbit, const PulseTimes *times)
{
    return orbit_moves(orbit) ? fabs(circle_of(orbit).omega_rad_per_s) * times->duration_s : 0;
}

/* A short arc fits circles of many periods, which differ in what they say about the middle. This
 * averages over them all, in steps that start finer than any peak can be. */
static Estimate estimate_circle(const Orbit *orbit, double middle_s, const PulseTimes *times)
{
    const Leads leads = leads_of(orbit, middle_s, times);
    const Circle circle = circle_of(orbit);
    const double home_rad = fmax(angle_of(orbit, times), LEAST_ANGLE_RAD);
    const double first_step =
        times->error_s / (fabs(circle.radius_lt_s) * home_rad + times->error_s / LONGEST_STEP);
    const double top_rad = fmax(ANGLE_REACH * home_rad, MODEST_ANGLE_RAD);
    Mixture mixture = {.log_weight = -INFINITY};
    for (int side = -1; side <= 1; side += 2) {
        double step = first_step, edge = 0, log_weight, angle_rad;
        do {
            Estimate part;
            angle_rad = home_rad * exp(side * (edge + step / 2));
            log_weight = fit_circle_at(&part, &leads, angle_rad / times->duration_s) + log(step);
            mix_in(&mixture, &part, log_weight);
            edge += step;
            step = fmin(step * STEP_GROWTH, LONGEST_STEP);
        } while (log_weight > mixture.log_weight - HOPELESS_LOG_WEIGHT &&
                 (side < 0 ? angle_rad > LEAST_ANGLE_RAD : angle_rad < top_rad));
    }
    return mixture.estimate;
}

static void facts_of(double facts[N_FACTS], const Orbit *orbit, double time_s)
{
    const Circle circle = circle_of(orbit);
    const Motion motion = orbit_motion(orbit, time_s);
    const double step_s = 1e-4 * circle.period_s;
    facts[SPEED] = motion.speed;
    facts[ACCELERATION] = motion.acceleration_per_s;
    facts[JERK] = (orbit_motion(orbit, time_s + step_s).acceleration_per_s -
                   orbit_motion(orbit, time_s - step_s).acceleration_per_s) /
                  (2 * step_s);
    facts[LOG_PERIOD] = log(fabs(circle.period_s));
    facts[LOG_RADIUS] = log(fabs(circle.radius_lt_s));
}

/* What a change of one parameter does: to the nodes and to the prior, in sigmas, and to the facts.
 */
enum { N_ELEMENTS = 5, AT_PRIOR = N_NODES, AT_FACTS = AT_PRIOR + N_ELEMENTS };
typedef double Effect[AT_FACTS + N_FACTS];

/* Per factor of e in period or radius, per radian, and per unit of eccentricity. None of them is
 * taken to be less certain than that. */
static void find_effect(Effect effect, size_t element, const Orbit *orbit, double middle_s,
                        const PulseTimes *times)
{
    const double nudge = 1e-6;
    double by[N_ELEMENTS] = {0}, facts[2][N_FACTS];
    by[element] = nudge;
    const Circle circle = circle_of(orbit);
    const Ellipse ellipse = ellipse_of(orbit);
    const Orbit round = circular_orbit(circle.period_s * (1 + by[0]),
                                       circle.radius_lt_s * (1 + by[1]), circle.phase_rad + by[2]);
    const Orbit nudged = eccentric_orbit(
        &round, (Ellipse){ellipse.eccentricity + by[3], ellipse.periastron_rad + by[4]});
    const Leads before = leads_of(orbit, middle_s, times),
                after = leads_of(&nudged, middle_s, times);
    const double scale = 1 / (nudge * times->error_s * sqrt(N_PAIRS));
    for (size_t i = 0; i < N_PAIRS; i++) {
        effect[i] = (after.even_s[i] - before.even_s[i]) * scale;
        effect[N_PAIRS + i] = (after.odd_s[i] - before.odd_s[i]) * scale;
    }
    effect[AT_PRIOR + element] = 1;
    facts_of(facts[0], orbit, middle_s);
    facts_of(facts[1], &nudged, middle_s);
    for (size_t fact = 0; fact < N_FACTS; fact++)
        effect[AT_FACTS + fact] = (facts[1][fact] - facts[0][fact]) / nudge;
    effect[AT_FACTS + SPEED] -= (after.slope - before.slope) / nudge;
}

static double overlap_of(const Effect a, const Effect b)
{
    double sum = 0;
    for (size_t i = 0; i < AT_FACTS; i++)
        sum += a[i] * b[i];
    return sum;
}

/* An ellipse's own values, with its covariance from Gram and Schmidt's method. It also serves
 * a circle that turns too often for the nodes to tell its period from others. */
static Estimate estimate_ellipse(const Orbit *orbit, double middle_s, const PulseTimes *times)
{
    Estimate estimate = {.variances[SPEED] =
                             square(times->error_s) / mean_square_time_s2(times->duration_s)};
    facts_of(estimate.values, orbit, middle_s);
    Effect effects[N_ELEMENTS] = {{0}};
    for (size_t element = 0; element < N_ELEMENTS; element++) {
        double *effect = effects[element];
        find_effect(effect, element, orbit, middle_s, times);
        for (size_t other = 0; other < element; other++) {
            const double share =
                overlap_of(effect, effects[other]) / overlap_of(effects[other], effects[other]);
            for (size_t i = 0; i < COUNT_OF(effects[0]); i++)
                effect[i] -= share * effects[other][i];
        }
        for (size_t fact = 0; fact < N_FACTS; fact++)
            estimate.variances[fact] +=
                square(effect[AT_FACTS + fact]) / overlap_of(effect, effect);
    }
    return estimate;
}

ArcFacts arc_measure(const SpinModel *model, const PulseTimes *times)
{
    const Orbit *orbit = &model->orbit;
    const double middle_s =
        (spin_model_turns(model, times->duration_s / 2) - model->turns_at_zero) /
        model->frequency_hz;
    const bool is_ellipse = orbit->kind == DELAY_ECCENTRIC && orbit_moves(orbit);
    const Estimate estimate = is_ellipse || angle_of(orbit, times) > GREATEST_ANGLE_RAD
                                  ? estimate_ellipse(orbit, middle_s, times)
                                  : estimate_circle(orbit, middle_s, times);
    const double *lead = estimate.values, *variances = estimate.variances;
    /* Seconds at the pulsar for each of ours. */
    const double pace = 1 / (1 - lead[SPEED]), c = LIGHT_M_PER_S;
    const double frequency_hz = model->frequency_hz * pace;
    return (ArcFacts){
        {frequency_hz, frequency_hz * sqrt(variances[SPEED])},
        {0 - c * square(pace) * lead[ACCELERATION], c * sqrt(variances[ACCELERATION])},
        {0 - c * pace * square(pace) * (lead[JERK] + 3 * pace * square(lead[ACCELERATION])),
         c * sqrt(variances[JERK])},
        orbit_moves(orbit) &&
            fmax(variances[LOG_PERIOD], variances[LOG_RADIUS]) < square(FIXED_ORBIT_SHARE / 2)};
}

double arc_row_error_s(double frequency_hz, double power, uint32_t n_harmonics, bool is_from_bank)
{
    /* A Gaussian pulse's sum is most significant if it ends about where the power has fallen to
     * 1/e. Noise gives each harmonic a power of 1. */
    double total = 0, moment = 0;
    for (uint32_t h = 1; h <= n_harmonics; h++) {
        const double share = exp(-square((double)h / n_harmonics));
        total += share;
        moment += share * h * h;
    }
    const double sum = fmax(power * sqrt(n_harmonics), n_harmonics + 1.0);
    const double noise_rad = sqrt(sum / 2) / (sum - n_harmonics);
    return hypot(noise_rad, is_from_bank ? BANK_ERROR_RAD : 0) /
           (2 * PI * frequency_hz * sqrt(moment / total));
}

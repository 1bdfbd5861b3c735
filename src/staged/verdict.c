#include "staged/verdict.h"

#include "staged/legendre.h"

#include <math.h>
#include <string.h>

/* Pulses are tried as Gaussians of these widths at half height, in turns, and as plain sums. */
static const double PULSE_WIDTHS[] = {0.22, 0.13, 0.075, 0.04};
enum { N_WIDTHS = COUNT_OF(PULSE_WIDTHS), N_SUMS = 5, N_PULSE_PHASES = 128, MOST_CLIMBS = 8 };

/* Each number of orders has a share of the false alarms. The shares add up to 1. */
#define ISOLATED_SHARE 0.3
#define ORBIT_SHARE ((1 - ISOLATED_SHARE) / N_TERMS)
/* A track that is this far from significant is not worth polishing further. */
#define HOPELESS (-7.0)

typedef struct {
    const StagedPlan *plan;
    double basis[ECHO_BLOCKS][N_ORDERS];
    double weights[MOST_HARMONICS][N_WIDTHS];
    double complex roots[N_PULSE_PHASES];
} Court;

/* The best of the tests, at one track. */
typedef struct {
    double complex amplitudes[MOST_HARMONICS];
    double complex shape[MOST_HARMONICS]; /* What that test matches the amplitudes with. */
    double significance;
} Finding;

double log_chance_of_sum(double sum, size_t n_harmonics)
{
    double term = 1, series = 1;
    for (size_t k = 1; k < n_harmonics; k++)
        series += term *= sum / (double)k;
    return (sum - log(series)) / M_LN10;
}

/* The peaks of a smooth random field above a level come at a rate, for each radian of each
 * parameter, that Rice's formula gives. A term is charged for a range that is the inverse of a
 * Cauchy density at its value: that shares the false alarms among all values, however the search
 * reached them, and makes gentle orbits cheap. */
static double log_trials(const Court *court, const Track *track, size_t n_orders,
                         double peaks_per_rad)
{
    const StagedPlan *plan = court->plan;
    const double *scales_s = plan->scales.terms_s, *terms = track->orders_rad + 1;
    double trials = (N_WIDTHS + N_SUMS) / (n_orders > 1 ? ORBIT_SHARE : ISOLATED_SHARE) *
                    (1 + (plan->highest_bin - plan->lowest_bin) * BIN_RAD * peaks_per_rad);
    /* All the parts that are judged, of any length, share a quarter as many false alarms again. */
    if (track->span < 1)
        trials *= 4 / track->span;
    /* How many times the population's typical size the terms so far have been. */
    double size = 2 * PI * fabs(track_mean_bin(track)) / plan->scope.duration_s;
    double shrinkage = track->span;
    for (size_t n = 0; n + 1 < n_orders; n++) {
        shrinkage *= track->span;
        const double scale_s = scales_s[n] * shrinkage;
        const double scale_rad = size * scale_s + 1 / peaks_per_rad;
        trials *= 1 + peaks_per_rad * PI * (scale_rad + terms[n] * terms[n] / scale_rad);
        if (scale_s > 0)
            size = (size + fabs(terms[n]) / scale_s) / 2;
    }
    return log10(trials);
}

static void sum_blocks(double complex *amplitudes, const Echo *echo)
{
    for (size_t h = 0; h < MOST_HARMONICS; h++) {
        amplitudes[h] = 0;
        for (size_t block = 0; h < echo->n_harmonics && block < ECHO_BLOCKS; block++)
            amplitudes[h] += echo->blocks[h][block];
    }
}

static double power_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

/* Of a times the conjugate of b. */
static double complex against(double complex a, double complex b)
{
    return complex_of(creal(a) * creal(b) + cimag(a) * cimag(b),
                      cimag(a) * creal(b) - creal(a) * cimag(b));
}

void echo_powers(double *powers, const Echo *echo)
{
    double complex amplitudes[MOST_HARMONICS];
    sum_blocks(amplitudes, echo);
    for (size_t h = 0; h < MOST_HARMONICS; h++)
        powers[h] = power_of(amplitudes[h]);
}

static void try_sums(Finding *finding, const Court *court, const Echo *echo, size_t n_orders)
{
    double sum = 0;
    for (size_t h = 1; h <= echo->n_harmonics; h++) {
        sum += power_of(finding->amplitudes[h - 1]);
        if ((h & (h - 1)) != 0 && h < echo->n_harmonics)
            continue;
        const double mean_square = (double)((h + 1) * (2 * h + 1)) / 6;
        const double significance =
            log_chance_of_sum(sum, h) -
            log_trials(court, &echo->track, n_orders, sqrt(mean_square * fmax(sum, 10) / PI));
        if (significance <= finding->significance)
            continue;
        finding->significance = significance;
        for (size_t k = 0; k < MOST_HARMONICS; k++)
            finding->shape[k] = k < h ? finding->amplitudes[k] : 0;
    }
}

static void try_pulses(Finding *finding, const Court *court, const Echo *echo, size_t n_orders)
{
    double heights[N_WIDTHS] = {0};
    size_t phases[N_WIDTHS] = {0};
    /* Half a turn later the even harmonics are the same, and the odd ones change sign. */
    for (size_t phase = 0; phase < N_PULSE_PHASES / 2; phase++) {
        double sums[2][N_WIDTHS] = {{0}};
        UNROLL
        for (size_t h = 1; h <= MOST_HARMONICS; h++) {
            const double part = creal(
                against(finding->amplitudes[h - 1], court->roots[h * phase % N_PULSE_PHASES]));
            UNROLL
            for (size_t w = 0; w < N_WIDTHS; w++)
                sums[h % 2][w] += court->weights[h - 1][w] * part;
        }
        for (size_t w = 0; w < N_WIDTHS; w++)
            if (sums[0][w] + fabs(sums[1][w]) > heights[w]) {
                heights[w] = sums[0][w] + fabs(sums[1][w]);
                phases[w] = sums[1][w] < 0 ? phase + N_PULSE_PHASES / 2 : phase;
            }
    }
    for (size_t w = 0; w < N_WIDTHS; w++) {
        double norm = 0, moment = 0;
        for (size_t h = 1; h <= echo->n_harmonics; h++) {
            norm += court->weights[h - 1][w] * court->weights[h - 1][w];
            moment += court->weights[h - 1][w] * court->weights[h - 1][w] * (double)(h * h);
        }
        /* Half the square of a Gaussian variate, whose tail is taken for large values. */
        const double power = heights[w] * heights[w] / norm, level = fmax(power, 10);
        const double peaks_per_rad = sqrt(moment / norm * level / PI);
        const double significance = power / M_LN10 + log10(sqrt(4 * PI * level)) -
                                    log10(2 * PI * peaks_per_rad) -
                                    log_trials(court, &echo->track, n_orders, peaks_per_rad);
        if (significance <= finding->significance)
            continue;
        finding->significance = significance;
        for (size_t h = 1; h <= MOST_HARMONICS; h++)
            finding->shape[h - 1] = heights[w] / norm * court->weights[h - 1][w] *
                                    court->roots[h * phases[w] % N_PULSE_PHASES];
    }
}

static Finding examine(const Court *court, const Echo *echo, size_t n_orders)
{
    Finding finding = {.significance = -INFINITY};
    sum_blocks(finding.amplitudes, echo);
    try_sums(&finding, court, echo, n_orders);
    try_pulses(&finding, court, echo, n_orders);
    return finding;
}

static void move_echo(Echo *echo, const Court *court, const double *step_rad)
{
    for (size_t block = 0; block < ECHO_BLOCKS; block++) {
        const double angle_rad = legendre_sum(step_rad, court->basis[block]);
        const double complex back = complex_of(cos(angle_rad), -sin(angle_rad));
        double complex root = 1;
        for (size_t h = 0; h < echo->n_harmonics; h++) {
            root = against(root, back);
            echo->blocks[h][block] = against(echo->blocks[h][block], root);
        }
    }
    for (size_t n = 0; n < N_ORDERS; n++)
        echo->track.orders_rad[n] += step_rad[n];
}

/* The orders are orthonormal, so the peak curves alike along each. */
static double curvature_of(const Finding *finding)
{
    double curvature = 1e-9;
    for (size_t h = 1; h <= MOST_HARMONICS; h++)
        curvature += (double)(h * h) * power_of(finding->shape[h - 1]);
    return curvature;
}

/* Newton's method, in steps of whole units, so that no maths library's last digit shows. */
static Finding climb_peak(Echo *echo, const Court *court, size_t n_orders)
{
    const double unit_rad = 0x1p-14;
    Finding finding = examine(court, echo, n_orders);
    for (size_t climb = 0; climb < MOST_CLIMBS; climb++) {
        double step_rad[N_ORDERS] = {0};
        for (size_t block = 0; block < ECHO_BLOCKS; block++) {
            double pull = 0;
            for (size_t h = 1; h <= echo->n_harmonics; h++)
                pull +=
                    (double)h * cimag(against(echo->blocks[h - 1][block], finding.shape[h - 1]));
            for (size_t n = 0; n < n_orders; n++)
                step_rad[n] += pull * court->basis[block][n];
        }
        for (size_t n = 0; n < n_orders; n++)
            step_rad[n] = unit_rad * round(step_rad[n] / curvature_of(&finding) / unit_rad);
        move_echo(echo, court, step_rad);
        const Finding next = examine(court, echo, n_orders);
        if (next.significance < finding.significance + 0.003) {
            for (size_t n = 0; n < n_orders; n++)
                step_rad[n] = -step_rad[n];
            move_echo(echo, court, step_rad);
            break;
        }
        finding = next;
    }
    return finding;
}

static Verdict verdict_of(const Finding *finding, const Echo *echo, size_t n_orders)
{
    Verdict verdict = {
        .track = echo->track,
        .n_orders = n_orders,
        .n_harmonics = 1,
        .phase_error_rad = 1 / sqrt(2 * curvature_of(finding)),
        .significance = finding->significance,
    };
    double sum = 0, best = 0;
    for (uint32_t h = 1; h <= MOST_HARMONICS; h++) {
        sum += verdict.powers[h - 1] = power_of(finding->amplitudes[h - 1]);
        if ((h & (h - 1)) == 0 && h <= echo->n_harmonics && log_chance_of_sum(sum, h) > best) {
            best = log_chance_of_sum(sum, h);
            verdict.n_harmonics = h;
        }
    }
    return verdict;
}

static void open_court(Court *court, const StagedPlan *plan)
{
    court->plan = plan;
    for (size_t block = 0; block < ECHO_BLOCKS; block++) {
        const Legendre basis = legendre_in_part(block, ECHO_BLOCKS);
        memcpy(court->basis[block], basis.values, sizeof basis.values);
    }
    for (size_t w = 0; w < N_WIDTHS; w++)
        for (size_t h = 1; h <= MOST_HARMONICS; h++)
            court->weights[h - 1][w] = exp(-pow(PI * (double)h * PULSE_WIDTHS[w], 2) / (4 * M_LN2));
    for (size_t phase = 0; phase < N_PULSE_PHASES; phase++) {
        const Phasor root = plan->turns[phase * (N_TURNS / N_PULSE_PHASES)];
        court->roots[phase] = complex_of(root.re, root.im);
    }
}

static void drop_orders(Echo *echo, const Court *court, size_t n_orders)
{
    double step_rad[N_ORDERS] = {0};
    for (size_t n = n_orders; n < N_ORDERS; n++)
        step_rad[n] = -echo->track.orders_rad[n];
    move_echo(echo, court, step_rad);
}

Verdict judge_echo(Echo *echo, const StagedPlan *plan)
{
    Court court;
    open_court(&court, plan);
    size_t n_orders = N_ORDERS;
    while (n_orders > 1 && fabs(echo->track.orders_rad[n_orders - 1]) < 0.05)
        n_orders--;
    /* A bright pulsar shows orders that the steps had no need of. */
    n_orders =
        examine(&court, echo, n_orders).significance > 30 ? N_ORDERS : MIN(n_orders + 1, N_ORDERS);
    Verdict best = {.significance = -INFINITY};
    for (; n_orders > 0; n_orders--) {
        /* Blocks cannot follow a large change, and it would lose the pulsar anyway. */
        if (n_orders < N_ORDERS && fabs(echo->track.orders_rad[n_orders]) > 1)
            break;
        drop_orders(echo, &court, n_orders);
        const Finding finding = climb_peak(echo, &court, n_orders);
        if (finding.significance > best.significance)
            best = verdict_of(&finding, echo, n_orders);
        else if (finding.significance < best.significance - 2 || best.significance < HOPELESS)
            break;
    }
    return best;
}

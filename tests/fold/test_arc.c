#include "check.h"
#include "fold/refine.h"
#include "model/circular.h"
#include "model/eccentric.h"

#include <stdio.h>

static const double LIGHT_M_S = 299792458;
enum { N_MEASURES = 3 };

/* By differences of the phase itself, which the code under test never takes. */
static void find_misses(double sigmas[N_MEASURES], const ArcFacts *arc, const SpinModel *truth,
                        double duration_s)
{
    const double step_s = duration_s / 200;
    double turns[5];
    for (int i = 0; i < 5; i++)
        turns[i] = spin_model_turns(truth, duration_s / 2 + (i - 2) * step_s);
    const double hz = (8 * (turns[3] - turns[1]) - turns[4] + turns[0]) / (12 * step_s);
    const double second =
        (16 * (turns[3] + turns[1]) - 30 * turns[2] - turns[4] - turns[0]) / (12 * pow(step_s, 2));
    const double third = (turns[4] - 2 * turns[3] + 2 * turns[1] - turns[0]) / (2 * pow(step_s, 3));
    sigmas[0] = (arc->frequency_hz.value - hz) / arc->frequency_hz.error;
    sigmas[1] =
        (arc->acceleration_m_s2.value + LIGHT_M_S * second / hz) / arc->acceleration_m_s2.error;
    sigmas[2] = (arc->jerk_m_s3.value + LIGHT_M_S * third / hz) / arc->jerk_m_s3.error;
}

TEST(arc_of_a_steady_pulsar_has_a_cubics_errors)
{
    const double duration_s = 600, error_s = 1e-5;
    const ArcFacts arc = arc_measure(&(SpinModel){.frequency_hz = 200},
                                     &(PulseTimes){.duration_s = duration_s, .error_s = error_s});
    CHECK(arc.frequency_hz.value == 200 && !arc.orbit_is_fixed);
    CHECK(arc.acceleration_m_s2.value == 0 && arc.jerk_m_s3.value == 0);
    /* From Legendre's polynomials. Orbits that bend more than a cubic add a little. */
    const double per_s = error_s / duration_s, m_s2 = LIGHT_M_S * per_s / duration_s;
    CHECK_CLOSE(arc.frequency_hz.error / (200 * sqrt(75) * per_s), 1.1, 0.11);
    CHECK_CLOSE(arc.acceleration_m_s2.error / (sqrt(720) * m_s2), 1.1, 0.11);
    CHECK_CLOSE(arc.jerk_m_s3.error / (sqrt(100800) * m_s2 / duration_s), 1.1, 0.11);
}

TEST(arc_of_an_exact_model_has_its_derivatives)
{
    for (int i = 0; i < 200; i++) {
        const double period_s = 600 * pow(10, test_uniform(-0.5, 2.5));
        SpinModel model = {test_uniform(1, 700), test_uniform(0, 1),
                           circular_orbit(period_s, 1e-4 * period_s, test_uniform(0, 7)), 0};
        if (i % 2)
            model.orbit = eccentric_orbit(&model.orbit, (Ellipse){0.3, test_uniform(0, 6)});
        const ArcFacts arc = arc_measure(&model, &(PulseTimes){.duration_s = 600, .error_s = 3e-5});
        double sigmas[N_MEASURES];
        find_misses(sigmas, &arc, &model, 600);
        for (size_t m = 0; m < N_MEASURES; m++)
            CHECK(fabs(sigmas[m]) < 1.5);
        CHECK(period_s > 600 || arc.orbit_is_fixed);
        CHECK(period_s < 6000 || !arc.orbit_is_fixed);
    }
}

TEST(arc_slices_follow_a_circle_as_the_model_does)
{
    const Observation data = {
        .sample_time_s = 0.01, .n_samples = 30011, .n_channels = 1, .is_series = true};
    FoldCube cube;
    CHECK_OK(fold_cube_init(&cube, &data, &(SpinModel){.frequency_hz = 40}, NULL, &test_error));
    for (int i = 0; i < 200; i++) {
        const double omega = pow(10, test_uniform(-4, 1.5));
        const double radius_lt_s = test_uniform(0, MAX_ORBIT_SPEED) / omega;
        const SpinModel model = {
            40.1, 0.3, circular_orbit_at_omega(omega, radius_lt_s, test_uniform(0, 7)), 0};
        double turns[MAX_FOLD_SLICES];
        fold_slice_turns(turns, &cube, &model);
        for (uint32_t slice = 0; slice < cube.n_slices; slice++)
            CHECK_CLOSE(turns[slice] + cube.slice_turns[slice],
                        spin_model_turns(&model, cube.slice_centres_s[slice]), 1e-8);
    }
    fold_cube_free(&cube);
}

enum { N_SAMPLES = 1 << 15 };
static const double SAMPLE_TIME_S = 1e-3, DURATION_S = N_SAMPLES * 1e-3;

typedef struct {
    const char *name;
    double fewest_orbits, most_orbits, eccentricity;
} Span;

typedef struct {
    int within_one[N_MEASURES], within_three[N_MEASURES], n_fixed, n_truly_fixed;
    double worst_spin_share;
} Tally;

/* S/N 15, in three harmonics. Two passes, as in fold_files(). */
static FoldFit fold_simulated(const SpinModel *truth, SpinModel start, float *samples,
                              FoldSpectra *spectra, ProfileStack *stack)
{
    const Observation data = {
        .sample_time_s = SAMPLE_TIME_S, .n_samples = N_SAMPLES, .n_channels = 1, .is_series = true};
    for (size_t i = 0; i < N_SAMPLES; i++) {
        const double c = cos(2 * PI * spin_model_turns(truth, (double)i * SAMPLE_TIME_S));
        samples[i] = (float)(test_gaussian() + 0.095 * c + 0.06 * (2 * c * c - 1) +
                             0.03 * (4 * c * c - 3) * c);
    }
    FoldFit fit = {.model = start, .home_period_s = circle_of(&start.orbit).period_s};
    for (int pass = 0; pass < 2; pass++) {
        FoldCube cube;
        CHECK_OK(fold_cube_init(&cube, &data, &fit.model, NULL, &test_error));
        fold_cube_add_series(&cube, samples, 0, N_SAMPLES);
        fold_spectra_init(spectra, &cube);
        const FoldReach reach = {.spin_turns = 0.5,
                                 .orbit_period_s = fit.home_period_s,
                                 .is_first_of_two = pass == 0,
                                 .is_second_of_two = pass == 1,
                                 .may_leap = true};
        fit = fold_refine(spectra, &reach, stack);
        fold_cube_free(&cube);
    }
    return fit;
}

/* Each fold starts from the true orbit, so it has to move by itself to where the noise puts it. */
static Tally fold_many(Span span, int count)
{
    float *samples = test_memory(N_SAMPLES, sizeof(float));
    FoldSpectra *spectra = test_memory(1, sizeof *spectra);
    ProfileStack *stack = test_memory(1, sizeof *stack);
    Tally tally = {0};
    for (int i = 0; i < count; i++) {
        const double period_s =
            DURATION_S / exp(test_uniform(log(span.fewest_orbits), log(span.most_orbits)));
        const double radius_lt_s = test_uniform(7e-4, 1.5e-3) * period_s / (2 * PI);
        SpinModel truth = {.frequency_hz = test_uniform(100, 150)};
        truth.turns_at_zero = test_uniform(0, 1);
        truth.orbit = circular_orbit(period_s, radius_lt_s, test_uniform(0, 2 * PI));
        if (span.eccentricity > 0)
            truth.orbit =
                eccentric_orbit(&truth.orbit, (Ellipse){span.eccentricity, test_uniform(0, 6)});
        const FoldFit fit = fold_simulated(&truth, truth, samples, spectra, stack);
        double sigmas[N_MEASURES];
        find_misses(sigmas, &fit.arc, &truth, DURATION_S);
        for (size_t m = 0; m < N_MEASURES; m++) {
            tally.within_one[m] += fabs(sigmas[m]) < 1;
            tally.within_three[m] += fabs(sigmas[m]) < 3;
        }
        const Circle found = circle_of(&fit.model.orbit);
        tally.n_fixed += fit.arc.orbit_is_fixed;
        tally.n_truly_fixed += fit.arc.orbit_is_fixed &&
                               fabs(found.period_s / period_s - 1) < FIXED_ORBIT_SHARE &&
                               fabs(found.radius_lt_s / radius_lt_s - 1) < FIXED_ORBIT_SHARE;
        tally.worst_spin_share =
            fmax(tally.worst_spin_share, fabs(fit.model.frequency_hz / truth.frequency_hz - 1));
    }
    printf("%s, of %d: within 1 sigma %d %d %d, within 3 %d %d %d; fixed %d, rightly %d; spin off "
           "by %.2g\n",
           span.name, count, tally.within_one[0], tally.within_one[1], tally.within_one[2],
           tally.within_three[0], tally.within_three[1], tally.within_three[2], tally.n_fixed,
           tally.n_truly_fixed, tally.worst_spin_share);
    CHECK(tally.worst_spin_share < 0.003);
    return tally;
}

static const Span SHORT = {"short arcs", 0.005, 0.15, 0}, PARTS = {"parts of orbits", 0.15, 1, 0},
                  WHOLE = {"whole orbits", 1, 1.5, 0}, ELLIPSES = {"whole ellipses", 1.5, 2, 0.4};

TEST(arc_is_marked_unless_the_orbit_is_seen)
{
    CHECK(fold_many(SHORT, 12).n_fixed == 0);
    /* At this S/N, the smallest whole orbits have their radius known to just about 10%. */
    CHECK(fold_many(WHOLE, 6).n_truly_fixed >= 5);
}

TEST(long_arc_errors_hold_the_truth_2_times_in_3)
{
    const Span spans[] = {SHORT, PARTS, WHOLE, ELLIPSES};
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        const int count = 100;
        const Tally tally = fold_many(spans[i], count);
        for (size_t m = 0; m < N_MEASURES; m++) {
            CHECK(tally.within_one[m] >= 0.53 * count && tally.within_one[m] <= 0.85 * count);
            CHECK(tally.within_three[m] >= 0.92 * count);
        }
        CHECK(tally.n_truly_fixed >= 0.9 * tally.n_fixed);
    }
}

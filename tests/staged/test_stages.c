#include "check.h"
#include "model/circular.h"
#include "model/spin_model.h"
#include "search/telescope_settings.h"
#include "staged/circle_fit.h"
#include "staged/climb.h"
#include "staged/legendre.h"
#include "test_device.h"

#include <string.h>

enum { N_SAMPLES = 1 << 16 };
#define DURATION_S 600.0

/* Orbits so wide, for so little work, that the series is cut into segments. */
static StagedPlan *small_plan(void)
{
    SearchSettings settings = DEFAULT_SEARCH_SETTINGS;
    settings.f0_hz = 14;
    settings = telescope_settings(&settings, false, N_SAMPLES, DURATION_S / N_SAMPLES);
    Geometry geometry;
    CHECK_OK(geometry_init(&geometry, &settings, N_SAMPLES, DURATION_S / N_SAMPLES, &test_error));
    StagedRequest request = staged_default_request();
    request.is_space_alone = true;
    request.space.min_period_s = 700;
    request.space.max_period_s = 2000;
    request.depth = LEAST_DEPTH / 4;
    StagedPlan *plan;
    CHECK_OK(staged_plan_make(&plan, &request, &geometry, &test_caller, &test_error));
    CHECK(plan->sweeps[0].n_segments > 1);
    return plan;
}

static Phasor *noise_spectrum(const StagedPlan *plan)
{
    Phasor *spectrum = test_memory(plan->n_bins, sizeof *spectrum);
    for (size_t k = 0; k < plan->n_bins; k++)
        spectrum[k] =
            (Phasor){(float)(test_gaussian() * M_SQRT1_2), (float)(test_gaussian() * M_SQRT1_2)};
    return spectrum;
}

/* The plain sum that the fast paths stand for: a harmonic of the track, with this power. */
static void add_harmonic(Phasor *spectrum, const Track *track, double h, double power)
{
    enum { N_NODES = 1024, REACH = 256 };
    const long centre = lround(h * track_mean_bin(track));
    for (size_t j = 0; j < N_NODES; j++) {
        const double share = ((double)j + 0.5) / N_NODES,
                     phase_rad = h * track_phase_rad(track, share);
        for (long k = centre - REACH; k <= centre + REACH; k++) {
            const double angle_rad = phase_rad - 2 * PI * (double)k * share;
            spectrum[k].re += (float)(sqrt(power) / N_NODES * cos(angle_rad));
            spectrum[k].im += (float)(sqrt(power) / N_NODES * sin(angle_rad));
        }
    }
}

/* Every stretch's finalists, one after another. */
static Finalist *finalists_by(Worker *worker, const StagedPlan *plan, const Phasor *spectrum,
                              size_t *total)
{
    Finalist *finalists = test_memory(plan->n_stretches * STRETCH_FINALISTS, sizeof *finalists);
    Climb *climb;
    CHECK_OK(climb_open(&climb, plan, &test_error));
    CHECK_OK(worker->take(worker, spectrum, &test_error));
    *total = 0;
    for (size_t i = 0, count; i < plan->n_stretches; i++) {
        CHECK_OK(climb_stretch(climb, finalists + *total, &count, &plan->stretches[i], worker,
                               &test_error));
        *total += count;
    }
    climb_close(climb);
    return finalists;
}

static Finalist *finalists_on_cpu(const StagedPlan *plan, const Phasor *spectrum,
                                  const Caller *caller, size_t *total)
{
    Worker *worker;
    CHECK_OK(cpu_worker_open(&worker, plan, caller, &test_error));
    Finalist *finalists = finalists_by(worker, plan, spectrum, total);
    worker->close(worker);
    return finalists;
}

static void check_against_plain(const Finalist *finalists, size_t count, const StagedPlan *plan,
                                const Phasor *spectrum)
{
    Caller plain = caller_default();
    plain.vectors = VECTORS_PLAIN;
    size_t n_known;
    const Finalist *known = finalists_on_cpu(plan, spectrum, &plain, &n_known);
    CHECK(count == n_known && count >= 4 * plan->n_stretches);
    for (size_t i = 0; i < count; i++)
        CHECK(finalists[i].score == known[i].score &&
              memcmp(&finalists[i].survivor, &known[i].survivor, sizeof(Survivor)) == 0);
}

TEST(stages_give_the_same_bits_at_every_vector_width)
{
    StagedPlan *plan = small_plan();
    const Phasor *spectrum = noise_spectrum(plan);
    Caller caller = *test_threads(2);
    for (int level = VECTORS_PLAIN; level <= (int)processor_vectors(); level++) {
        caller.vectors = (VectorLevel)level;
        size_t count;
        const Finalist *finalists = finalists_on_cpu(plan, spectrum, &caller, &count);
        check_against_plain(finalists, count, plan, spectrum);
    }
    staged_plan_free(plan);
}

TEST(opencl_stages_give_the_bits_of_plain_c)
{
    Session *session = test_session();
    StagedPlan *plan = small_plan();
    const Phasor *spectrum = noise_spectrum(plan);
    Worker *checker, *worker;
    CHECK_OK(cpu_worker_open(&checker, plan, &test_caller, &test_error));
    CHECK_OK(checker->take(checker, spectrum, &test_error));
    CHECK_OK(gpu_worker_open(&worker, plan, session, checker, &test_error));
    size_t count;
    const Finalist *finalists = finalists_by(worker, plan, spectrum, &count);
    check_against_plain(finalists, count, plan, spectrum);
    worker->close(worker);
    checker->close(checker);
    staged_plan_free(plan);
    session_close(session);
}

TEST(stages_follow_a_curved_track_and_measure_its_power)
{
    StagedPlan *plan = small_plan();
    for (int sign = -1; sign <= 1; sign += 2) {
        const Track track = {{5000.3 * BIN_RAD, 3.1 * sign, -1.2 * sign, -0.2 * sign}, 0, 1};
        Phasor *spectrum = test_memory(plan->n_bins, sizeof *spectrum);
        add_harmonic(spectrum, &track, 1, 60);
        add_harmonic(spectrum, &track, 2, 40);
        Echo echo;
        double powers[MOST_HARMONICS];
        CHECK_OK(echo_measure(&echo, &track, spectrum, plan->n_bins, &test_error));
        echo_powers(powers, &echo);
        CHECK_CLOSE(powers[0], 60, 0.6);
        CHECK_CLOSE(powers[1], 40, 0.4);
        CHECK_CLOSE(powers[2], 0, 0.01);

        const Phasor *noise = noise_spectrum(plan);
        for (size_t k = 0; k < plan->n_bins; k++)
            spectrum[k] = (Phasor){spectrum[k].re + noise[k].re, spectrum[k].im + noise[k].im};
        size_t count;
        const Finalist *best = finalists_on_cpu(plan, spectrum, &test_caller, &count),
                       *first = best;
        for (size_t i = 0; i < count; i++)
            best =
                first[i].score > best->score && fabs(survivor_bin(&first[i].survivor) - 5000) < 50
                    ? &first[i]
                    : best;
        const Track found = track_of_finalist(best, plan);
        CHECK_OK(echo_measure(&echo, &found, spectrum, plan->n_bins, &test_error));
        const Verdict verdict = judge_echo(&echo, plan);
        CHECK(verdict.significance > 15);
        for (size_t n = 0; n < 3; n++)
            CHECK_CLOSE(verdict.track.orders_rad[n], track.orders_rad[n], 0.25);
    }
    staged_plan_free(plan);
}

/* The plain sum that an echo stands for: a harmonic's amplitude in one block, from the bins within
 * `reach` of its centre. */
static double complex plain_block(const Phasor *spectrum, const Track *track, double h,
                                  size_t block, long reach)
{
    enum { N_NODES = 32 };
    const long centre = lround(h * track_mean_bin(track));
    double complex sum = 0;
    for (size_t j = 0; j < N_NODES; j++) {
        const double share = ((double)block + ((double)j + 0.5) / N_NODES) / ECHO_BLOCKS;
        const double time = track->start + share * track->span;
        const double phase_rad = h * track_phase_rad(track, share);
        for (long k = centre - reach; k <= centre + reach; k++)
            sum += complex_of(spectrum[k].re, spectrum[k].im) *
                   cexp(I * (2 * PI * (double)k * time - phase_rad));
    }
    return sum * sqrt(track->span) / (N_NODES * ECHO_BLOCKS);
}

TEST(echoes_are_the_plain_sums_for_every_harmonic_and_span)
{
    enum { N_BINS = 14200, REACH = 3 };
    const Track tracks[] = {{{1000.3 * BIN_RAD, 0.05, -0.02, 0, 0, 0, 0, 0.003}, 0, 1},
                            {{700.6 * BIN_RAD / 4, -0.04, 0.01}, 0.5, 0.25}};
    for (const Track *track = tracks; track < tracks + COUNT_OF(tracks); track++) {
        Phasor *spectrum = test_memory(N_BINS, sizeof *spectrum);
        const size_t n_harmonics = track == tracks ? 14 : MOST_HARMONICS;
        for (size_t h = 1; h <= n_harmonics; h++)
            for (long k = -REACH; k <= REACH; k++)
                spectrum[lround((double)h * track_mean_bin(track)) + k] =
                    (Phasor){(float)test_gaussian(), (float)test_gaussian()};
        Echo echo;
        CHECK_OK(echo_measure(&echo, track, spectrum, N_BINS, &test_error));
        CHECK(echo.n_harmonics == n_harmonics);
        for (size_t h = 1; h <= MOST_HARMONICS; h++)
            for (size_t block = 0; block < ECHO_BLOCKS; block += 7) {
                const double complex wanted =
                    h <= n_harmonics ? plain_block(spectrum, track, (double)h, block, REACH) : 0;
                CHECK_CLOSE(ECHO_BLOCKS * cabs(echo.blocks[h - 1][block] - wanted), 0, 0.05);
            }
    }
}

/* Any search finds at most the peaks that there are, so isolated tracks must obey their count. */
TEST(stages_count_enough_trials_for_the_peaks_of_noise)
{
    StagedPlan *plan = small_plan();
    const Phasor *spectrum = noise_spectrum(plan);
    size_t count, n_likely = 0;
    const Finalist *finalists = finalists_on_cpu(plan, spectrum, &test_caller, &count);
    for (size_t i = 0; i < count; i++) {
        Echo echo;
        const Track track = track_of_finalist(&finalists[i], plan);
        CHECK_OK(echo_measure(&echo, &track, spectrum, plan->n_bins, &test_error));
        const double significance = judge_echo(&echo, plan).significance;
        CHECK(significance < 2);
        n_likely += significance > -3;
    }
    CHECK(n_likely > 0);
    staged_plan_free(plan);
}

TEST(legendre_polynomials_are_orthonormal_and_have_their_slopes)
{
    enum { N_NODES = 4096 };
    double products[N_ORDERS][N_ORDERS] = {{0}};
    for (size_t j = 0; j < N_NODES; j++) {
        const Legendre basis = legendre_in_part(j, N_NODES);
        for (size_t n = 0; n < N_ORDERS; n++)
            for (size_t m = 0; m < N_ORDERS; m++)
                products[n][m] += basis.values[n] * basis.values[m] / N_NODES;
    }
    const Legendre at = legendre_at(0.3), before = legendre_at(0.3 - 1e-6),
                   after = legendre_at(0.3 + 1e-6);
    for (size_t n = 0; n < N_ORDERS; n++) {
        CHECK_CLOSE(at.slopes[n], (after.values[n] - before.values[n]) / 2e-6, 1e-6);
        for (size_t m = 0; m < N_ORDERS; m++)
            CHECK_CLOSE(products[n][m], n == m, 1e-3);
    }
}

static double rms_difference_turns(const SpinModel *a, const SpinModel *b)
{
    double sum = 0, squares = 0;
    for (int j = 0; j < 100; j++) {
        const double time_s = DURATION_S * (j + 0.5) / 100;
        const double difference = spin_model_turns(a, time_s) - spin_model_turns(b, time_s);
        sum += difference / 100;
        squares += difference * difference / 100;
    }
    return sqrt(fmax(squares - sum * sum, 0));
}

TEST(a_fitted_circle_follows_the_exact_delay_and_keeps_the_spin)
{
    for (int round = 0; round < 60; round++) {
        const double period_s = 1200 * exp(test_uniform(0, 4)), speed = test_uniform(1e-5, 1.5e-3);
        const Template orbit =
            circular_template(period_s, speed * period_s / (2 * PI), test_uniform(0, 6.28));
        const SpinModel truth = spin_model_from_template(test_uniform(50, 700), &orbit, 0);
        Verdict verdict = {.track.span = 1, .n_orders = N_ORDERS, .phase_error_rad = 0.02};
        const double mean_rad_per_s =
            2 * PI * (spin_model_turns(&truth, DURATION_S) - spin_model_turns(&truth, 0)) /
            DURATION_S;
        verdict.track.orders_rad[0] = mean_rad_per_s * DURATION_S / sqrt(12);
        for (size_t j = 0; j < 4096; j++) {
            const Legendre basis = legendre_in_part(j, 4096);
            const double time_s = DURATION_S * ((double)j + 0.5) / 4096;
            const double bend_rad =
                2 * PI * (spin_model_turns(&truth, time_s) - spin_model_turns(&truth, 0)) -
                mean_rad_per_s * time_s;
            for (size_t n = 0; n < N_ORDERS; n++)
                verdict.track.orders_rad[n] += bend_rad * basis.values[n] / 4096;
        }
        double spin_hz;
        Template fitted;
        fit_circle(&spin_hz, &fitted, &verdict, DURATION_S);
        const SpinModel model = spin_model_from_template(spin_hz, &fitted, 0);
        CHECK_CLOSE(rms_difference_turns(&model, &truth), 0, 0.02);
        CHECK_CLOSE(spin_hz / truth.frequency_hz, 1, 0.003);
    }
}

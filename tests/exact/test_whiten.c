#include "base/memory.h"
#include "base/vectors.h"
#include "check.h"
#include "exact/grid.h"
#include "exact/whiten.h"
#include "exact/zap.h"
#include "model/redness.h"

#include <fftw3.h>
#include <gsl/gsl_randist.h>
#include <string.h>

typedef struct {
    SearchSettings settings;
    Geometry geometry;
    float *samples;
    ZapList zaps;
} Case;

/* The padded series lasts a second, so a frequency is its bin. */
static Case make_case(uint32_t n_samples, uint32_t length, uint32_t box)
{
    Case made = {
        .settings = {
            .f0_hz = 1, .box = box, .noise = NOISE_RUNNING_MEDIAN, .padded_length = length}};
    CHECK_OK(geometry_init(&made.geometry, &made.settings, n_samples, 1.0 / length, &test_error));
    made.samples = test_memory(n_samples, sizeof *made.samples);
    double baseline = 7;
    for (uint32_t i = 0; i < n_samples; i++) {
        baseline += 0.01 * test_gaussian();
        made.samples[i] = (float)(baseline + test_gaussian());
    }
    ZapRange *ranges = test_memory(3, sizeof *ranges);
    ranges[0] = (ZapRange){0.45 * length, 0.55 * length};
    ranges[1] = (ZapRange){0.1 * length, 0.2 * length};
    ranges[2] = (ZapRange){-3, 0.01 * length};
    made.zaps = (ZapList){ranges, 3};
    return made;
}

static void set_bin(void *bins, uint32_t bin, Amplitude noise)
{
    ((Amplitude *)bins)[bin] = noise;
}

static void run_once(fftw_plan plan)
{
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}

static Amplitude *spectrum_of(const Case *input)
{
    double *data = test_memory(input->geometry.n_bins, sizeof(Amplitude));
    for (uint32_t i = 0; i < input->geometry.n_samples; i++)
        data[i] = input->samples[i];
    run_once(fftw_plan_dft_r2c_1d((int)input->geometry.padded_length, data, (fftw_complex *)data,
                                  FFTW_ESTIMATE));
    return (Amplitude *)data;
}

static void measure_curve(GainCurve *curve, const GainCurve *rough, const Amplitude *bins,
                          const RedSpectrum *spectrum, double negligible_power)
{
    double *powers = test_memory(spectrum->n_bins, 2 * sizeof(double));
    for (size_t k = 0; k < spectrum->n_bins; k++)
        powers[k] = amplitude_power(bins[k]);
    curve->knots = test_memory(most_knots(spectrum), sizeof(Knot));
    gain_curve_place_knots(curve, spectrum, rough);
    for (Knot *knot = curve->knots; knot < curve->knots + curve->n_knots; knot++)
        knot_measure(knot, powers + knot->first_bin, negligible_power, spectrum, rough,
                     powers + spectrum->n_bins);
    gain_curve_finish(curve, rough);
}

/* On one long transform, and a bin at a time. */
static double *deredden_plainly(const Case *input)
{
    const RedSpectrum spectrum = red_spectrum_for(&input->geometry);
    const Baseline baseline = baseline_of(input->samples, spectrum.n_samples);
    Amplitude *bins = test_memory(spectrum.n_bins, sizeof *bins);
    double *data = (double *)bins, energy = 0;
    for (uint32_t i = 0; i < spectrum.n_samples; i++) {
        data[i] = input->samples[i] - baseline.start - baseline.slope * i;
        energy += data[i] * data[i];
    }
    run_once(fftw_plan_dft_r2c_1d((int)spectrum.length, data, (fftw_complex *)data, FFTW_ESTIMATE));
    GainCurve rough, final;
    measure_curve(&rough, NULL, bins, &spectrum, NEGLIGIBLE_POWER_SHARE * energy);
    measure_curve(&final, &rough, bins, &spectrum, NEGLIGIBLE_POWER_SHARE * energy);
    for (size_t k = 0; k < spectrum.n_bins; k++) {
        double gain = sqrt(input->geometry.padded_length) / spectrum.length;
        gain_curve_apply(&rough, &gain, k, 1);
        gain_curve_apply(&final, &gain, k, 1);
        bins[k] = (Amplitude){gain * bins[k].re, gain * bins[k].im};
    }
    CHECK_OK(zap_empty(&input->zaps, spectrum.length, input->geometry.sample_time_s, set_bin, bins,
                       &test_error));
    run_once(fftw_plan_dft_c2r_1d((int)spectrum.length, (fftw_complex *)data, data, FFTW_ESTIMATE));
    return data;
}

/* The definition, step by step. */
static double *whiten_plainly(const Case *input)
{
    if (input->settings.noise == NOISE_SMOOTH_CURVE)
        return deredden_plainly(input);
    const Geometry *geometry = &input->geometry;
    double energy = 0;
    for (uint32_t i = 0; i < geometry->n_samples; i++)
        energy += (double)input->samples[i] * input->samples[i];
    Amplitude *bins = spectrum_of(input);
    flatten_spectrum_plain(bins, geometry->n_bins, input->settings.box,
                           NEGLIGIBLE_POWER_SHARE * energy,
                           test_memory(geometry->n_bins, 3 * sizeof(double)));
    CHECK_OK(zap_draw_noise(&input->zaps, geometry, &input->settings, input->samples[0], set_bin,
                            bins, &test_error));
    for (uint32_t k = 0; k < geometry->edge; k++)
        bins[k] = bins[geometry->n_bins - 1 - k] = (Amplitude){0};
    double *data = (double *)bins;
    run_once(fftw_plan_dft_c2r_1d((int)geometry->padded_length, (fftw_complex *)bins, data,
                                  FFTW_ESTIMATE));
    for (uint32_t i = 0; i < geometry->n_samples; i++)
        data[i] /= sqrt(geometry->padded_length);
    return data;
}

static double *whiten(const Case *input, unsigned n_threads)
{
    const uint32_t n_samples = input->geometry.n_samples;
    Series series = {allocate_large(n_samples, sizeof(float), &test_error), n_samples, 1};
    CHECK(series.samples);
    memcpy(series.samples, input->samples, n_samples * sizeof(float));
    double *whitened, *copy = test_memory(n_samples, sizeof *copy);
    CHECK_OK(whiten_series(&whitened, &series, &input->geometry, &input->settings, &input->zaps,
                           test_threads(n_threads), &test_error));
    CHECK(!series.samples);
    memcpy(copy, whitened, n_samples * sizeof *copy);
    free_large(whitened);
    return copy;
}

/* The tolerance is the rms error over the rms sample. */
static void check_every_level(const Case *input, double tolerance)
{
    const double *expected = whiten_plainly(input);
    for (VectorLevel level = VECTORS_PLAIN; level <= processor_vectors(); level++) {
        test_caller.vectors = level;
        const double *whitened = whiten(input, 1 + level);
        double energy = 0, error = 0;
        for (uint32_t i = 0; i < input->geometry.n_samples; i++) {
            energy += expected[i] * expected[i];
            error += (whitened[i] - expected[i]) * (whitened[i] - expected[i]);
        }
        CHECK_THAT(error <= tolerance * tolerance * energy, "N %u, M %u, box %u, %s: off by %g",
                   input->geometry.n_samples, input->geometry.padded_length, input->settings.box,
                   vector_level_names[level], sqrt(error / energy));
    }
}

TEST(whiten_matches_the_definition_at_awkward_lengths)
{
    static const uint32_t shapes[][3] = {
        {4096, 4096, 100},    {2048, 6144, 101},      {4099, 8192, 1},        {1229, 12288, 0},
        {24001, 24576, 2},    {65536, 196608, 1000},  {30000, 131072, 20001}, {16384, 16384, 8193},
        {4096, 8192, 4096},   {10007, 10007, 50},     {10000, 2 * 10007, 0},  {20000, 50625, 333},
        {32768, 81920, 1000}, {70000, 3 * 65537, 64},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const Case input = make_case(shapes[i][0], shapes[i][1], shapes[i][2]);
        /* A box of 1 or 2 lifts the weakest bins, and their rounding errors with them. */
        check_every_level(&input, shapes[i][2] - 1 < 2 ? 1e-12 : 2e-14);
    }
}

TEST(whiten_matches_the_definition_at_tiny_lengths)
{
    for (uint32_t length = 1; length <= 40; length++)
        for (uint32_t box = 0; box <= length / 2 + 1; box += 1 + box / 3) {
            const Case input = make_case(1 + test_random() % length, length, box);
            check_every_level(&input, 1e-12);
        }
}

TEST(long_whiten_matches_the_definition_at_production_size)
{
    const Case input = make_case(1 << 22, 3 << 22, 1000);
    check_every_level(&input, 2e-14);
}

TEST(whiten_takes_any_scale)
{
    for (int exponent = -130; exponent <= 120; exponent += 250) {
        const Case input = make_case(4096, 12288, 100);
        for (uint32_t i = 0; i < input.geometry.n_samples; i++)
            input.samples[i] = ldexpf(input.samples[i], exponent);
        check_every_level(&input, 2e-14);
    }
}

TEST(whiten_does_not_depend_on_the_thread_count)
{
    const Case input = make_case(100000, 3 << 16, 1000);
    const double *alone = whiten(&input, 1), *shared = whiten(&input, 7);
    for (uint32_t i = 0; i < input.geometry.n_samples; i++)
        CHECK(alone[i] == shared[i]);
}

TEST(whiten_takes_rounding_noise_for_zero)
{
    static const uint32_t lengths[] = {8192, 12288, 10007, 9000};
    for (size_t l = 0; l < 2 * COUNT_OF(lengths); l++) {
        const uint32_t length = lengths[l / 2];
        Case input = make_case(length, length, 100);
        input.zaps.count = 0;
        for (uint32_t i = 0; i < length; i++)
            input.samples[i] = l % 2 ? 0.3F : 0;
        const double *whitened = whiten(&input, 1);
        for (uint32_t i = 0; i < length; i++)
            CHECK(whitened[i] == 0);
    }
}

TEST(whiten_keeps_the_step_of_a_padded_constant)
{
    for (uint32_t box = 100; box <= 101; box++) {
        const Case input = make_case(8192, 16384, box);
        for (uint32_t i = 0; i < input.geometry.n_samples; i++)
            input.samples[i] = 0.3F;
        check_every_level(&input, 1e-12);
    }
}

TEST(whiten_own_fft_matches_fftw_on_the_same_grid)
{
    const Case input = make_case(5000, 12288, 0);
    const Amplitude *expected = spectrum_of(&input);
    const GridPasses *both[] = {grid_best_passes(12288, test_caller.vectors), &grid_fftw_passes};
    CHECK(both[0] != both[1]);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        Grid grid;
        double energy;
        CHECK_OK(grid_init(&grid, 5000, 12288, both[i], test_threads(1), &test_error));
        CHECK_OK(grid_forward(&grid, (GridInput){.floats = input.samples}, &energy, &test_error));
        for (size_t k = 0; k < input.geometry.n_bins; k++) {
            const Amplitude bin = grid_bin(&grid, k);
            CHECK_CLOSE(bin.re, expected[k].re, 1e-13 * sqrt(energy));
            CHECK_CLOSE(bin.im, expected[k].im, 1e-13 * sqrt(energy));
        }
        grid_free(&grid);
    }
}

static float rounded_plainly(double value)
{
    return (float)(nearbyint(1024 * fmin(fmax(value, -1e6), 1e6)) / 1024);
}

TEST(whiten_rounds_the_very_bins_that_it_scales)
{
    static const uint32_t counts[] = {100, 12288, 70001};
    for (size_t i = 0; i < 3 * COUNT_OF(counts) && i / COUNT_OF(counts) <= processor_vectors();
         i++) {
        const uint32_t n_samples = counts[i % COUNT_OF(counts)];
        const Case input = make_case(n_samples, n_samples, 0);
        test_caller.vectors = (VectorLevel)(i / COUNT_OF(counts));
        Series series = {allocate_large(n_samples, sizeof(float), &test_error), n_samples, 1};
        CHECK(series.samples);
        memcpy(series.samples, input.samples, n_samples * sizeof(float));
        Grid grid;
        GridGains gains;
        CHECK_OK(whiten_spectrum(&grid, &gains, &series, &input.geometry, &input.zaps,
                                 test_threads(2), &test_error));
        const size_t n_bins = grid.length / 2;
        for (size_t k = 5; k < n_bins; k += 97)
            grid_set_bin(&grid, k, (Amplitude){k % 2 ? 1e15 : -1e15, k % 3 ? 1e15 : -INFINITY});
        float *parts = test_memory(2 * n_bins, sizeof *parts);
        grid_scale_and_round(parts, n_bins, &grid, &gains);
        grid_scale(&grid, &gains);
        for (size_t k = 0; k < n_bins; k++) {
            const Amplitude bin = grid_bin(&grid, k);
            CHECK(parts[2 * k] == rounded_plainly(bin.re) &&
                  parts[2 * k + 1] == rounded_plainly(bin.im));
        }
        grid_gains_free(&gains);
        grid_free(&grid);
    }
}

static Amplitude *zap_noise(const Case *input, ZapRange *ranges, size_t count)
{
    Amplitude *bins = test_memory(input->geometry.n_bins, sizeof *bins);
    CHECK_OK(zap_draw_noise(&(ZapList){ranges, count}, &input->geometry, &input->settings, -1.5F,
                            set_bin, bins, &test_error));
    return bins;
}

TEST(whiten_zaps_in_the_generators_order)
{
    const Case input = make_case(64, 128, 0);
    ZapRange ranges[] = {{60.4, 70.6}, {9, 5}, {-4, 2}, {100, 110}, {1, 20}};
    const Amplitude *bins = zap_noise(&input, ranges, COUNT_OF(ranges));

    Amplitude expected[65] = {{0}};
    gsl_rng *generator = gsl_rng_alloc(gsl_rng_taus2);
    gsl_rng_set(generator, 0xBFC00000);
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        for (long k = lround(ranges[i].low_hz); k <= lround(ranges[i].high_hz); k++) {
            const double re = gsl_ran_gaussian_ziggurat(generator, 1);
            const double im = gsl_ran_gaussian_ziggurat(generator, 1);
            if (k >= 0 && k <= 64)
                expected[k] = (Amplitude){re, im};
        }
    gsl_rng_free(generator);
    for (size_t k = 0; k < COUNT_OF(expected); k++)
        CHECK(bins[k].re == expected[k].re && bins[k].im == expected[k].im);
}

TEST(whiten_cuts_absurd_zap_ranges_to_the_band)
{
    const Case input = make_case(64, 128, 0);
    ZapRange absurd[] = {{-1e300, 10}, {1e30, 1e300}, {INFINITY, INFINITY}, {50, INFINITY}, {5, 7}};
    ZapRange cut[] = {{0, 10}, {50, 64}, {5, 7}};
    const Amplitude *bins = zap_noise(&input, absurd, COUNT_OF(absurd));
    const Amplitude *expected = zap_noise(&input, cut, COUNT_OF(cut));
    for (size_t k = 0; k < input.geometry.n_bins; k++)
        CHECK(bins[k].re == expected[k].re && bins[k].im == expected[k].im);
}

TEST(whiten_refuses_a_list_that_zaps_everything_many_times)
{
    const Case input = make_case(64, 1 << 20, 0);
    ZapRange ranges[9];
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        ranges[i] = (ZapRange){0, 1e9};
    CHECK(zap_draw_noise(&(ZapList){ranges, 9}, &input.geometry, &input.settings, 0, NULL, NULL,
                         &test_error) == STATUS_BAD_VALUE);
    CHECK(strstr(test_error.text, "9.0 times"));
}

TEST(whiten_by_the_smooth_curve_matches_its_twin)
{
    static const uint32_t lengths[] = {1, 2, 30, 4096, 9001, 100000, 3 << 16};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const uint32_t padded_length = next_tuned_length(2 * lengths[i]);
        Case input = make_case(lengths[i], padded_length, MIN(20, padded_length / 2));
        input.settings.noise = NOISE_SMOOTH_CURVE;
        check_every_level(&input, 1e-12);
    }
}

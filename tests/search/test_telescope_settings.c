#include "base/memory.h"
#include "check.h"
#include "search/prepared.h"
#include "search/telescope_settings.h"

#include <fftw3.h>
#include <string.h>

typedef enum { NOISE_WHITE, NOISE_WALK, NOISE_STEEP } Colour;

static PreparedSeries prepare(Series series, SearchSettings asked, bool box_given)
{
    const SearchSettings settings =
        telescope_settings(&asked, box_given, series.n_samples, series.sample_time_s);
    PreparedSeries prepared;
    CHECK_OK(prepare_series(&prepared, &series, 0, &settings, NULL, &test_caller, &test_error));
    return prepared;
}

static Series zeros(uint32_t n_samples, double sample_time_s)
{
    float *samples = allocate_large(n_samples, sizeof(float), &test_error);
    CHECK(samples);
    return (Series){memset(samples, 0, n_samples * sizeof(float)), n_samples, sample_time_s};
}

static void fill_with_noise(Series *series, Colour colour)
{
    double walk = 0, steep = 0;
    for (size_t i = 0; i < series->n_samples; i++) {
        walk += colour == NOISE_WHITE ? 0 : test_gaussian();
        steep += walk;
        const double red = colour == NOISE_STEEP ? 0.003 * steep : 0.2 * walk;
        series->samples[i] = (float)(500 + 3 * (test_gaussian() + red));
    }
}

typedef struct {
    double n_bins, total_power, n_high;
} Tally;

#define HIGH_POWER 7.0

/* tallies[0] takes the lowest bins that are searched, and tallies[1] the rest. */
static void tally_powers(Tally tallies[2], const PreparedSeries *series)
{
    const Geometry *geometry = &series->geometry;
    const uint32_t length = geometry->padded_length;
    float *data = test_memory(length + 2, sizeof *data);
    const fftwf_plan plan =
        fftwf_plan_dft_r2c_1d((int)length, data, (fftwf_complex *)data, FFTW_ESTIMATE);
    for (size_t i = 0; i < geometry->n_samples; i++)
        data[i] = (float)series->samples[i];
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
    for (size_t k = geometry->edge; k < geometry->n_bins - geometry->edge; k++) {
        const double power = (pow(data[2 * k], 2) + pow(data[2 * k + 1], 2)) / length;
        Tally *tally = &tallies[k >= length / 64];
        tally->n_bins++;
        tally->total_power += power;
        tally->n_high += power > HIGH_POWER;
    }
}

TEST(telescope_series_noise_of_any_colour_is_as_significant_as_it_says)
{
    enum { N_SAMPLES = 7000, N_RUNS = 60 };
    for (Colour colour = NOISE_WHITE; colour <= NOISE_STEEP; colour++) {
        Tally tallies[2] = {0};
        for (int run = 0; run < N_RUNS; run++) {
            SearchSettings asked = DEFAULT_SEARCH_SETTINGS;
            asked.noise = run % 2 ? NOISE_RUNNING_MEDIAN : NOISE_UNMEASURED;
            asked.padding = run % 3 ? 1 : 3;
            Series series = zeros(N_SAMPLES, 2e-4);
            fill_with_noise(&series, colour);
            PreparedSeries prepared = prepare(series, asked, false);
            CHECK(prepared.settings.noise == NOISE_SMOOTH_CURVE);
            tally_powers(tallies, &prepared);
            prepared_series_free(&prepared);
        }
        /* Few bins tell the level at the low end, so there it must err on the safe side. */
        CHECK_CLOSE(tallies[0].total_power / tallies[0].n_bins, 0.65, 0.2);
        CHECK(tallies[0].n_high < 1.5 * tallies[0].n_bins * exp(-HIGH_POWER));
        CHECK_CLOSE(tallies[1].total_power / tallies[1].n_bins, 0.96, 0.04);
        CHECK_CLOSE(tallies[1].n_high / tallies[1].n_bins / exp(-HIGH_POWER), 0.85, 0.25);
    }
}

static Geometry geometry_for(uint32_t n_samples, double sample_time_s, SearchSettings asked)
{
    const bool box_given = asked.noise == NOISE_RUNNING_MEDIAN;
    PreparedSeries prepared = prepare(zeros(n_samples, sample_time_s), asked, box_given);
    const Geometry geometry = prepared.geometry;
    CHECK(prepared.settings.noise == (box_given ? NOISE_RUNNING_MEDIAN : NOISE_SMOOTH_CURVE));
    CHECK(length_is_tuned(geometry.padded_length));
    for (size_t i = 0; i < n_samples; i++)
        CHECK(prepared.samples[i] == 0);
    prepared_series_free(&prepared);
    return geometry;
}

TEST(telescope_series_reaches_1_hz_or_3_cycles_and_respects_flags)
{
    SearchSettings request = DEFAULT_SEARCH_SETTINGS;
    CHECK(geometry_for(20000, 1e-3, request).padded_length == 24576);
    CHECK(geometry_for(20000, 1e-3, request).edge == 24);
    CHECK(geometry_for(8192, 1e-4, request).edge == 3);
    CHECK(geometry_for(8192, 1, request).edge == 500);
    for (uint32_t n_samples = 1; n_samples < 40; n_samples++)
        CHECK(geometry_for(n_samples, 1e-3, request).padded_length >= n_samples);
    request.padding = 2.5;
    CHECK(geometry_for(8192, 1e-4, request).padded_length == 24576);
    CHECK(geometry_for(8192, 1e-4, request).edge == 9);
    request.noise = NOISE_RUNNING_MEDIAN;
    CHECK(geometry_for(8192, 1e-4, request).edge == 500);
}

TEST(telescope_series_pads_short_series_most)
{
    CHECK(default_padding(1) == 10 && default_padding(1 << 17) == 10);
    CHECK(default_padding(1 << 19) == 3);
    CHECK(default_padding(1 << 20) == 2 && default_padding(UINT32_MAX) == 2);
}

#include "base/memory.h"
#include "base/vectors.h"
#include "check.h"
#include "exact/powers.h"
#include "model/circular.h"

typedef struct {
    Geometry geometry;
    Resampler resampler;
    double *samples;
} Case;

static Case make_case(uint32_t n_samples, uint32_t length, Template orbit)
{
    Case made = {.samples = test_memory(n_samples, sizeof(double))};
    CHECK_OK(geometry_init(&made.geometry, &(SearchSettings){.padded_length = length}, n_samples,
                           65e-6, &test_error));
    made.resampler = resampler_make(&orbit, &made.geometry);
    for (uint32_t i = 0; i < n_samples; i++)
        made.samples[i] = 0.5 + test_gaussian();
    return made;
}

/* The first are the lowest and the highest, where the mean matters most and least. */
static uint32_t *choose_bins(const Case *input, size_t count)
{
    uint32_t *bins = test_memory(count, sizeof *bins);
    const uint32_t n_bins = input->geometry.n_bins;
    for (uint32_t i = 0; i < count; i++)
        bins[i] = (i < 3 ? i : i == 3 ? n_bins - 1 : test_random()) % n_bins;
    return bins;
}

static void check_against_spectrum(const Case *input, size_t count)
{
    const uint32_t *bins = choose_bins(input, count);
    double *spectrum, *powers = test_memory(count, sizeof *powers);
    CHECK_OK(exact_spectrum(&spectrum, input->samples, &input->resampler, &input->geometry,
                            &test_caller, &test_error));
    for (VectorLevel level = VECTORS_PLAIN; level <= processor_vectors(); level++) {
        test_caller.vectors = level;
        CHECK_OK(exact_bin_powers(powers, bins, count, input->samples, &input->resampler,
                                  &input->geometry, &test_caller, &test_error));
        /* The rms amplitude is at most 1. The mean cancels only at the end, and until then is far
         * larger in the bins whose phase is nearly the same in every line of 16 samples. */
        for (size_t i = 0; i < count; i++) {
            const double from_whole_turn = remainder(16.0 * bins[i], input->geometry.padded_length);
            CHECK_CLOSE(sqrt(powers[i]), sqrt(spectrum[bins[i]]),
                        fabs(from_whole_turn) < 1600 ? 2e-12 : 5e-14);
        }
    }
    free_large(spectrum);
}

TEST(powers_of_the_spectrum_match_a_plain_sum)
{
    static const uint32_t shapes[][2] = {{1, 1}, {2, 3}, {700, 1001}, {2048, 6144}, {4000, 4096}};
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const uint32_t length = shapes[s][1];
        const Case input = make_case(shapes[s][0], length, circular_template(0.2F, 0.002F, 1));
        double *spectrum, *series = test_memory(length, sizeof *series);
        CHECK_OK(exact_spectrum(&spectrum, input.samples, &input.resampler, &input.geometry,
                                &test_caller, &test_error));
        resample_centred(series, length, input.samples, &input.resampler);
        const uint32_t *bins = choose_bins(&input, 40);
        for (size_t b = 0; b < 40; b++) {
            double re = 0, im = 0;
            for (uint32_t i = 0; i < length; i++) {
                re += series[i] * cos(2 * PI * (i * bins[b] % length) / length);
                im += series[i] * sin(2 * PI * (i * bins[b] % length) / length);
            }
            CHECK_CLOSE(sqrt(spectrum[bins[b]]), hypot(re, im) / sqrt(length), 1e-13);
        }
        CHECK(spectrum[0] == 0);
        free_large(spectrum);
    }
}

TEST(powers_of_single_bins_match_the_spectrum)
{
    static const uint32_t shapes[][2] = {
        {1, 1}, {2, 2}, {17, 51}, {2049, 2049}, {4097, 8192}, {50001, 75001}, {1 << 17, 3 << 17}};
    const Template orbits[] = {circular_template(1000, 0, 0), circular_template(20, 0.004F, 2),
                               circular_template(0.3F, 0.04F, 4)};
    for (size_t s = 0; s < COUNT_OF(shapes); s++)
        for (size_t o = 0; o < COUNT_OF(orbits); o++) {
            const Case input = make_case(shapes[s][0], shapes[s][1], orbits[o]);
            check_against_spectrum(&input, o == 1 ? 110 : 13);
        }
}

TEST(long_powers_of_single_bins_match_the_spectrum_at_production_size)
{
    const Case input = make_case(1 << 22, 3 << 22, circular_template(735.6F, 0.1224F, 0.68F));
    check_against_spectrum(&input, 200);
}

TEST(powers_do_not_depend_on_the_other_bins)
{
    enum { COUNT = 20 };
    const Case input = make_case(9000, 27000, circular_template(3, 0.004F, 2));
    const uint32_t *bins = choose_bins(&input, COUNT);
    for (VectorLevel level = VECTORS_PLAIN; level <= processor_vectors(); level++) {
        test_caller.vectors = level;
        double all[COUNT], some[COUNT];
        for (size_t first = 0; first <= COUNT; first++) {
            CHECK_OK(exact_bin_powers(first ? some : all, bins + first, COUNT - first,
                                      input.samples, &input.resampler, &input.geometry,
                                      &test_caller, &test_error));
            for (size_t i = first; first > 0 && i < COUNT; i++)
                CHECK(some[i - first] == all[i]);
        }
    }
}

TEST(powers_do_not_depend_on_the_other_templates)
{
    const Template orbits[] = {circular_template(20, 0.004F, 2), circular_template(1000, 0, 0),
                               circular_template(9, 1.2F, 4), circular_template(3, 0.1F, 1)};
    static const size_t counts[] = {5, 0, 200, 96};
    const Case input = make_case(70001, 3 << 16, orbits[0]);
    BinRequest requests[COUNT_OF(orbits)];
    for (size_t r = 0; r < COUNT_OF(requests); r++)
        requests[r] = (BinRequest){resampler_make(&orbits[r], &input.geometry),
                                   choose_bins(&input, counts[r] + 1), counts[r],
                                   test_memory(counts[r] + 1, sizeof(double))};
    CHECK_OK(exact_requested_powers(requests, COUNT_OF(requests), input.samples, &input.geometry,
                                    &test_caller, &test_error));
    for (const BinRequest *request = requests; request < requests + COUNT_OF(requests); request++)
        for (size_t b = 0; b < request->n_bins; b += 4) {
            double alone;
            CHECK_OK(exact_bin_powers(&alone, &request->bins[b], 1, input.samples,
                                      &request->resampler, &input.geometry, &test_caller,
                                      &test_error));
            CHECK(alone == request->powers[b]);
        }
}

#include "base/vectors.h"
#include "check.h"
#include "engine_check.h"
#include "model/circular.h"
#include "screen/engines.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    uint32_t n_samples, padded_length, edge;
} Size;

/* Every vector level and both precisions, with errors well inside the margin. */
static void check_variants(const ScreenSeries *series, const Template *orbits, size_t n_orbits)
{
    const EngineTruth *truth = engine_truth(series, orbits, n_orbits);
    test_caller.vectors = processor_vectors();
    for (int level = (int)processor_vectors(); level >= VECTORS_PLAIN; level--) {
        test_caller.vectors = (VectorLevel)level;
        for (int precision = PRECISION_COARSE; precision <= PRECISION_FINE; precision++) {
            Engine *engine;
            CHECK_OK(engine_open_on_cpu(&engine, series, (Precision)precision,
                                        test_threads(1 + (unsigned)level), &test_error));
            CHECK(engine->precision >= (Precision)precision);
            if (engine->precision == (Precision)precision) {
                const double share = check_engine_against(engine, truth);
                printf("N %u, %s: %.3f of the margin\n", series->geometry.n_samples,
                       engine->description, share);
                CHECK(share < 0.6);
            }
            engine->close(engine);
        }
    }
    test_caller.vectors = processor_vectors();
}

static void check_sizes(SeriesKind kind, const Size *sizes, size_t n_sizes, size_t first_orbit,
                        size_t n_orbits)
{
    for (const Size *size = sizes; size < sizes + n_sizes; size++) {
        const ScreenSeries series =
            test_series(kind, size->n_samples, size->padded_length, size->edge);
        Template orbits[N_TEST_ORBITS];
        test_orbits(orbits, &series.geometry);
        check_variants(&series, orbits + first_orbit, n_orbits);
    }
}

static Engine *open_engine(const ScreenSeries *series, unsigned n_threads)
{
    Engine *engine;
    CHECK_OK(engine_open_on_cpu(&engine, series, PRECISION_COARSE, test_threads(n_threads),
                                &test_error));
    return engine;
}

TEST(cpu_takes_awkward_lengths)
{
    static const Size sizes[] = {{1, 1, 0},         {2, 2, 0},        {2, 3, 1},
                                 {5, 7, 0},         {16, 48, 1},      {100, 254, 0},
                                 {1009, 1009, 1},   {4096, 4096, 0},  {5003, 15009, 5},
                                 {10007, 20014, 0}, {9000, 27225, 50}};
    check_sizes(SERIES_NOISE, sizes, COUNT_OF(sizes), 0, N_TEST_ORBITS);
}

TEST(cpu_kernels_follow_every_orbit)
{
    static const Size sizes[] = {{65536, 65536, 0}, {65536, 196608, 1}, {777, 131072, 0}};
    check_sizes(SERIES_NOISE, sizes, COUNT_OF(sizes), 0, N_TEST_ORBITS);
}

TEST(cpu_kernels_take_other_paddings)
{
    static const Size sizes[] = {
        {131072, 196608, 500}, {70001, 327680, 0}, {131072, 524288, 3}, {458752, 458752, 1}};
    check_sizes(SERIES_NOISE, sizes, COUNT_OF(sizes), 1, 1);
}

TEST(cpu_keeps_its_margin_for_bright_and_red_series)
{
    static const Size sizes[] = {{65536, 196608, 0}, {50000, 75000, 1}};
    check_sizes(SERIES_BRIGHT, sizes, COUNT_OF(sizes), 0, 2);
    check_sizes(SERIES_RED, sizes, COUNT_OF(sizes), 0, 2);
}

TEST(cpu_searches_only_the_bins_asked_for)
{
    ScreenSeries series = test_series(SERIES_NOISE, 32768, 65536, 37);
    const Template orbit = circular_template(10, 0.002F, 1);
    static const uint32_t reaches[][2] = {{37, 600}, {38, 609}, {1000, 16001}, {32732, 32732}};
    for (size_t k = 0; k < COUNT_OF(reaches); k++) {
        series.geometry.top = reaches[k][0];
        series.geometry.end = reaches[k][1];
        check_variants(&series, &orbit, 1);
    }
}

TEST(cpu_takes_floors_that_are_far_apart)
{
    const ScreenSeries series = test_series(SERIES_BRIGHT, 65536, 131072, 1);
    const EngineTruth *truth = engine_truth(&series, (Template[]){circular_template(10, 0, 0)}, 1);
    Engine *engine = open_engine(&series, 1);
    engine_truth_set_floor(truth, 0, 5);
    engine_truth_set_floor(truth, 2, INFINITY);
    check_engine_against(engine, truth);
    engine_truth_set_floor(truth, 3, 1e30F);
    check_engine_against(engine, truth);
    engine->close(engine);
}

TEST(cpu_overflows_soundly)
{
    static const Size sizes[] = {{1000, 3001, 1}, {40000, 100000, 0}, {65536, 196608, 0}};
    for (const Size *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        const ScreenSeries series =
            test_series(SERIES_NOISE, size->n_samples, size->padded_length, size->edge);
        Template orbits[N_TEST_ORBITS];
        test_orbits(orbits, &series.geometry);
        Engine *engine = open_engine(&series, 2);
        check_engine_overflow(engine, &series, &orbits[1]);
        check_engine(engine, &series, orbits, 2);
        engine->close(engine);
    }
}

TEST(cpu_reports_a_peak_that_is_out_of_range)
{
    static const uint32_t lengths[] = {65536, 5000};
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        ScreenSeries series = test_series(SERIES_NOISE, lengths[k], lengths[k], 0);
        series.scale *= 1e30;
        ScreenBatch *batch = test_memory(1, sizeof *batch);
        batch->n_items = 1;
        batch->items[0] = (ScreenItem){
            resampler_make((Template[]){circular_template(10, 0, 0)}, &series.geometry),
            {INFINITY, INFINITY, INFINITY, INFINITY, INFINITY}};
        Engine *engine = open_engine(&series, 1);
        CHECK_OK(engine->start(engine, batch, &test_error));
        CHECK(batch->peak_power == INFINITY && batch->n_hits == 0 && !batch->overflowed);
        engine->close(engine);
    }
}

TEST(long_cpu_kernels_at_large_sizes)
{
    static const Size sizes[] = {
        {1 << 20, 1 << 20, 1}, {1 << 21, 1 << 21, 0}, {1 << 22, 3 << 22, 500}};
    check_sizes(SERIES_BRIGHT, sizes, COUNT_OF(sizes), 1, 1);
}

/* So many threads that they must share templates. */
TEST(long_cpu_teams_past_two_to_the_24_samples)
{
    static const uint32_t padded_lengths[] = {1 << 25, 17500000};
    for (size_t k = 0; k < COUNT_OF(padded_lengths); k++) {
        const ScreenSeries series = test_series(SERIES_NOISE, 17000001, padded_lengths[k], 1);
        Engine *engine = open_engine(&series, 64);
        CHECK(engine->granule < 32 && strstr(engine->description, "64 threads"));
        CHECK(check_engine(engine, &series, (Template[]){circular_template(842, 0.137F, 2.1F)}, 1) <
              0.6);
        engine->close(engine);
    }
}

#include "base/vectors.h"
#include "check.h"
#include "cpu/cpu_engine.h"
#include "engine/engine_check.h"

#include <stdio.h>

typedef struct {
    uint32_t n_samples, padded_length, edge;
} Size;

/* Every vector level and both precisions, with errors well inside the margin. */
static void check_variants(const ScreenSeries *series, const Template *orbits, size_t n_orbits)
{
    vector_set_limit(VECTORS_AVX512);
    for (int level = (int)vector_level(); level >= VECTORS_PLAIN; level--) {
        vector_set_limit((VectorLevel)level);
        for (int precision = PRECISION_COARSE; precision <= PRECISION_FINE; precision++) {
            Engine *engine;
            CHECK_OK(cpu_engine_open(&engine, series, (Precision)precision, 1 + (unsigned)level,
                                     &test_error));
            CHECK(engine->precision >= (Precision)precision);
            if (engine->precision == (Precision)precision) {
                const double share = check_engine(engine, series, orbits, n_orbits);
                printf("N %u, %s: %.3f of the margin\n", series->geometry.n_samples,
                       engine->description, share);
                CHECK(share < 0.6);
            }
            engine->close(engine);
        }
    }
}

static void check_sizes(SeriesKind kind, const Size *sizes, size_t n_sizes)
{
    for (const Size *size = sizes; size < sizes + n_sizes; size++) {
        const ScreenSeries series =
            test_series(kind, size->n_samples, size->padded_length, size->edge);
        Template orbits[N_TEST_ORBITS];
        test_orbits(orbits, &series.geometry);
        check_variants(&series, orbits, N_TEST_ORBITS);
    }
}

TEST(cpu_takes_awkward_lengths)
{
    static const Size sizes[] = {{1, 1, 0},         {2, 2, 0},        {2, 3, 1},
                                 {5, 7, 0},         {16, 48, 1},      {100, 254, 0},
                                 {1009, 1009, 1},   {4096, 4096, 0},  {5003, 15009, 5},
                                 {10007, 20014, 0}, {9000, 27225, 50}};
    check_sizes(SERIES_NOISE, sizes, COUNT_OF(sizes));
}

TEST(cpu_overflows_soundly)
{
    static const Size sizes[] = {{1000, 3001, 1}, {40000, 100000, 0}, {32768, 98304, 0}};
    for (const Size *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        const ScreenSeries series =
            test_series(SERIES_NOISE, size->n_samples, size->padded_length, size->edge);
        Template orbits[N_TEST_ORBITS];
        test_orbits(orbits, &series.geometry);
        Engine *engine;
        CHECK_OK(cpu_engine_open(&engine, &series, PRECISION_COARSE, 2, &test_error));
        check_engine_overflow(engine, &series, &orbits[1]);
        check_engine(engine, &series, orbits, 2);
        engine->close(engine);
    }
}

TEST(cpu_kernels_match_on_noise)
{
    static const Size sizes[] = {{65536, 65536, 0},  {65536, 196608, 1},  {131072, 196608, 500},
                                 {70001, 327680, 0}, {131072, 524288, 3}, {777, 131072, 0}};
    check_sizes(SERIES_NOISE, sizes, COUNT_OF(sizes));
}

TEST(cpu_keeps_its_margin_for_bright_and_red_series)
{
    static const Size sizes[] = {{65536, 196608, 0}, {50000, 75000, 1}};
    check_sizes(SERIES_BRIGHT, sizes, COUNT_OF(sizes));
    check_sizes(SERIES_RED, sizes, COUNT_OF(sizes));
}

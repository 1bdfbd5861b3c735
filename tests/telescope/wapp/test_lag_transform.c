#include "base/memory.h"
#include "base/vectors.h"
#include "check.h"
#include "telescope/samples.h"
#include "telescope/wapp/lag_transform.h"
#include "telescope/wapp/van_vleck.h"

#include <stdlib.h>
#include <string.h>

static bool transform_at(VectorLevel level, const LagFormat *format, float *spectra,
                         const uint8_t *dumps, size_t n_dumps)
{
    LagTransform *transform;
    test_caller.vectors = MIN(level, processor_vectors());
    CHECK_OK(lag_transform_open(&transform, format, &test_caller, &test_error));
    void *scratch = allocate_large(lag_transform_scratch_bytes(transform), 1, &test_error);
    CHECK(scratch);
    const size_t dump_bytes = format->n_polarisations * format->n_lags * format->lag_bytes;
    const bool all_good =
        lag_transform_run(transform, spectra, dumps, dump_bytes, n_dumps, scratch);
    free_large(scratch);
    lag_transform_close(transform);
    return all_good;
}

/* Lags reach up to `reach` times lag 0. */
static uint8_t *random_dumps(const LagFormat *format, size_t n_dumps, double reach)
{
    const size_t n_runs = n_dumps * format->n_polarisations;
    uint8_t *dumps = test_memory(n_runs * format->n_lags, format->lag_bytes);
    for (size_t run = 0; run < n_runs; run++) {
        const double zero_lag = (format->n_levels == 3 ? 0.54 : 0.21) + test_uniform(-0.02, 0.02);
        for (size_t j = 0; j < format->n_lags; j++) {
            const double measured = zero_lag * (j == 0 ? 1 : test_uniform(-reach, reach));
            const uint32_t count = (uint32_t)lround(format->bias * (1 + measured));
            memcpy(dumps + (run * format->n_lags + j) * format->lag_bytes, &count,
                   format->lag_bytes);
        }
    }
    return dumps;
}

/* No tables and no FFT. */
static void add_exact_spectrum(double *spectrum, const LagFormat *format, const uint8_t *counts)
{
    const size_t n = format->n_lags, size = format->lag_bytes;
    double power = 0;
    for (size_t j = 0; j < n; j++) {
        const double measured =
            (double)bytes_to_unsigned(counts + j * size, size, false) / format->bias - 1;
        if (j == 0)
            power = van_vleck_power(format->n_levels, measured);
        const double lag =
            power * (j == 0 ? 1 : 2 * van_vleck_correlation(format->n_levels, power, measured));
        for (size_t k = 0; k < n; k++)
            spectrum[k] += lag * cos(PI * (double)j * ((double)k + 0.5) / (double)n);
    }
}

static const LagFormat formats[] = {
    {2, 2, 3, 1, 12732, LAG_WINDOW_NONE},    {7, 1, 3, 2, 99.47, LAG_WINDOW_NONE},
    {16, 1, 9, 1, 198.9, LAG_WINDOW_NONE},   {48, 4, 9, 2, 3.3e7 + 0.3, LAG_WINDOW_NONE},
    {50, 2, 9, 1, 25464.2, LAG_WINDOW_NONE}, {256, 2, 3, 1, 12732.4, LAG_WINDOW_NONE},
    {4096, 4, 3, 1, 6366, LAG_WINDOW_HANN},
};

TEST(lag_transform_matches_the_formulas)
{
    for (const LagFormat *format = formats; format->window == LAG_WINDOW_NONE; format++) {
        const size_t n = format->n_lags;
        const uint8_t *dump = random_dumps(format, 1, 0.3);
        float *spectrum = test_memory(n, sizeof *spectrum);
        double *exact = test_memory(n, sizeof *exact);
        CHECK(transform_at(VECTORS_PLAIN, format, spectrum, dump, 1));
        for (size_t p = 0; p < format->n_polarisations; p++)
            add_exact_spectrum(exact, format, dump + p * n * format->lag_bytes);
        for (size_t k = 0; k < n; k++) /* A dump's own noise is 1e-2 or more. */
            CHECK_CLOSE(spectrum[k], exact[k], 5e-5 * (1 + fabs(exact[k])));
    }
}

TEST(lag_transform_vectors_match_plain_code)
{
    enum { N_DUMPS = 11, SPOILT = 9 };
    for (const LagFormat *format = formats; format < formats + COUNT_OF(formats); format++) {
        const size_t n = format->n_lags;
        uint8_t *dumps = random_dumps(format, N_DUMPS, 1.1);
        memset(dumps + ((SPOILT + 1) * format->n_polarisations - 1) * n * format->lag_bytes, 0,
               format->lag_bytes);
        float *plain = test_memory(N_DUMPS * n, sizeof *plain);
        float *vector = test_memory(N_DUMPS * n, sizeof *vector);
        CHECK(!transform_at(VECTORS_PLAIN, format, plain, dumps, N_DUMPS));
        CHECK(!transform_at(VECTORS_AVX512, format, vector, dumps, N_DUMPS));
        for (size_t i = 0; i < N_DUMPS * n; i++) {
            if (i / n == SPOILT)
                CHECK(isnan(plain[i]) && isnan(vector[i]));
            else /* Roundings, on values of about sqrt(n). */
                CHECK_CLOSE(vector[i], plain[i], 3e-6 * sqrt((double)n));
        }
    }
}

/* The bounds that docs/input-formats.md states. */
TEST(lag_transform_table_is_accurate)
{
    for (int attempt = 0; attempt < 40; attempt++) {
        const unsigned n_levels = attempt % 2 ? 3 : 9;
        const double power = exp2(test_uniform(-2, 2));
        const double zero_lag = van_vleck_zero_lag(n_levels, power);
        VanVleckCurve curve;
        VanVleckTable *table = van_vleck_table_make(n_levels, &test_error);
        CHECK(table && van_vleck_curve(&curve, table, zero_lag));
        free(table);
        CHECK_CLOSE(curve.power / power, 1, 3e-4);
        for (int percent = 1; percent < 100; percent++) {
            const double correlation = percent / 100.0;
            const double u = van_vleck_measured(n_levels, power, correlation) / zero_lag;
            const int piece = (int)(u * u * CURVE_PIECES);
            double gain = 0;
            for (int i = CURVE_TERMS - 1; i >= 0; i--)
                gain = gain * (u * u * CURVE_PIECES - piece) + curve.term[i][piece];
            CHECK_CLOSE(u * gain / curve.power, correlation, percent <= 80 ? 1e-5 : 1e-3);
        }
    }
}

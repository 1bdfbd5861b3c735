#include "base/memory.h"
#include "check.h"
#include "engine_check.h"
#include "screen/cpu/segments.h"

#include <string.h>

enum { LOG_COLUMNS = 9, N_COLUMNS = 1 << LOG_COLUMNS };

static void check_orbit(const StoredSeries *stored, const ScreenSeries *series,
                        const Template *orbit)
{
    const Resampler resampler = resampler_make(orbit, &series->geometry);
    const char **table = test_memory(segment_table_bytes(stored), 1);
    char *patches = test_memory(segment_patches_bytes(stored), 1);
    const double mean = segments_resample(table, patches, stored, &resampler, narrow_to_float);
    double sum = 0;
    for (uint32_t i = 0; i < stored->n_rows * N_COLUMNS; i++) {
        const char *segment =
            table[i % N_COLUMNS / SEGMENT_SAMPLES * segment_table_pitch(stored) + i / N_COLUMNS];
        CHECK((segment != NULL) == (i - i % SEGMENT_SAMPLES < resampler.n_valid));
        if (!segment)
            continue;
        float value;
        memcpy(&value, segment + i % SEGMENT_SAMPLES * sizeof value, sizeof value);
        if (i < resampler.n_valid) {
            CHECK(value ==
                  (float)(series->samples[resampler_source(&resampler, i)] * series->scale));
            sum += value;
        } else {
            CHECK(value == (float)mean);
        }
    }
    CHECK_CLOSE(mean, sum / MAX(resampler.n_valid, 1), 1e-12);
}

TEST(cpu_segments_hold_the_resampled_series)
{
    static const uint32_t lengths[] = {1, 31, 33, 512, 513, 4096, 20011};
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        const ScreenSeries series = test_series(SERIES_RED, lengths[k], 1 << 16, 0);
        StoredSeries stored;
        CHECK_OK(stored_series_init(&stored, &series, LOG_COLUMNS, sizeof(float), narrow_to_float,
                                    &test_error));
        Template orbits[N_TEST_ORBITS];
        test_orbits(orbits, &series.geometry);
        for (size_t orbit = 0; orbit < N_TEST_ORBITS; orbit++)
            check_orbit(&stored, &series, &orbits[orbit]);
        free_large(stored.samples);
    }
}

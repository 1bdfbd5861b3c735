#include "formats/bank_file.h"
#include "formats/workunit.h"
#include "model/resample.h"
#include "scratch_file.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Geometry extremes[] = {{.n_samples = 100, .sample_time_s = MIN_SAMPLE_TIME_S},
                                        {.n_samples = 100, .sample_time_s = MAX_SAMPLE_TIME_S}};
    const char *path = scratch_file(".bank", data, size);
    Bank bank;
    Error err;
    REQUIRE((bank_read(&bank, path, QUIET_CALLER, &err) == STATUS_OK) == (bank.count > 0));
    for (size_t i = 0; i < bank.count; i++) {
        for (size_t e = 0; e < COUNT_OF(extremes); e++) {
            const Template orbit = bank_template(&bank, i);
            const Resampler resampler = resampler_make(&orbit, &extremes[e]);
            REQUIRE(isfinite(resampler_probe(&resampler, MAX_SAMPLES).delay));
            REQUIRE(resampler_source(&resampler, resampler.n_valid) < resampler.n_samples);
        }
    }
    bank_free(&bank);
    remove(path);
    return 0;
}

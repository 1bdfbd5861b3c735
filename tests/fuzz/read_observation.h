#ifndef PERIASTRON_TESTS_FUZZ_READ_OBSERVATION_H
#define PERIASTRON_TESTS_FUZZ_READ_OBSERVATION_H

#include "scratch_file.h"
#include "telescope/reader.h"

#include <math.h>

static inline void require_sound_facts(const Observation *facts)
{
    REQUIRE(facts->n_channels >= 1 && facts->n_channels <= MAX_CHANNELS);
    REQUIRE(facts->sample_time_s > 0 && isfinite(facts->sample_time_s) && isfinite(facts->dm));
    REQUIRE(facts->start.fraction >= 0 && facts->start.fraction < 1);
    REQUIRE(fabs(facts->ra_deg) <= 360 && fabs(facts->dec_deg) <= 90);
    for (uint32_t c = 1; c < facts->n_channels; c++)
        REQUIRE(facts->channel_mhz[c] > 0 && facts->channel_mhz[c] < facts->channel_mhz[c - 1]);
}

/* Opens the input as an observation, and reads both its ends. Its size picks the options. */
static inline void read_observation(const char *extension, const uint8_t *data, size_t size)
{
    static float spectra[2 * MAX_CHANNELS];
    const char *path = scratch_file(extension, data, size);
    const ReaderOptions options = {
        .header_is_enough = true, .flip_band = size % 2, .has_beam = size % 5 == 0, .beam = 3};
    Reader *reader;
    Error err;
    if (reader_open(&reader, &path, 1, &options, QUIET_CALLER, &err) == STATUS_OK) {
        const Observation *facts = reader_observation(reader);
        require_sound_facts(facts);
        const size_t count = (size_t)MIN(facts->n_samples, COUNT_OF(spectra) / facts->n_channels);
        for (int end = 0; end < 2; end++) {
            if (reader_read(reader, end ? facts->n_samples - count : 0, count, spectra, &err))
                break;
            for (size_t i = 0; i < count * facts->n_channels; i++)
                REQUIRE(isfinite(spectra[i]));
        }
    }
    reader_close(reader);
    remove(path);
}

#endif

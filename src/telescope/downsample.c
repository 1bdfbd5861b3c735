#include "telescope/downsample.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

enum { VALUES_PER_READ = 1 << 22, LANES = 16 };

Status observation_downsample(Observation *coarse, const Observation *fine, uint32_t factor,
                              Error *err)
{
    if (factor > fine->n_samples)
        return fail(err, STATUS_BAD_VALUE,
                    "--downsample: %u is more than the observation's %" PRIu64 " samples", factor,
                    fine->n_samples);
    *coarse = *fine;
    coarse->n_samples /= factor;
    coarse->sample_time_s *= factor;
    /* A sample's time is that of its middle, as far as the first sample's was. */
    if (fine->start.day != 0)
        coarse->start = mjd_add_seconds(fine->start, fine->sample_time_s * (factor - 1) / 2);
    return STATUS_OK;
}

static void add_weighted(float *restrict sum, const float *restrict spectrum, size_t n_channels,
                         float weight)
{
    size_t c = 0;
    for (; c + LANES <= n_channels; c += LANES) {
        for (size_t lane = 0; lane < LANES; lane++)
            sum[c + lane] += weight * spectrum[c + lane];
    }
    for (; c < n_channels; c++)
        sum[c] += weight * spectrum[c];
}

Status read_downsampled(Reader *reader, uint32_t factor, uint64_t first, size_t count,
                        float *spectra, Error *err)
{
    if (factor == 1)
        return reader_read(reader, first, count, spectra, err);
    const size_t n_channels = reader_observation(reader)->n_channels, n_fine = count * factor;
    const size_t n_per_read = MIN(VALUES_PER_READ / n_channels, n_fine);
    float *fine = allocate_large(n_per_read * n_channels, sizeof *fine, err);
    if (!fine)
        return STATUS_NO_MEMORY;
    memset(spectra, 0, count * n_channels * sizeof *spectra);
    const float weight = 1 / (float)factor;
    Status status = STATUS_OK;
    for (size_t done = 0; done < n_fine && status == STATUS_OK; done += n_per_read) {
        const size_t n_now = MIN(n_per_read, n_fine - done);
        status = reader_read(reader, first * factor + done, n_now, fine, err);
        for (size_t t = 0; t < n_now && status == STATUS_OK; t++)
            add_weighted(spectra + (done + t) / factor * n_channels, fine + t * n_channels,
                         n_channels, weight);
    }
    free_large(fine);
    return status;
}

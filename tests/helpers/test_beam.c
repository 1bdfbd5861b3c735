#include "test_beam.h"

#include "check.h"
#include "clean/passes.h"
#include "test_device.h"

Observation test_band(uint32_t n_channels, double top_mhz, double bandwidth_mhz, uint64_t n_samples)
{
    double *channel_mhz = test_memory(n_channels, sizeof *channel_mhz);
    for (size_t c = 0; c < n_channels; c++)
        channel_mhz[c] = top_mhz - ((double)c + 0.5) * bandwidth_mhz / n_channels;
    return (Observation){.sample_time_s = 64e-6,
                         .n_samples = n_samples,
                         .n_channels = n_channels,
                         .channel_mhz = channel_mhz,
                         .channel_width_mhz = bandwidth_mhz / n_channels};
}

const Level *test_levels(const Observation *observation)
{
    const size_t count = observation->n_channels * observation->n_samples;
    Level *levels = test_memory(count, sizeof *levels);
    for (size_t i = 0; i < count; i++)
        levels[i] = (Level)((int)(test_random() % (2 * LARGEST_LEVEL + 1)) - LARGEST_LEVEL);
    return levels;
}

Part test_part(const TestBeam *beam, uint64_t first)
{
    const size_t n_channels = beam->observation->n_channels;
    const size_t n_samples = beam->observation->n_samples;
    const size_t width = beam->lead + beam->longest_part + beam->reach;
    const size_t stride = window_stride(width);
    Level *levels = test_memory(n_channels * stride, sizeof *levels);
    for (size_t i = 0; i < n_channels * stride; i++) {
        const size_t column = i % stride, t = first + column - beam->lead;
        if (column >= width)
            levels[i] = LARGEST_LEVEL; /* Must never count. */
        else if (t < n_samples)
            levels[i] = beam->levels[i / stride * n_samples + t];
    }
    Part part = {{levels, .n_channels = n_channels, .width = width, .stride = stride},
                 beam->lead,
                 first,
                 MIN(beam->longest_part, n_samples - first),
                 .is_last = first + beam->longest_part >= n_samples};
    for (size_t i = 0; part.is_last && i < n_channels * n_samples; i++)
        part.total += beam->levels[i];
    return part;
}

Part test_part_on_device(const TestBeam *beam, uint64_t first, Session *session)
{
    Part part = test_part(beam, first);
    Window *window = &part.window;
    const size_t n_bytes = window->n_channels * window->stride * sizeof(Level);
    CHECK_OK(test_kit_holding(&window->kit, &window->buffer, session, (void *)window->levels,
                              n_bytes / sizeof(float)));
    window->levels = NULL;
    return part;
}

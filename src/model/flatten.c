#include "model/flatten.h"

#include <math.h>
#include <string.h>

static size_t count_below(const double *sorted, size_t count, double value)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = (low + count) / 2;
        if (sorted[middle] < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void running_median_plain(double *medians, size_t n_medians, const double *values, uint32_t box,
                          double *window)
{
    size_t count = 0;
    for (size_t i = 0, next = 0; i < n_medians; i++) {
        for (; count < box; count++, next++) {
            const size_t at = count_below(window, count, values[next]);
            memmove(window + at + 1, window + at, (count - at) * sizeof *window);
            window[at] = values[next];
        }
        medians[i] = 0.5 * (window[(box - 1) / 2] + window[box / 2]);
        const size_t at = count_below(window, count--, values[i]);
        memmove(window + at, window + at + 1, (count - at) * sizeof *window);
    }
}

void flatten_spectrum_plain(Amplitude *bins, uint32_t n_bins, uint32_t box, double negligible_power,
                            double *scratch)
{
    const uint32_t edge = (box + 1) / 2;
    if (n_bins <= 2 * edge)
        return;
    double *powers = scratch, *medians = powers + n_bins, *window = medians + n_bins;
    for (uint32_t k = 0; k < n_bins; k++)
        powers[k] = k == 0 && box > 0 ? 0 : bins[k].re * bins[k].re + bins[k].im * bins[k].im;
    if (box > 0)
        running_median_plain(medians, n_bins - 2 * edge, powers, box, window);
    for (uint32_t k = edge; k < n_bins - edge; k++) {
        const double level = box > 0 ? medians[k - edge] : powers[k];
        const double gain = level <= negligible_power ? 0
                            : box > 0                 ? sqrt(MEDIAN_NOISE_POWER / level)
                                                      : 1;
        bins[k] = (Amplitude){gain * bins[k].re, gain * bins[k].im};
    }
}

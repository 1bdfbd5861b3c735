#include "telescope/repair.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW_SAMPLES = 1024, MAX_WINDOW_VALUES = 1 << 21, SPREAD_WINDOWS = 32 };

size_t find_missing(const float *values, size_t count)
{
    size_t i = 0;
    while (i < count && isfinite(values[i]))
        i++;
    return i;
}

static size_t window_samples(const Repairer *repairer)
{
    return MIN(WINDOW_SAMPLES, MAX_WINDOW_VALUES / repairer->facts->n_channels);
}

static Status make_room(Repairer *repairer, Error *err)
{
    const size_t n_channels = repairer->facts->n_channels, n_rows = window_samples(repairer);
    if (!repairer->window)
        repairer->window = allocate((n_rows + 2) * n_channels, sizeof(float), err);
    if (!repairer->sums)
        repairer->sums = allocate(2 * n_channels, sizeof(double), err);
    if (!repairer->window || !repairer->sums)
        return STATUS_NO_MEMORY;
    repairer->local_means = repairer->window + n_rows * n_channels;
    repairer->overall_means = repairer->local_means + n_channels;
    repairer->counts = repairer->sums + n_channels;
    return STATUS_OK;
}

/* Averages over the windows first_window, first_window + step and so on, below end_window. A
 * channel without values gets NaN. */
static Status average(float *means, Repairer *repairer, uint64_t first_window, uint64_t end_window,
                      uint64_t step, Error *err)
{
    const size_t n_channels = repairer->facts->n_channels, length = window_samples(repairer);
    memset(repairer->sums, 0, 2 * n_channels * sizeof(double));
    for (uint64_t window = first_window; window < end_window; window += step) {
        const size_t count = (size_t)MIN(length, repairer->facts->n_samples - window * length);
        TRY(repairer->read_unrepaired(repairer->context, window * length, count, repairer->window,
                                      err));
        for (const float *row = repairer->window; row < repairer->window + count * n_channels;
             row += n_channels) {
            for (size_t c = 0; c < n_channels; c++) {
                repairer->sums[c] += isfinite(row[c]) ? row[c] : 0;
                repairer->counts[c] += isfinite(row[c]) ? 1 : 0;
            }
        }
    }
    for (size_t c = 0; c < n_channels; c++)
        means[c] = repairer->counts[c] > 0 ? (float)(repairer->sums[c] / repairer->counts[c]) : NAN;
    return STATUS_OK;
}

static Status find_overall_means(Repairer *repairer, Error *err)
{
    const uint64_t n_windows = (repairer->facts->n_samples - 1) / window_samples(repairer) + 1;
    TRY(average(repairer->overall_means, repairer, 0, n_windows, n_windows / SPREAD_WINDOWS + 1,
                err));
    for (size_t c = 0; c < repairer->facts->n_channels; c++) {
        if (isfinite(repairer->overall_means[c]))
            repairer->has_overall_means = true;
        else
            repairer->overall_means[c] = 0;
    }
    if (repairer->has_overall_means)
        return STATUS_OK;
    return fail(err, repairer->facts->format == FORMAT_MEMORY ? STATUS_BAD_VALUE : STATUS_FILE,
                "%s: no valid samples were found: %s", repairer->path,
                repairer->facts->format == FORMAT_WAPP
                    ? "lag 0 is impossible throughout, so the header does not fit the data"
                    : "they are NaN or infinite throughout");
}

static Status find_local_means(Repairer *repairer, uint64_t sample, Error *err)
{
    const uint64_t window = sample / window_samples(repairer);
    const uint64_t end = (window + 1) * window_samples(repairer);
    if (repairer->local_end == end)
        return STATUS_OK;
    repairer->local_end = 0;
    TRY(average(repairer->local_means, repairer, window, window + 1, 1, err));
    for (size_t c = 0; c < repairer->facts->n_channels; c++) {
        if (isfinite(repairer->local_means[c]))
            continue;
        if (!repairer->has_overall_means)
            TRY(find_overall_means(repairer, err));
        repairer->local_means[c] = repairer->overall_means[c];
    }
    repairer->local_end = end;
    return STATUS_OK;
}

Status repair_spectra(Repairer *repairer, uint64_t first, size_t count, float *spectra, Error *err)
{
    TRY(make_room(repairer, err));
    const size_t n_channels = repairer->facts->n_channels;
    for (size_t t = 0; t < count; t++) {
        float *spectrum = spectra + t * n_channels;
        size_t c = find_missing(spectrum, n_channels);
        if (c < n_channels)
            TRY(find_local_means(repairer, first + t, err));
        for (; c < n_channels; c++) {
            if (!isfinite(spectrum[c]))
                spectrum[c] = repairer->local_means[c];
        }
    }
    return STATUS_OK;
}

void repairer_free(Repairer *repairer)
{
    free(repairer->window);
    free(repairer->sums);
    *repairer = (Repairer){0};
}

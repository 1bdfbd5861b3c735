#include "search/telescope_settings.h"

#include <math.h>

#define LOWEST_SPIN_HZ 1.0
#define FEWEST_CYCLES 3.0
/* A running median over fewer independent bins more than doubles the false alarms. */
enum { NARROWEST_SOUND_MEDIAN = 300 };

double default_padding(uint32_t n_samples)
{
    const double cheap_length = 3 << 19;
    return fmin(fmax(cheap_length / n_samples, 2), 10);
}

static uint32_t box_for_low_spins(uint32_t n_samples, double sample_time_s, uint32_t padded_length)
{
    const double default_edge = DEFAULT_SEARCH_SETTINGS.box / 2.0;
    const double spin_edge = floor(LOWEST_SPIN_HZ * padded_length * sample_time_s);
    const double cycles_edge = round(FEWEST_CYCLES * padded_length / n_samples);
    const uint32_t edge = (uint32_t)fmax(fmin(spin_edge, default_edge), cycles_edge);
    return MIN(2 * edge, padded_length / 2 + 1);
}

SearchSettings telescope_settings(const SearchSettings *asked, bool box_given, uint32_t n_samples,
                                  double sample_time_s)
{
    SearchSettings settings = *asked;
    settings.padded_length =
        next_tuned_length((uint32_t)fmax(round(asked->padding * n_samples), 2));
    if (!box_given)
        settings.box = box_for_low_spins(n_samples, sample_time_s, settings.padded_length);
    if (!box_given || asked->noise == NOISE_UNMEASURED)
        settings.noise = NOISE_SMOOTH_CURVE;
    return settings;
}

void series_fit_for_median(Series *series, const SearchSettings *settings, const Caller *caller)
{
    if ((double)settings->box * series->n_samples / settings->padded_length <
        NARROWEST_SOUND_MEDIAN)
        log_line(caller, LOG_WARN,
                 "a running median of %u bins makes noise look more significant than it is; "
                 "leave out -B for sound significances",
                 settings->box);
    double mean = 0, squares = 0;
    for (size_t i = 0; i < series->n_samples; i++)
        mean += series->samples[i];
    mean /= series->n_samples;
    for (size_t i = 0; i < series->n_samples; i++)
        squares += (series->samples[i] - mean) * (series->samples[i] - mean);
    const double gain = squares > 0 ? sqrt(settings->padded_length / squares) : 0;
    for (size_t i = 0; i < series->n_samples; i++)
        series->samples[i] = (float)((series->samples[i] - mean) * gain);
}

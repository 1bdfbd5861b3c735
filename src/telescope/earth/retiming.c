#include "telescope/earth/retiming.h"

#include "base/memory.h"

#include <gsl/gsl_fit.h>
#include <math.h>
#include <stdlib.h>

/* A smaller bend is left alone. */
static const double LEAST_BEND_SAMPLES = 0.125;

static double most_bend_samples(const Observation *facts)
{
    const double duration_s = observation_duration_s(facts);
    return facts->barycentred
               ? 0
               : MAX_SITE_ACCELERATION_PER_S * duration_s * duration_s / 8 / facts->sample_time_s;
}

bool observation_may_need_steadying(const Observation *facts)
{
    return most_bend_samples(facts) > 0.9; /* See moving_samples_helps(). */
}

double retiming_lag_s(const Retiming *retiming, double time_s)
{
    const DelayTable *delays = &retiming->delays;
    double lag_s = 0;
    for (int step = 0; step < 3 && delays->delays_s; step++)
        lag_s = (retiming->rate - 1) * time_s -
                (delay_table_at(delays, time_s + lag_s) - delays->delays_s[0]);
    return lag_s;
}

/* In whole samples. */
static int64_t lag_of(const Retiming *retiming, uint64_t sample)
{
    const double sample_time_s = retiming->sample_time_s;
    const int64_t lag =
        llround(retiming_lag_s(retiming, (double)sample * sample_time_s) / sample_time_s);
    return MAX(MIN(lag, (int64_t)(retiming->n_recorded - 1) - (int64_t)sample), -(int64_t)sample);
}

size_t retiming_stretch(const Retiming *retiming, uint64_t first, size_t most, uint64_t *recorded)
{
    *recorded = first;
    if (!retiming->moves_samples)
        return most;
    const int64_t lag = lag_of(retiming, first);
    *recorded = (uint64_t)((int64_t)first + lag);
    /* The lag turns round only at the table's points, so none is missed between two of them. */
    const double step_samples = retiming->delays.step_s / retiming->sample_time_s;
    const double next_point = (floor((double)first / step_samples) + 1) * step_samples;
    size_t same = 1,
           different = (size_t)fmin((double)most, fmax(next_point - (double)first, 1)) + 1;
    for (size_t count = different - 1; same + 1 < different; count = (same + different) / 2)
        *(lag_of(retiming, first + count - 1) == lag ? &same : &different) = count;
    return same;
}

double retiming_rounding_s(const Retiming *retiming, uint64_t sample)
{
    return (retiming->moves_samples ? (double)lag_of(retiming, sample) : 0) *
               retiming->sample_time_s -
           retiming_lag_s(retiming, (double)sample * retiming->sample_time_s);
}

static Status move_to_barycentre(Retiming *retiming, Observation *facts, Error *err)
{
    const double rate = delay_table_rate(&retiming->delays);
    if (!(retiming->channel_mhz = allocate(facts->n_channels, sizeof(double), err)))
        return STATUS_NO_MEMORY;
    for (uint32_t c = 0; c < facts->n_channels; c++)
        retiming->channel_mhz[c] = facts->channel_mhz[c] / rate;
    facts->channel_mhz = retiming->channel_mhz;
    facts->channel_width_mhz /= rate;
    facts->bandwidth_mhz /= rate;
    facts->start = mjd_add_seconds(facts->start, retiming->delays.delays_s[0]);
    facts->n_samples = (uint64_t)llround((double)facts->n_samples * rate);
    facts->barycentred = retiming->moves_samples = true;
    return STATUS_OK;
}

/* A search absorbs the straight part of the lag, and whole samples leave an error of their own. The
 * two are equal for a parabola about one sample high. */
static bool moving_samples_helps(const Retiming *retiming, double duration_s)
{
    enum { N_POINTS = 64 };
    double times_s[N_POINTS], lags_s[N_POINTS], unused[5], squares;
    for (size_t i = 0; i < N_POINTS; i++) {
        times_s[i] = duration_s * ((double)i + 0.5) / N_POINTS;
        lags_s[i] = retiming_lag_s(retiming, times_s[i]);
    }
    gsl_fit_linear(times_s, 1, lags_s, 1, N_POINTS, unused, unused + 1, unused + 2, unused + 3,
                   unused + 4, &squares);
    return squares / N_POINTS > pow(retiming->sample_time_s, 2) / 12;
}

Status retiming_make(Retiming *retiming, Observation *facts, SampleClock clock, Error *err)
{
    *retiming = (Retiming){
        .rate = 1, .sample_time_s = facts->sample_time_s, .n_recorded = facts->n_samples};
    if (clock == CLOCK_AS_RECORDED || facts->barycentred ||
        (clock == CLOCK_STEADY && most_bend_samples(facts) < LEAST_BEND_SAMPLES))
        return STATUS_OK;
    Sightline line;
    const unsigned lacks = sightline_make(&line, facts);
    char text[LACKS_TEXT_BYTES];
    if (lacks)
        return clock == CLOCK_STEADY ? STATUS_OK
                                     : fail(err, STATUS_BAD_VALUE, "cannot be barycentred: %s",
                                            sightline_lacks_format(text, lacks));
    TRY(delay_table_make(&retiming->delays, &line, observation_duration_s(facts), err));
    if (clock == CLOCK_BARYCENTRIC)
        return move_to_barycentre(retiming, facts, err);
    retiming->rate = delay_table_rate(&retiming->delays);
    retiming->moves_samples = moving_samples_helps(retiming, observation_duration_s(facts));
    facts->is_steadied = true;
    return STATUS_OK;
}

void retiming_free(Retiming *retiming)
{
    free(retiming->delays.delays_s);
    free(retiming->channel_mhz);
    *retiming = (Retiming){0};
}

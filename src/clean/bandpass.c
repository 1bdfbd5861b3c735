#include "clean/bandpass.h"

#include "base/status.h"
#include "model/robust.h"

#include <gsl/gsl_statistics_float.h>
#include <math.h>
#include <string.h>

/* Levels follow the data this slowly, which leaves spins of 1 Hz and more untouched. */
#define FOLLOW_TIME_S 2.0
#define FASTEST_FOLLOWING 0.25
/* A change that lasts this long is the channel's new state, such as after a gain step. */
#define SETTLING_TIME_S 0.5
#define OUTLIER_SIGMAS 6.0F
/* Over the range that pulses give three channels in four. */
#define PULSE_LEEWAY 1.5F
/* In variance, against the median of the nearest channels. */
#define LOUDER_THAN_NEIGHBOURS 4.0F
#define QUIETER_THAN_NEIGHBOURS 64.0F

enum { LANES = 16, N_NEIGHBOURS = 9, LEAST_CHANNELS_TO_COMPARE = 8, LEAST_SAMPLES_TO_JUDGE = 128 };

typedef struct {
    float sum[LANES], squares[LANES], products[LANES], previous[LANES];
} LaneSums;

static inline void lane_sums_add(LaneSums *restrict sums, const float *restrict values,
                                 const float *restrict origin, size_t n_lanes)
{
    for (size_t lane = 0; lane < n_lanes; lane++) {
        const float value = values[lane] - origin[lane];
        sums->sum[lane] += value;
        sums->squares[lane] += value * value;
        sums->products[lane] += value * sums->previous[lane];
        sums->previous[lane] = value;
    }
}

ChannelMoments channel_moments_of(const ChannelSums *sums, size_t n_measured)
{
    const float n = (float)MAX(n_measured, 1), mean = sums->sum / n;
    const float variance = sums->squares / n - mean * mean;
    if (!isnormal(variance) || variance < 0)
        return (ChannelMoments){0};
    const float covariance = sums->products / n - mean * mean;
    return (ChannelMoments){sums->origin + mean, variance, covariance / variance};
}

void channel_sums_measure(ChannelSums *measured, const float *spectra, size_t count,
                          size_t n_channels, const bool *skipped)
{
    /* Enough channels at a time to read long runs of memory, and few enough for the stack. */
    enum { N_GROUPS = 16, SPAN = N_GROUPS * LANES };
    size_t first = 0;
    for (size_t t = count; t-- > 0;)
        first = skipped[t] ? first : t;
    for (size_t start = 0; start < n_channels; start += SPAN) {
        const size_t width = MIN(SPAN, n_channels - start), n_whole = width / LANES;
        const float *origin = spectra + first * n_channels + start;
        LaneSums sums[N_GROUPS] = {0};
        for (size_t t = first; t < count; t++) {
            if (skipped[t])
                continue;
            const float *values = spectra + t * n_channels + start;
            for (size_t g = 0; g < n_whole; g++)
                lane_sums_add(&sums[g], values + g * LANES, origin + g * LANES, LANES);
            if (n_whole < N_GROUPS)
                lane_sums_add(&sums[n_whole], values + n_whole * LANES, origin + n_whole * LANES,
                              width % LANES);
        }
        for (size_t c = 0; c < width; c++) {
            const LaneSums *group = &sums[c / LANES];
            const size_t lane = c % LANES;
            measured[start + c] = (ChannelSums){origin[c], group->sum[lane], group->squares[lane],
                                                group->products[lane]};
        }
    }
}

static void start_channel(ChannelState *channel, const ChannelMoments *moments, size_t n_chunks,
                          size_t stride, float *scratch)
{
    size_t n_live = 0;
    for (size_t k = 0; k < n_chunks; k++) {
        if (moments[k * stride].variance > 0)
            scratch[n_live++] = moments[k * stride].mean;
    }
    if (n_live == 0)
        return;
    channel->level = median_of(scratch, n_live);
    for (size_t k = 0, i = 0; k < n_chunks; k++) {
        if (moments[k * stride].variance > 0)
            scratch[i++] = moments[k * stride].variance;
    }
    channel->variance = median_of(scratch, n_live);
    channel->n_chunks = (uint32_t)n_live;
}

static bool is_unlike_neighbours(const Bandpass *band, size_t c)
{
    const size_t first = MIN(c - MIN(c, N_NEIGHBOURS / 2), band->n_channels - N_NEIGHBOURS);
    float variances[N_NEIGHBOURS];
    size_t count = 0;
    for (size_t i = first; i < first + N_NEIGHBOURS; i++) {
        if (band->channels[i].n_chunks > 0)
            variances[count++] = band->channels[i].variance;
    }
    if (count <= N_NEIGHBOURS / 2)
        return false;
    const float ratio = band->channels[c].variance / median_of(variances, count);
    return ratio > LOUDER_THAN_NEIGHBOURS || ratio < 1 / QUIETER_THAN_NEIGHBOURS;
}

void bandpass_begin_batch(Bandpass *band, const ChannelMoments *moments, size_t n_chunks,
                          MaskRule rule)
{
    memset(band->leeway, 0, sizeof band->leeway);
    for (size_t c = 0; c < band->n_channels; c++) {
        band->channels[c].stood_out = false;
        if (band->channels[c].n_chunks == 0 && !band->channels[c].ignored)
            start_channel(&band->channels[c], moments + c, n_chunks, band->n_channels,
                          band->scratch);
    }
    if (rule == MASK_NOTHING || band->n_channels < N_NEIGHBOURS)
        return;
    for (size_t c = 0; c < band->n_channels; c++)
        band->channels[c].unlike_neighbours = is_unlike_neighbours(band, c);
}

/* Scaled so that white Gaussian noise scatters by 1 / sqrt(samples). */
static float sign_value(Sign sign, const ChannelState *channel, const ChannelMoments *moments)
{
    const float bound = 1e6F;
    float value = moments->correlation;
    if (sign == SIGN_OFFSET)
        value = (moments->mean - channel->level) / sqrtf(channel->variance);
    else if (sign == SIGN_NOISE)
        value = (moments->variance / channel->variance - 1) / sqrtf(2);
    return MAX(MIN(value, bound), -bound);
}

static bool is_live(const ChannelState *channel, const ChannelMoments *moments)
{
    return channel->n_chunks > 0 && moments->variance > 0;
}

bool bandpass_has_many_outliers(const Bandpass *band)
{
    size_t n_live = 0, n_outliers = 0;
    for (size_t c = 0; c < band->n_channels; c++) {
        n_live += band->channels[c].n_chunks > 0;
        n_outliers += band->channels[c].stood_out;
    }
    return 8 * n_outliers > n_live;
}

/* From a channel's faintest chunk to its brightest. Lost data raise the variance too, but dim. */
static float rise_of(Sign sign, const ChannelState *channel, const ChannelMoments *moments,
                     size_t n_chunks, size_t stride)
{
    const ChannelMoments *faintest = NULL, *brightest = NULL;
    for (size_t k = 0; k < n_chunks; k++) {
        const ChannelMoments *chunk = &moments[k * stride];
        if (!is_live(channel, chunk))
            continue;
        faintest = faintest && faintest->mean < chunk->mean ? faintest : chunk;
        brightest = brightest && brightest->mean > chunk->mean ? brightest : chunk;
    }
    if (!faintest || !brightest || brightest->variance < faintest->variance)
        return 0;
    return fabsf(sign_value(sign, channel, brightest) - sign_value(sign, channel, faintest));
}

void bandpass_allow_for_pulses(Bandpass *band, const ChannelMoments *moments, size_t n_chunks)
{
    for (Sign sign = 0; sign < N_SIGNS; sign++) {
        size_t count = 0;
        for (size_t c = 0; c < band->n_channels; c++)
            if (band->channels[c].n_chunks > 0)
                band->scratch[count++] =
                    rise_of(sign, &band->channels[c], moments + c, n_chunks, band->n_channels);
        if (count > 0)
            band->leeway[sign] =
                PULSE_LEEWAY * gsl_stats_float_select(band->scratch, 1, count, count / 4);
    }
}

/* What all channels do together is not one channel's fault, so they are judged against each other.
 * With too few of them, nothing is an outlier. */
static RobustSpread usual_sign(const Bandpass *band, Sign sign, const ChannelMoments *moments,
                               size_t n_measured)
{
    size_t count = 0;
    for (size_t c = 0; c < band->n_channels; c++) {
        if (is_live(&band->channels[c], &moments[c]))
            band->scratch[count++] = sign_value(sign, &band->channels[c], &moments[c]);
    }
    if (count < LEAST_CHANNELS_TO_COMPARE)
        return (RobustSpread){0, INFINITY};
    RobustSpread usual = robust_spread(band->scratch, count);
    usual.sigma =
        fmaxf(usual.sigma, 1 / sqrtf((float)n_measured)) + band->leeway[sign] / OUTLIER_SIGMAS;
    return usual;
}

/* Notes it in the channel too. */
static bool stands_out(const RobustSpread usual[N_SIGNS], ChannelState *channel,
                       const ChannelMoments *moments)
{
    for (Sign sign = 0; sign < N_SIGNS; sign++) {
        const float deviation = fabsf(sign_value(sign, channel, moments) - usual[sign].centre);
        if (deviation > OUTLIER_SIGMAS * usual[sign].sigma)
            return channel->stood_out = true;
    }
    return false;
}

/* Too far from the channel's state to be noise or drift, whatever the others do. */
static bool is_wild(const ChannelState *channel, const ChannelMoments *moments)
{
    const float ratio = moments->variance / channel->variance;
    return fabsf(sign_value(SIGN_OFFSET, channel, moments)) > 1 || ratio > 3 || ratio < 1.0F / 3;
}

static bool is_wild_by_a_pulse(const Bandpass *band, const ChannelState *channel,
                               const ChannelMoments *moments)
{
    return fabsf(sign_value(SIGN_OFFSET, channel, moments)) < band->leeway[SIGN_OFFSET] &&
           fabsf(sign_value(SIGN_NOISE, channel, moments)) < band->leeway[SIGN_NOISE] &&
           is_wild(channel, moments);
}

static ChannelScale steady_scale(const ChannelState *channel)
{
    return (ChannelScale){channel->level, 0, 1 / sqrtf(channel->variance)};
}

/* The level moves along a ramp, since a step in every chunk would look like a pulsar. */
static ChannelScale follow_channel(ChannelState *channel, const ChannelMoments *moments,
                                   double chunk_s)
{
    channel->n_chunks++;
    channel->n_wild = 0;
    const double pace = MAX(chunk_s / FOLLOW_TIME_S, 1.0 / channel->n_chunks);
    const float share = (float)MIN(pace, FASTEST_FOLLOWING);
    channel->variance += share * (moments->variance - channel->variance);
    ChannelScale scale = steady_scale(channel);
    scale.rise = share * moments->mean - share * channel->level;
    channel->level += scale.rise;
    return scale;
}

static void note_wild_chunk(ChannelState *channel, const ChannelMoments *moments, double chunk_s)
{
    if (++channel->n_wild < MAX(2, SETTLING_TIME_S / chunk_s))
        return;
    channel->level = moments->mean;
    channel->variance = moments->variance;
    channel->n_chunks = 1;
    channel->n_wild = 0;
}

bool bandpass_follow(Bandpass *band, ChannelScale *scales, const ChannelMoments *moments,
                     size_t n_measured, MaskRule rule)
{
    const bool judged = n_measured >= LEAST_SAMPLES_TO_JUDGE;
    RobustSpread usual[N_SIGNS] = {0};
    for (Sign sign = 0; sign < N_SIGNS && judged && rule != MASK_NOTHING; sign++)
        usual[sign] = usual_sign(band, sign, moments, n_measured);
    bool lenient = false;
    for (size_t c = 0; c < band->n_channels; c++) {
        ChannelState *channel = &band->channels[c];
        bool masked = channel->unlike_neighbours;
        if (channel->n_chunks == 0 || (judged && moments[c].variance == 0)) {
            masked = true;
        } else if (!judged || is_wild_by_a_pulse(band, channel, &moments[c])) {
            scales[c] = steady_scale(channel);
        } else if (rule == MASK_NOTHING) {
            scales[c] = follow_channel(channel, &moments[c], band->chunk_s);
        } else if (is_wild(channel, &moments[c])) {
            masked = masked || rule == MASK_ALL || stands_out(usual, channel, &moments[c]);
            lenient |= !masked;
            scales[c] = steady_scale(channel);
            note_wild_chunk(channel, &moments[c], band->chunk_s);
        } else {
            masked = masked || stands_out(usual, channel, &moments[c]);
            scales[c] = follow_channel(channel, &moments[c], band->chunk_s);
        }
        if (masked)
            scales[c] = (ChannelScale){0};
    }
    return lenient;
}

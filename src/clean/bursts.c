#include "clean/bursts.h"

#include "base/status.h"
#include "model/robust.h"

#include <math.h>
#include <string.h>

#define BURST_SIGMAS 6.0F
#define LAG_SIGMAS 2.0
#define LEAST_SHARE_OF_A_HALF 0.2
/* In one sample. What is brighter does too much harm to get the benefit of the doubt. */
#define BRIGHT_SIGMAS 30.0
/* No few bursts decide for a pool, and it is asked so often that chance must be well ruled out. */
#define MOST_SIGMAS_OF_ONE 2.5
#define POOLED_SIGMAS 3.3
enum { WIDEST_BURST = 256, WIDTH_STEP = 4, LEAST_WINDOWS = 16, ENOUGH_WINDOWS = 2048 };

static float window_mean(const float *sum, size_t first, size_t width)
{
    float total = 0;
    for (size_t t = first; t < first + width; t++)
        total += sum[t];
    return total / (float)width;
}

static void flag_windows(bool *in_burst, float *sum, float *scratch, size_t count, size_t width,
                         float least_sigma)
{
    const size_t n_windows = count / width, n_drawn = MIN(n_windows, ENOUGH_WINDOWS);
    for (size_t i = 0; i < n_drawn; i++)
        scratch[i] = window_mean(sum, i * n_windows / n_drawn * width, width);
    const RobustSpread noise = robust_spread(scratch, n_drawn);
    /* A wide burst must be stronger, or its lag would be too vague to tell it from a pulse. */
    const float sigmas = BURST_SIGMAS * powf((float)MAX(width / WIDTH_STEP, 1), 0.25F);
    const float limit = sigmas * fmaxf(noise.sigma, least_sigma / sqrtf((float)width));
    for (size_t first = 0; first + width <= count; first += width) {
        const float excess = window_mean(sum, first, width) - noise.centre;
        if (fabsf(excess) <= limit)
            continue;
        /* Cut back, so that a strong short burst does not take the wider windows with it. */
        for (size_t t = first; t < first + width; t++) {
            in_burst[t] = true;
            sum[t] = noise.centre + copysignf(limit, excess);
        }
    }
}

static RobustSpread noise_of(const float *sum, size_t count, float *scratch)
{
    const size_t n_drawn = MIN(count, ENOUGH_WINDOWS);
    for (size_t i = 0; i < n_drawn; i++)
        scratch[i] = sum[i * count / n_drawn];
    return robust_spread(scratch, n_drawn);
}

typedef struct {
    double total, peak_sigmas;
    double centroid, centroid_error; /* In samples. */
} Excess;

static Excess excess_of(const float *sum, RobustSpread noise, size_t first, size_t end)
{
    Excess excess = {0};
    const double n = (double)(end - first);
    for (size_t t = first; t < end; t++) {
        const double value = sum[t] - noise.centre;
        excess.total += value;
        excess.centroid += value * ((double)(t - first) - (n - 1) / 2);
        excess.peak_sigmas = fmax(excess.peak_sigmas, fabs(value) / noise.sigma);
    }
    excess.centroid /= excess.total;
    excess.centroid_error = noise.sigma * sqrt(n * n * n / 12) / excess.total;
    return excess;
}

/* Spikes of different colours can shift a centroid too, but they line up best with no lag. */
static bool matches_better_later(const HalfBands *halves, const RobustSpread noise[2], size_t first,
                                 size_t end, double lag)
{
    const size_t shift = (size_t)fmin(round(lag), (double)(end - first));
    double gain = 0;
    for (size_t t = first; t < end; t++) {
        const double later = t + shift < end ? halves->lower[t + shift] : noise[1].centre;
        gain += (halves->upper[t] - noise[0].centre) * (later - halves->lower[t]);
    }
    return gain > 0;
}

typedef enum { INTERFERENCE, PERHAPS_PART_OF_A_PULSE, WHOLE_PULSE } Verdict;

/* A bright pulsar's sweep can stand out in the undelayed sum too. A part of it lies in one half of
 * the band, and the whole of it comes later in the lower half. */
static Verdict judge(const HalfBands *halves, const RobustSpread noise[2], size_t first, size_t end)
{
    const size_t margin = (end - first) / 4 + 1;
    first -= MIN(first, margin);
    end = MIN(end + margin, halves->count);
    const Excess upper = excess_of(halves->upper, noise[0], first, end);
    const Excess lower = excess_of(halves->lower, noise[1], first, end);
    const double total = upper.total + lower.total;
    const bool is_bright = fmax(upper.peak_sigmas, lower.peak_sigmas) > BRIGHT_SIGMAS;
    if (total <= 0)
        return INTERFERENCE;
    if (fmin(upper.total, lower.total) < LEAST_SHARE_OF_A_HALF * total)
        return is_bright ? INTERFERENCE : PERHAPS_PART_OF_A_PULSE;
    const double lag = lower.centroid - upper.centroid;
    const double error = hypot(upper.centroid_error, lower.centroid_error);
    const bool comes_later = lag > fmax(LAG_SIGMAS * error, 0.5) &&
                             (!is_bright || matches_better_later(halves, noise, first, end, lag));
    return comes_later ? WHOLE_PULSE : INTERFERENCE;
}

/* A burst with its wings, of which only the brightest samples may have been flagged. */
typedef struct {
    size_t first, end, width_class;
    double lag, error; /* The error is 0 if it is no brightening of both halves. */
} Pulse;

static double total_in(const HalfBands *halves, const RobustSpread noise[2], size_t first,
                       size_t end)
{
    double total = 0;
    for (size_t t = first; t < end; t++)
        total += halves->upper[t] - noise[0].centre + halves->lower[t] - noise[1].centre;
    return total;
}

/* Moves either end while that raises the signal-to-noise ratio. */
static Pulse pulse_around(const HalfBands *halves, const RobustSpread noise[2], size_t first,
                          size_t end)
{
    double total = total_in(halves, noise, first, end);
    for (bool has_moved = total > 0; has_moved;) {
        has_moved = false;
        for (unsigned move = 0; move < 4 && !has_moved; move++) {
            const size_t step = (end - first) / 6 + 1;
            const bool at_start = move % 2, grows = move < 2;
            if (step > (!grows ? end - first - 1 : at_start ? first : halves->count - end))
                continue;
            const size_t edge = at_start ? first : end,
                         from = at_start == grows ? edge - step : edge;
            const double moved =
                total + (grows ? 1 : -1) * total_in(halves, noise, from, from + step);
            const size_t length = grows ? end - first + step : end - first - step;
            has_moved = moved / sqrt((double)length) > 1.001 * total / sqrt((double)(end - first));
            if (has_moved) {
                total = moved;
                *(at_start ? &first : &end) = from == edge ? edge + step : from;
            }
        }
    }
    const size_t margin = (end - first) / 4 + 1;
    Pulse pulse = {first - MIN(first, margin), MIN(end + margin, halves->count),
                   .width_class =
                       MIN((size_t)log2((double)(end - first)) / 2, N_WIDTH_CLASSES - 1)};
    const Excess upper = excess_of(halves->upper, noise[0], pulse.first, pulse.end);
    const Excess lower = excess_of(halves->lower, noise[1], pulse.first, pulse.end);
    if (total > 0 && fmin(upper.total, lower.total) > LEAST_SHARE_OF_A_HALF * total) {
        pulse.lag = lower.centroid - upper.centroid;
        pulse.error = hypot(upper.centroid_error, lower.centroid_error);
    }
    return pulse;
}

static void pool_add(LagPool *pool, const Pulse *pulse)
{
    const double weight = 1 / (pulse->error * pulse->error);
    pool->by_width[pulse->width_class].count++;
    pool->by_width[pulse->width_class].sigmas +=
        fmax(fmin(pulse->lag / pulse->error, MOST_SIGMAS_OF_ONE), -MOST_SIGMAS_OF_ONE);
    pool->by_width[pulse->width_class].weight += weight;
    pool->by_width[pulse->width_class].weighted_lag += weight * pulse->lag;
}

static bool pool_vouches_for(const LagPool *pool, const Pulse *pulse)
{
    const size_t class = pulse->width_class;
    const double usual = pool->by_width[class].weighted_lag / pool->by_width[class].weight;
    return pool->by_width[class].sigmas > POOLED_SIGMAS * sqrt(pool->by_width[class].count) &&
           pulse->lag > usual / 2 - 3 * pulse->error;
}

/* Takes the flags off all pulses that are like those which, together, are dispersed. */
static void spare_pulse_trains(bool *in_burst, const HalfBands *halves, const RobustSpread noise[2],
                               LagPool *pool)
{
    for (int round = 0; round < 2; round++) {
        for (size_t first = 0, end; first < halves->count; first = end + 1) {
            end = burst_end(in_burst, first, halves->count);
            const Pulse pulse = end > first ? pulse_around(halves, noise, first, end) : (Pulse){0};
            /* Several flagged stretches of one pulse count once. */
            end = MAX(end, pulse.end);
            if (pulse.error > 0 && round == 0) {
                pool_add(pool, &pulse);
            } else if (pulse.error > 0 && pool_vouches_for(pool, &pulse)) {
                end = burst_end(in_burst, end, halves->count);
                memset(in_burst + first, 0, (end - first) * sizeof *in_burst);
            }
        }
    }
}

size_t bursts_find(bool *in_burst, bool *is_not_noise, const HalfBands *halves, LagPool *pool,
                   float *scratch)
{
    const size_t count = halves->count;
    float *sum = scratch + count;
    for (size_t t = 0; t < count; t++)
        sum[t] = halves->upper[t] + halves->lower[t];
    memset(in_burst, 0, count * sizeof *in_burst);
    for (size_t width = 1; width <= WIDEST_BURST && count / width >= LEAST_WINDOWS;
         width *= WIDTH_STEP)
        flag_windows(in_burst, sum, scratch, count, width, halves->least_sigma);
    memcpy(is_not_noise, in_burst, count * sizeof *in_burst);
    if (!memchr(in_burst, true, count))
        return 0;
    RobustSpread noise[] = {noise_of(halves->upper, count, scratch),
                            noise_of(halves->lower, count, scratch)};
    for (size_t half = 0; half < COUNT_OF(noise); half++)
        noise[half].sigma = fmaxf(noise[half].sigma, fmaxf(halves->least_sigma / 2, 1));
    if (pool)
        spare_pulse_trains(in_burst, halves, noise, pool);
    size_t n_flagged = 0;
    for (size_t first = 0, end; first < count; first = end + 1) {
        end = burst_end(in_burst, first, count);
        const Verdict verdict = end > first ? judge(halves, noise, first, end) : INTERFERENCE;
        if (verdict == INTERFERENCE)
            n_flagged += end - first;
        else
            memset(in_burst + first, 0, (end - first) * sizeof *in_burst);
        if (verdict == PERHAPS_PART_OF_A_PULSE)
            memset(is_not_noise + first, 0, (end - first) * sizeof *is_not_noise);
    }
    return n_flagged;
}

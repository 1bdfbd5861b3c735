#include "astro/bursts.h"

#include "astro/robust.h"
#include "base/status.h"

#include <math.h>
#include <string.h>

#define BURST_SIGMAS 6.0F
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
    const float limit = BURST_SIGMAS * fmaxf(noise.sigma, least_sigma / sqrtf((float)width));
    for (size_t first = 0; first + width <= count; first += width) {
        if (fabsf(window_mean(sum, first, width) - noise.centre) <= limit)
            continue;
        /* Levelled, so that a strong short burst does not take the wider windows with it. */
        for (size_t t = first; t < first + width; t++) {
            in_burst[t] = true;
            sum[t] = noise.centre;
        }
    }
}

size_t bursts_find(bool *in_burst, float *sum, float *scratch, size_t count, float least_sigma)
{
    memset(in_burst, 0, count * sizeof *in_burst);
    for (size_t width = 1; width <= WIDEST_BURST && count / width >= LEAST_WINDOWS;
         width *= WIDTH_STEP)
        flag_windows(in_burst, sum, scratch, count, width, least_sigma);
    size_t n_flagged = 0;
    for (size_t t = 0; t < count; t++)
        n_flagged += in_burst[t];
    return n_flagged;
}

/* Each rounding on the way from an output to its angle within a step of the sine table keeps order,
 * and over half a step the table's parabola only rises or only falls. So between two outputs of one
 * half step, the delay stays between theirs, give or take the last few roundings (the jitter). If
 * both have one offset with more than the jitter to spare, all between have it. Strides are only
 * guessed; this test alone decides. */
#include "exact/runs.h"

#include <float.h>
#include <math.h>

/* The position is rounded to float32 before it is rounded to a sample, which moves the point where
 * the source changes by half a unit in its last place. From 2^23 the two roundings are one. */
static inline float half_last_place(uint32_t source)
{
    if (source >= 1 << 23)
        return 0;
    return (float)(1U << (31 - __builtin_clz(source | 1))) * 0x1p-24F;
}

static inline __attribute__((always_inline)) RunProbe probe(const Resampler *resampler, uint32_t i)
{
    const ResamplerProbe at = resampler_probe(resampler, i);
    const SineEntry entry = sine_table[at.step];
    const bool is_long = resampler->n_samples > MAX_FLOAT_POSITION_SAMPLES;
    const double border = is_long ? 0.5 : 0.5 + half_last_place(at.source);
    return (RunProbe){
        .output = i,
        .source = at.source,
        .whole_turns = at.whole_turns,
        .half_step = 2 * at.step + (at.rest_rad >= 0),
        .slope = entry.cosine - at.rest_rad * entry.sine,
        .place = (float)((int32_t)(i - at.source) + border - at.delay),
    };
}

enum { BURST = 8 };

/* How many of the next BURST outputs are seen to continue the run without leaving the table's step.
 * The first loop has no branch or table, so compilers make it vector code. */
static inline uint32_t count_continuing(const RunIterator *runs, const RunProbe *at)
{
    const Resampler *resampler = &runs->resampler;
    if (resampler->n_samples > MAX_FLOAT_POSITION_SAMPLES || at->source == 0 ||
        MAX(at->output, at->source) + BURST + 1 >= runs->end)
        return 0;
    const int step = at->half_step / 2;
    const SineEntry entry = sine_table[step];
    int32_t continues[BURST];
    for (int32_t j = 0; j < BURST; j++) {
        const int32_t i = (int32_t)at->output + 1 + j, source = (int32_t)at->source + 1 + j;
        const float fraction = resampler_turns(resampler, i) - at->whole_turns;
        const float in_steps = fraction * SINE_TABLE_STEPS + 0.5F;
        const float delay = resampler_delay_near(resampler, entry, sine_rest_rad(fraction, step));
        const float miss = (float)i - delay - (float)source; /* Exact where it is small. */
        continues[j] = (fraction >= 0) & (fraction < 1) & (in_steps >= (float)step) &
                       (in_steps < (float)(step + 1)) & (miss >= -0.5F) & (miss < 0.5F);
    }
    uint32_t count = 0;
    while (count < BURST && continues[count])
        count++;
    return count;
}

/* False also for a clamped index, and at a power of two, where the last place changes. */
static inline bool is_clear(const RunIterator *runs, const RunProbe *at)
{
    return at->place > runs->jitter && at->place < 1 - runs->jitter &&
           (at->source & (at->source - 1)) != 0;
}

static inline bool same_offset(const RunProbe *a, const RunProbe *b)
{
    return a->source - a->output == b->source - b->output;
}

/* For a clear `from`. */
static inline bool spans_one_run(const RunIterator *runs, const RunProbe *from, const RunProbe *to)
{
    const bool same_binade = (from->source ^ to->source) < from->source;
    return same_offset(from, to) && is_clear(runs, to) && same_binade &&
           from->half_step == to->half_step && from->whole_turns == to->whole_turns;
}

/* To just short of where the present slope would use up the room. */
static inline uint32_t guess_stride(const RunIterator *runs, const RunProbe *at)
{
    const float drift = -runs->speed * at->slope;
    const float room = (drift > 0 ? 1 - at->place : at->place) - runs->jitter;
    const float stride = room / (fabsf(drift) + FLT_MIN) - 2;
    const uint32_t most = MIN(runs->end - 1 - at->output, at->source);
    return stride < 4 ? 1 : stride < (float)most ? (uint32_t)stride : most;
}

RunIterator runs_begin(const Resampler *resampler, uint32_t first, uint32_t end)
{
    const float amplitude = resampler->radius_lt_s * resampler->rate_hz;
    RunIterator runs = {
        .resampler = *resampler,
        .end = MIN(end, resampler->n_valid),
        /* The roundings after the angle come to 8.2 half units of the amplitude at either end. */
        .jitter = (9 * fabsf(amplitude) + 2) * FLT_EPSILON,
        .speed = resampler->radius_lt_s * resampler->omega_rad_per_s,
        .next = {.output = first},
    };
    if (resampler->kind == DELAY_ECCENTRIC)
        eccentric_runs_begin(&runs);
    else if (first < runs.end)
        runs.next = probe(resampler, first);
    return runs;
}

bool circular_runs_next(RunIterator *runs, Run *run)
{
    RunProbe at = runs->next;
    if (at.output >= runs->end)
        return false;
    *run = (Run){.first = at.output, .source = at.source};
    runs->next.output = runs->end;
    if (runs->resampler.radius_lt_s == 0) /* Nothing is ever skipped or repeated. */
        at.output = runs->end - 1;
    /* What stops a stride is most often just short of its end; failing that, this is a bisection.
     */
    uint32_t failed_at = 0, retreat = 0;
    while (at.output + 1 < runs->end) {
        uint32_t stride = is_clear(runs, &at) ? guess_stride(runs, &at) : 1;
        if (at.output < failed_at && at.output + stride >= failed_at)
            stride = failed_at - at.output - MIN(retreat, (failed_at - at.output) / 2);
        const bool skips = stride > 1;
        if (!skips)
            stride += count_continuing(runs, &at);
        const RunProbe ahead = probe(&runs->resampler, at.output + stride);
        if (!skips && !same_offset(&at, &ahead)) {
            runs->next = ahead;
            break;
        }
        if (!skips || spans_one_run(runs, &at, &ahead)) {
            at = ahead;
        } else {
            failed_at = ahead.output;
            retreat = MIN(4 * retreat + 3, stride);
        }
    }
    run->count = runs->next.output - run->first;
    return true;
}

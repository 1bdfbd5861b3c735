/* Between two knots the delay is a straight line, so a division finds where the offset changes. */
#include "exact/runs.h"

void eccentric_runs_begin(RunIterator *runs)
{
    const KeplerPath path = runs->resampler.path;
    runs->knot = runs->next.output >> path.log2_knot_samples;
    runs->knot_delays[0] = kepler_knot_delay(path, runs->knot);
    runs->knot_delays[1] = kepler_knot_delay(path, runs->knot + 1);
}

/* As far as the offset stays the same and no knot is passed. A clamped source is a piece alone. */
static Run next_piece(RunIterator *runs)
{
    const KeplerPath *path = &runs->resampler.path;
    const uint32_t first = runs->next.output;
    const int log2_span = path->log2_knot_samples;
    if (first >> log2_span != runs->knot) {
        runs->knot_delays[0] = runs->knot_delays[1];
        runs->knot_delays[1] = kepler_knot_delay(*path, ++runs->knot + 1);
    }
    const Wide before = runs->knot_delays[0], after = runs->knot_delays[1], span = 1 << log2_span;
    const int past_knot = (int)(first - (runs->knot << log2_span));
    const int offset = kepler_offset(before, after, past_knot, log2_span);
    const Wide source = (Wide)first + offset, last = runs->resampler.n_samples - 1;
    if (source < 0 || source > last)
        return (Run){first, 1, source < 0 ? 0 : (uint32_t)last};

    /* What kepler_offset() shifts away lies from 0 to below `sample`, and falls by `fall` a step.
     */
    const Wide sample = span << KEPLER_DELAY_BITS, fall = after - before;
    const Wide rest = sample / 2 - before * span - fall * past_knot - offset * sample;
    Wide count = MIN(MIN(span - past_knot, runs->end - first), last + 1 - source);
    if (fall != 0)
        count = MIN(count, (fall > 0 ? rest / fall : (sample - 1 - rest) / -fall) + 1);
    return (Run){first, (uint32_t)count, (uint32_t)source};
}

bool eccentric_runs_next(RunIterator *runs, Run *run)
{
    if (runs->next.output >= runs->end)
        return false;
    *run = next_piece(runs);
    for (runs->next.output += run->count; runs->next.output < runs->end;) {
        const Run piece = next_piece(runs);
        if (piece.source != run->source + run->count)
            break;
        run->count += piece.count;
        runs->next.output += piece.count;
    }
    return true;
}

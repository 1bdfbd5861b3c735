/* Dedisperses a file by subbands and channel by channel, with the same vector code and threads.
 * Prints a line for each: its seconds, and the signal-to-noise ratio of one trial folded at a whole
 * number of samples. A first line has the seconds of the reading and cleaning that both include.
 * bench/part_dedisperse.py runs it. */

#include "base/parse.h"
#include "cli/command.h"
#include "dedisperse/dedisperse.h"
#include "library/data_flags.h"
#include "os/clock.h"
#include "with_threads.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_PERIOD_SAMPLES = 4096 };

typedef struct {
    uint32_t trial, period_samples;
    double profile[MAX_PERIOD_SAMPLES];
} Fold;

static Status fold_block(void *context, const TrialBlock *block, Error *err)
{
    (void)err;
    Fold *fold = context;
    for (size_t t = 0; block->trial == fold->trial && t < block->count; t++)
        fold->profile[(block->first_sample + t) % fold->period_samples] += block->samples[t];
    return STATUS_OK;
}

static double folded_snr(const Fold *fold, uint64_t n_samples)
{
    double squares = 0;
    for (size_t i = 0; i < fold->period_samples; i++)
        squares += fold->profile[i] * fold->profile[i];
    /* Noise of unit variance adds 1 for each phase. */
    return sqrt(fmax(squares * fold->period_samples / (double)n_samples - fold->period_samples, 0));
}

static Status begin_fold(void *context, const Observation *observation, uint64_t room_bytes,
                         Error *err)
{
    (void)context, (void)observation, (void)room_bytes, (void)err;
    return STATUS_OK;
}

static Status measure(Reader *reader, const DmPlan *plan, DedisperseMethod method, Fold fold,
                      unsigned n_threads, Error *err)
{
    /* At low DM, pulses this bright would be masked as bursts. */
    const BeamOptions options = {.cleaning.no_mask = true};
    const double start_s = clock_monotonic_s();
    const Status status =
        dedisperse(reader, plan, method, options, &(TrialSink){&fold, begin_fold, fold_block, NULL},
                   with_threads(n_threads), err);
    printf("%.6f %.6f\n", clock_monotonic_s() - start_s,
           folded_snr(&fold, reader_observation(reader)->n_samples));
    return status;
}

static Status compare(Reader *reader, DmPlan *plan, char **argv, unsigned n_threads, Error *err)
{
    DmRange range;
    Fold fold = {0};
    TRY(parse_dm_range(&range, argv[2], err));
    TRY(parse_count(&fold.trial, argv[3], "TRIAL", 0, MAX_DM_TRIALS, err));
    TRY(parse_count(&fold.period_samples, argv[4], "PERIOD", 2, MAX_PERIOD_SAMPLES, err));
    TRY(dm_plan_make(plan, &range, reader_observation(reader), 1, err));
    TRY(measure(reader, &(DmPlan){plan->dms, 1}, DEDISPERSE_DIRECT, fold, n_threads, err));
    TRY(measure(reader, plan, DEDISPERSE_SUBBANDS, fold, n_threads, err));
    return measure(reader, plan, DEDISPERSE_DIRECT, fold, n_threads, err);
}

static Status run(int argc, char **argv, Error *err)
{
    if (argc != 6)
        return fail(err, STATUS_BAD_VALUE, "usage: %s FILE DMS TRIAL PERIOD THREADS", argv[0]);
    TRY(console_open(err));
    uint32_t n_threads;
    TRY(parse_count(&n_threads, argv[5], "THREADS", 1, 1024, err));
    Reader *reader;
    TRY(reader_open(&reader, (const char *const *)&argv[1], 1, NULL, with_threads(n_threads), err));
    DmPlan plan = {0};
    const Status status = compare(reader, &plan, argv, n_threads, err);
    free(plan.dms);
    reader_close(reader);
    return status;
}

int main(int argc, char **argv)
{
    Error err;
    return command_finish(run(argc, argv, &err), &err);
}

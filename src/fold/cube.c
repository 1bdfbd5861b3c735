#include "fold/cube.h"

#include "base/memory.h"
#include "model/dispersion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Within a run of samples the phase is taken to grow evenly, and may be this far off. */
static const double RUN_ERROR_TURNS = 1e-3;
enum { MIN_TURNS_PER_SLICE = 2 };

double fold_cube_duration_s(const FoldCube *cube)
{
    return observation_duration_s(cube->observation);
}

uint64_t fold_cube_slice_start(const FoldCube *cube, uint32_t slice)
{
    return (slice * cube->observation->n_samples + cube->n_slices - 1) / cube->n_slices;
}

static void place_slices(FoldCube *cube)
{
    for (uint32_t slice = 0; slice < cube->n_slices; slice++) {
        const uint64_t first = fold_cube_slice_start(cube, slice),
                       last = fold_cube_slice_start(cube, slice + 1) - 1;
        const double centre_s = 0.5 * (double)(first + last) * cube->observation->sample_time_s;
        cube->slice_centres_s[slice] = centre_s;
        cube->slice_turns[slice] = spin_model_turns(&cube->folded.model, centre_s);
    }
}

uint32_t fold_cube_first_channel(const FoldCube *cube, uint32_t band)
{
    return band * cube->observation->n_channels / cube->n_bands;
}

static double channel_delay_s_per_dm(const Observation *observation, uint32_t channel)
{
    if (observation->is_series)
        return 0;
    return dispersion_delay_s(1, observation->channel_mhz[channel], observation->channel_mhz[0]);
}

static Status check_model(const FoldCube *cube, const SpinModel *model, Error *err)
{
    const Observation *observation = cube->observation;
    const double duration_s = fold_cube_duration_s(cube);
    if (!(model->frequency_hz * duration_s >= 1))
        return fail(err, STATUS_BAD_VALUE, "%g Hz makes less than one turn in the %g s of data",
                    model->frequency_hz, duration_s);
    /* The margin is for a refined frequency that has strayed just past the limit. */
    if (model->frequency_hz * observation->sample_time_s > 0.55)
        return fail(err, STATUS_BAD_VALUE, "%g Hz is above the data's Nyquist frequency, %g Hz",
                    model->frequency_hz, 0.5 / observation->sample_time_s);
    if (!(orbit_bounds(&model->orbit, duration_s).speed <= MAX_ORBIT_SPEED))
        return fail(err, STATUS_BAD_VALUE, "the orbit is faster than %g of the speed of light",
                    MAX_ORBIT_SPEED);
    const double sweep_s = fabs(model->dm_pc_cm3 - observation->dm) *
                           channel_delay_s_per_dm(observation, observation->n_channels - 1);
    if (!(sweep_s < fmin(duration_s, 0x1p29 * observation->sample_time_s)))
        return fail(err, STATUS_BAD_VALUE,
                    "at DM %g a pulse takes %g s to cross the band, but the data last %g s",
                    model->dm_pc_cm3, sweep_s, duration_s);
    return STATUS_OK;
}

static void set_delays(FoldCube *cube, double dm_pc_cm3)
{
    const Observation *observation = cube->observation;
    for (uint32_t band = 0; band < cube->n_bands; band++) {
        const uint32_t first = fold_cube_first_channel(cube, band);
        const uint32_t end = fold_cube_first_channel(cube, band + 1);
        for (uint32_t channel = first; channel < end; channel++) {
            const double delay = channel_delay_s_per_dm(observation, channel);
            cube->band_delay_s_per_dm[band] += delay / (end - first);
            cube->channel_delays[channel] =
                (int32_t)lround(delay * (dm_pc_cm3 - observation->dm) / observation->sample_time_s);
            cube->band_shift_s[band] +=
                (double)cube->channel_delays[channel] * observation->sample_time_s / (end - first);
        }
    }
}

/* The fraction of a turn, in units of 2^-32, so that it wraps by itself. */
static uint32_t fixed_phase(double turns)
{
    return (uint32_t)(uint64_t)llround(ldexp(turns - floor(turns), 32));
}

static uint64_t longest_run(const FoldCube *cube, const SpinModel *model)
{
    const double sample_time_s = cube->observation->sample_time_s;
    const MotionBounds most = orbit_bounds(&model->orbit, fold_cube_duration_s(cube));
    const double acceleration_per_s =
        cube->predictor ? cube->predictor->acceleration_per_s : most.acceleration_per_s;
    const double curvature =
        model->frequency_hz * acceleration_per_s * sample_time_s * sample_time_s;
    if (curvature * MAX_RUN_SAMPLES * MAX_RUN_SAMPLES <= 8 * RUN_ERROR_TURNS)
        return MAX_RUN_SAMPLES;
    return (uint64_t)ceil(sqrt(8 * RUN_ERROR_TURNS / curvature));
}

double fold_cube_turns(const FoldCube *cube, const SpinModel *model, double time_s)
{
    return cube->predictor && model != &cube->steady.model
               ? predictor_turns(cube->predictor, time_s)
               : spin_model_turns(model, time_s);
}

static void follow_model(uint32_t *phase, uint32_t *step, const FoldCube *cube,
                         const SpinModel *model, uint64_t first, uint32_t length)
{
    const double sample_time_s = cube->observation->sample_time_s;
    /* Left in, the rounding would pass for an orbit. */
    const double rounding_s = retiming_rounding_s(&cube->retiming, first + length / 2);
    const double turns = fold_cube_turns(cube, model, (double)first * sample_time_s + rounding_s);
    const double turns_after =
        fold_cube_turns(cube, model, (double)(first + length) * sample_time_s + rounding_s);
    *phase = fixed_phase(turns);
    *step = fixed_phase((turns_after - turns) / length);
}

FoldRun fold_cube_run(const FoldCube *cube, int64_t sample, int64_t origin)
{
    const uint64_t n_samples = cube->observation->n_samples;
    if (sample < 0)
        return (FoldRun){(int)(sample - origin), (unsigned)MIN(-sample, MAX_RUN_SAMPLES),
                         .plane = 0};
    if ((uint64_t)sample >= n_samples)
        return (FoldRun){(int)(sample - origin), MAX_RUN_SAMPLES, .plane = cube->n_slices + 1};
    const uint32_t slice = (uint32_t)((uint64_t)sample * cube->n_slices / n_samples);
    const uint64_t first =
        (uint64_t)sample -
        ((uint64_t)sample - fold_cube_slice_start(cube, slice)) % cube->longest_run;
    const uint64_t length = MIN(cube->longest_run, fold_cube_slice_start(cube, slice + 1) - first);
    FoldRun run = {(int)((int64_t)first - origin), (unsigned)length, .plane = slice + 1};
    follow_model(&run.phase, &run.step, cube, &cube->folded.model, first, run.length);
    follow_model(&run.steady_phase, &run.steady_step, cube, &cube->steady.model, first, run.length);
    return run;
}

/* Side by side, so that one instruction adds to both. */
typedef struct {
    float sum, count;
} Bin;

static void add_bins(const FoldPlanes *planes, uint32_t slice, const Bin *bins, bool with_sums)
{
    for (size_t bin = 0, at = (size_t)slice * FOLD_BINS; bin < FOLD_BINS; bin++, at++) {
        planes->counts[at] += bins[bin].count;
        if (with_sums)
            planes->sums[at] += bins[bin].sum;
    }
}

/* Adds and counts samples of one slice, for either model. With NULL it only counts them. */
static void add_to_slice(const FoldCube *cube, uint32_t slice, const float *samples, uint64_t first,
                         uint64_t end)
{
    static const float zeros[MAX_RUN_SAMPLES];
    Bin folded[FOLD_BINS] = {{0}}, steady[FOLD_BINS] = {{0}};
    for (uint64_t at = first, length; at < end; at += length) {
        const FoldRun run = fold_cube_run(cube, (int64_t)at, (int64_t)at);
        const uint32_t skipped = (uint32_t)-run.first;
        length = MIN(run.length - skipped, end - at);
        const float *values = samples ? samples + (at - first) : zeros;
        uint32_t phase = run.phase + skipped * run.step;
        uint32_t steady_phase = run.steady_phase + skipped * run.steady_step;
        for (size_t i = 0; i < length; i++, phase += run.step, steady_phase += run.steady_step) {
            Bin *own = &folded[bin_of_phase(phase)], *other = &steady[bin_of_phase(steady_phase)];
            *own = (Bin){own->sum + values[i], own->count + 1};
            *other = (Bin){other->sum + values[i], other->count + 1};
        }
    }
    add_bins(&cube->folded, slice, folded, samples);
    add_bins(&cube->steady, slice, steady, samples);
}

static void add_samples(const FoldCube *cube, const float *samples, uint64_t first, uint64_t count)
{
    for (uint64_t at = first, end; at < first + count; at = end) {
        const uint32_t slice = (uint32_t)(at * cube->n_slices / cube->observation->n_samples);
        end = MIN(fold_cube_slice_start(cube, slice + 1), first + count);
        add_to_slice(cube, slice, samples ? samples + (at - first) : NULL, at, end);
    }
}

Status fold_cube_init(FoldCube *cube, const Observation *observation, const SpinModel *model,
                      const Predictor *predictor, Error *err)
{
    *cube = (FoldCube){.observation = observation,
                       .predictor = predictor,
                       .n_bands = MIN(observation->n_channels, MAX_FOLD_BANDS)};
    TRY(check_model(cube, model, err));
    const double duration_s = fold_cube_duration_s(cube);
    cube->n_slices = MAX_FOLD_SLICES;
    while (cube->n_slices > 1 &&
           cube->n_slices * MIN_TURNS_PER_SLICE > model->frequency_hz * duration_s)
        cube->n_slices /= 2;

    const size_t plane = (size_t)cube->n_slices * FOLD_BINS;
    float *memory = allocate(plane * (cube->n_bands + 3), sizeof(float), err);
    cube->folded.sums = memory;
    cube->channel_delays = allocate(observation->n_channels, sizeof(int32_t), err);
    Observation facts = *observation;
    if (!memory || !cube->channel_delays ||
        retiming_make(&cube->retiming, &facts, facts.is_steadied ? CLOCK_STEADY : CLOCK_AS_RECORDED,
                      err) != STATUS_OK) {
        fold_cube_free(cube);
        return STATUS_NO_MEMORY;
    }
    cube->folded.model = *model;
    cube->folded.counts = memory + plane * cube->n_bands;
    cube->steady = (FoldPlanes){.sums = cube->folded.counts + plane,
                                .counts = cube->folded.counts + 2 * plane,
                                .model = spin_model_without_orbit(model, duration_s)};
    place_slices(cube);
    set_delays(cube, model->dm_pc_cm3);
    cube->longest_run = longest_run(cube, model);
    if (!observation->is_series) /* A series is counted as it is added. */
        add_samples(cube, NULL, 0, observation->n_samples);
    return STATUS_OK;
}

void fold_cube_free(FoldCube *cube)
{
    free(cube->folded.sums);
    free(cube->channel_delays);
    retiming_free(&cube->retiming);
    *cube = (FoldCube){0};
}

void fold_cube_add_series(FoldCube *cube, const float *samples, uint64_t first, size_t count)
{
    add_samples(cube, samples, first, count);
}

static void level_profile(float *sums, const float *counts)
{
    double sum = 0, count = 0, largest = 0;
    for (size_t bin = 0; bin < FOLD_BINS; bin++) {
        sum += sums[bin];
        count += counts[bin];
    }
    for (size_t bin = 0; bin < FOLD_BINS; bin++) {
        sums[bin] = (float)(sums[bin] - counts[bin] * sum / fmax(count, 1));
        largest = fmax(largest, fabsf(sums[bin]));
    }
    /* Of constant padding only rounding errors are left, which must not pass for the noise. */
    if (largest < 1e-5 * fabs(sum) / FOLD_BINS)
        memset(sums, 0, FOLD_BINS * sizeof(float));
}

void fold_cube_level(FoldCube *cube)
{
    for (size_t at = 0; at < (size_t)cube->n_slices * FOLD_BINS; at += FOLD_BINS) {
        level_profile(cube->folded.sums + at, cube->folded.counts + at);
        level_profile(cube->steady.sums + at, cube->steady.counts + at);
    }
}

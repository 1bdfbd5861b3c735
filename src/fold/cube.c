#include "fold/cube.h"

#include "base/memory.h"
#include "model/dispersion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Within a run of samples the phase is taken to grow evenly, and may be this far off. */
static const double RUN_ERROR_TURNS = 1e-3;
enum { MAX_RUN_SAMPLES = 2048, MIN_TURNS_PER_SLICE = 2, VECTOR_FLOATS = 16 };

double fold_cube_duration_s(const FoldCube *cube)
{
    return observation_duration_s(cube->observation);
}

static uint64_t slice_start(const FoldCube *cube, uint32_t slice)
{
    return (slice * cube->observation->n_samples + cube->n_slices - 1) / cube->n_slices;
}

static void place_slices(FoldCube *cube)
{
    for (uint32_t slice = 0; slice < cube->n_slices; slice++) {
        const uint64_t first = slice_start(cube, slice), last = slice_start(cube, slice + 1) - 1;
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
    if (!(sweep_s < duration_s))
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
                llround(delay * (dm_pc_cm3 - observation->dm) / observation->sample_time_s);
            cube->band_shift_s[band] +=
                (double)cube->channel_delays[channel] * observation->sample_time_s / (end - first);
        }
    }
}

Status fold_cube_init(FoldCube *cube, const Observation *observation, const SpinModel *model,
                      Error *err)
{
    *cube = (FoldCube){.observation = observation,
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
    cube->channel_delays = allocate(observation->n_channels, sizeof(int64_t), err);
    if (!memory || !cube->channel_delays) {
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
    return STATUS_OK;
}

void fold_cube_free(FoldCube *cube)
{
    free(cube->folded.sums);
    free(cube->channel_delays);
    *cube = (FoldCube){0};
}

/* The delays of a band's channels lie from *least to *least + the result. */
static size_t band_spread(const FoldCube *cube, uint32_t band, int64_t *least)
{
    const int64_t top = cube->channel_delays[fold_cube_first_channel(cube, band)];
    const int64_t bottom = cube->channel_delays[fold_cube_first_channel(cube, band + 1) - 1];
    *least = MIN(top, bottom);
    return (size_t)llabs(bottom - top);
}

size_t fold_cube_scratch_length(const FoldCube *cube, size_t count)
{
    size_t widest = 0;
    for (uint32_t band = 0; band < cube->n_bands; band++) {
        int64_t least;
        const size_t spread = band_spread(cube, band, &least);
        widest = MAX(widest, spread);
    }
    return count + widest;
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
    const double curvature =
        model->frequency_hz * most.acceleration_per_s * sample_time_s * sample_time_s;
    if (curvature * MAX_RUN_SAMPLES * MAX_RUN_SAMPLES <= 8 * RUN_ERROR_TURNS)
        return MAX_RUN_SAMPLES;
    return (uint64_t)ceil(sqrt(8 * RUN_ERROR_TURNS / curvature));
}

/* Adds values[i], which arrived at the top of the band as sample first + i, to its bin of
 * profiles[slice * slice_stride]. With NULL for the values it counts the samples. */
static void add_to_profiles(const FoldCube *cube, const SpinModel *model, float *profiles,
                            size_t slice_stride, const float *values, int64_t first, size_t count)
{
    const uint64_t n_samples = cube->observation->n_samples;
    const double sample_time_s = cube->observation->sample_time_s;
    const uint64_t max_run = longest_run(cube, model);
    const int64_t end = MIN(first + (int64_t)count, (int64_t)n_samples);
    for (int64_t at = MAX(first, 0); at < end;) {
        const uint32_t slice = (uint32_t)((uint64_t)at * cube->n_slices / n_samples);
        const int64_t stop = MIN(end, (int64_t)slice_start(cube, slice + 1));
        const int64_t run = MIN(stop - at, (int64_t)max_run);
        const double turns = spin_model_turns(model, (double)at * sample_time_s);
        const double turns_after = spin_model_turns(model, (double)(at + run) * sample_time_s);
        const uint32_t step = fixed_phase((turns_after - turns) / (double)run);
        const uint32_t bin_width = UINT32_MAX / FOLD_BINS + 1;
        uint32_t phase = fixed_phase(turns);
        float *profile = profiles + slice * slice_stride;
        for (int64_t i = at - first; i < at - first + run; i++, phase += step)
            profile[phase / bin_width] += values ? values[i] : 1;
        at += run;
    }
}

/* Whole vectors first, which compilers turn into vector code even at -O2. */
static void add_channel(float *restrict sum, const float *restrict channel, size_t count)
{
    size_t i = 0;
    for (; i + VECTOR_FLOATS <= count; i += VECTOR_FLOATS)
        for (size_t lane = 0; lane < VECTOR_FLOATS; lane++)
            sum[i + lane] += channel[i + lane];
    for (; i < count; i++)
        sum[i] += channel[i];
}

void fold_cube_add(FoldCube *cube, const float *channels, size_t stride, uint64_t first,
                   size_t count, float *scratch)
{
    FoldPlanes *folded = &cube->folded, *steady = &cube->steady;
    add_to_profiles(cube, &folded->model, folded->counts, FOLD_BINS, NULL, (int64_t)first, count);
    add_to_profiles(cube, &steady->model, steady->counts, FOLD_BINS, NULL, (int64_t)first, count);
    /* Folding only adds, so the ragged ends of a dedispersed block can be folded as they are: the
     * blocks next to it bring the rest. */
    for (uint32_t band = 0; band < cube->n_bands; band++) {
        int64_t least;
        const size_t spread = band_spread(cube, band, &least), length = count + spread;
        const int64_t most = least + (int64_t)spread;
        memset(scratch, 0, length * sizeof(float));
        const uint32_t end = fold_cube_first_channel(cube, band + 1);
        for (uint32_t channel = fold_cube_first_channel(cube, band); channel < end; channel++)
            add_channel(scratch + (most - cube->channel_delays[channel]),
                        channels + channel * stride, count);
        add_to_profiles(cube, &folded->model, folded->sums + (size_t)band * FOLD_BINS,
                        (size_t)cube->n_bands * FOLD_BINS, scratch, (int64_t)first - most, length);
        add_to_profiles(cube, &steady->model, steady->sums, FOLD_BINS, scratch,
                        (int64_t)first - most, length);
    }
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

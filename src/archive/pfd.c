#include "archive/archive.h"

#include "fold/ephemeris.h"
#include "model/dispersion.h"
#include "telescope/equipment.h"

#include <math.h>
#include <string.h>

/* A .pfd lists the periods and DMs that its plots try: a bin of drift apart, and a turn each way.
 */
enum { N_TRIALS = 2 * FOLD_BINS + 1, ANGLE_BYTES = 16 };

/* Readers take the bands to be equal, with this many channels each. */
typedef struct {
    uint32_t n_channels;
    double lowest_mhz, channel_mhz;
} Grid;

#define PUT_ALL(stream, type, ...)                                                                 \
    fwrite((const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}), 1, stream)

static void put_text(FILE *stream, const char *text)
{
    PUT_ALL(stream, uint32_t, (uint32_t)strlen(text));
    fputs(text, stream);
}

static void put_angle(FILE *stream, double angle)
{
    char text[SEXAGESIMAL_SIZE] = "";
    sexagesimal_format(text, angle);
    text[ANGLE_BYTES - 1] = '\0';
    fwrite(text, ANGLE_BYTES, 1, stream);
}

/* A power, which only marks the frame of a fold, its padding, and a value with two derivatives. */
static void put_spin(FILE *stream, float power, double value)
{
    PUT_ALL(stream, float, power, 0);
    PUT_ALL(stream, double, value, 0, 0);
}

static Grid grid_of(const FoldJob *job)
{
    const Observation *observation = &job->observation;
    if (observation->is_series)
        return (Grid){1, job->parts->bands[0].mhz, observation->bandwidth_mhz};
    const uint32_t n_channels = observation->n_channels / job->parts->n_bands;
    const double width_mhz =
        (job->top_mhz - job->bottom_mhz) / (n_channels * job->parts->n_bands - 1);
    return (Grid){n_channels, job->bottom_mhz, width_mhz};
}

/* Of a band's highest channel behind the highest of all. Bands count from the lowest here. */
static double band_delay_s(const FoldJob *job, Grid grid, uint32_t band, double dm_pc_cm3)
{
    const double mhz = grid.lowest_mhz + ((band + 1) * grid.n_channels - 1) * grid.channel_mhz;
    return job->observation.is_series ? 0 : dispersion_delay_s(dm_pc_cm3, mhz, job->top_mhz);
}

static void put_header(FILE *stream, const FoldJob *job, Grid grid, double spin_hz)
{
    const Observation *observation = &job->observation;
    const FoldParts *parts = job->parts;
    const bool is_barycentred = observation->barycentred;
    BarycentricFrame frame;
    const bool has_frame = barycentric_frame_make(&frame, observation) == 0;
    PUT_ALL(stream, uint32_t, parts->n_bands > 1 ? N_TRIALS : 1, N_TRIALS, N_TRIALS, parts->n_bands,
            parts->n_slices, FOLD_BINS, grid.n_channels * parts->n_bands);
    PUT_ALL(stream, uint32_t, 1, 1, 1, 1, 1); /* The trials' steps in bins, and reaches in turns. */
    char source[OBSERVATION_TEXT_SIZE], telescope[OBSERVATION_TEXT_SIZE], candidate[32];
    snprintf(candidate, sizeof candidate, "%.2fms_Cand", 1e3 / spin_hz);
    put_text(stream, fold_source_word(source, job));
    put_text(stream, candidate);
    put_text(stream, header_word(telescope, presto_telescope_name(observation), "Unknown"));
    put_text(stream, "fold.pfd.ps/CPS");
    put_angle(stream, observation->ra_deg / 15);
    put_angle(stream, observation->dec_deg);
    PUT_ALL(stream, double, observation->sample_time_s, 0, 1,
            is_barycentred ? 0 : mjd_to_days(observation->start),
            has_frame ? mjd_to_days(frame.start) : 0, has_frame ? 1 / frame.rate - 1 : 0,
            grid.lowest_mhz, grid.channel_mhz, job->fit.model.dm_pc_cm3);
    put_spin(stream, 0, is_barycentred ? 0 : 1 / spin_hz);
    put_spin(stream, 0, has_frame ? frame.rate / spin_hz : 0);
    put_spin(stream, is_barycentred, spin_hz);
    PUT_ALL(stream, double, 0, 0, 0, 0, 0, 0, 0); /* No orbit is left in the profiles. */
}

static void put_trials(FILE *stream, const FoldJob *job, Grid grid, double spin_hz)
{
    const double duration_s = observation_duration_s(&job->observation),
                 dm_pc_cm3 = job->fit.model.dm_pc_cm3;
    const bool has_bands = job->parts->n_bands > 1;
    const double dm_step =
        has_bands ? 1 / (FOLD_BINS * spin_hz * band_delay_s(job, grid, 0, 1)) : 0;
    const double n_below = has_bands ? fmin(floor(dm_pc_cm3 / dm_step), FOLD_BINS) : 0;
    for (int i = 0; i < (has_bands ? N_TRIALS : 1); i++)
        PUT_ALL(stream, double, dm_pc_cm3 + (i - n_below) * dm_step);
    for (int i = -FOLD_BINS; i <= FOLD_BINS; i++)
        PUT_ALL(stream, double,
                1 / fmax(spin_hz + i / (FOLD_BINS * duration_s), spin_hz / FOLD_BINS));
    for (int i = -FOLD_BINS; i <= FOLD_BINS; i++)
        PUT_ALL(stream, double, -2 * i / (FOLD_BINS * pow(spin_hz * duration_s, 2)));
}

/* The noise is taken to be shared evenly among the profiles. */
static void put_statistics(FILE *stream, const FoldParts *parts, uint32_t slice,
                           const float *profile)
{
    const double n_samples = (double)parts->n_samples[slice];
    const double variance = 2.0 / FOLD_BINS / (parts->n_slices * parts->n_bands);
    double squares = 0;
    for (size_t bin = 0; bin < FOLD_BINS; bin++)
        squares += (double)profile[bin] * profile[bin];
    PUT_ALL(stream, double, n_samples, 0, variance *FOLD_BINS / n_samples, FOLD_BINS, 0, variance,
            squares / variance / (FOLD_BINS - 1));
}

void pfd_write(FILE *stream, const FoldJob *job)
{
    const FoldParts *parts = job->parts;
    const Grid grid = grid_of(job);
    const double spin_hz =
        spin_model_without_orbit(&job->fit.model, observation_duration_s(&job->observation))
            .frequency_hz;
    put_header(stream, job, grid, spin_hz);
    put_trials(stream, job, grid, spin_hz);
    for (uint32_t slice = 0; slice < parts->n_slices; slice++) {
        for (uint32_t band = 0; band < parts->n_bands; band++) {
            float profile[FOLD_BINS];
            double values[FOLD_BINS];
            profile_turn(profile, parts->profiles[slice][parts->n_bands - 1 - band],
                         band_delay_s(job, grid, band, job->fit.model.dm_pc_cm3) * spin_hz);
            for (size_t bin = 0; bin < FOLD_BINS; bin++)
                values[bin] = profile[bin];
            fwrite(values, sizeof values, 1, stream);
        }
    }
    for (uint32_t slice = 0; slice < parts->n_slices; slice++)
        for (uint32_t band = parts->n_bands; band-- > 0;)
            put_statistics(stream, parts, slice, parts->profiles[slice][band]);
}

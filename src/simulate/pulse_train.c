#include "simulate/pulse_train.h"

#include "base/memory.h"
#include "model/dispersion.h"

#include <fftw3.h>
#include <math.h>
#include <stdlib.h>

/* The exact phase is worked out so often that straight lines in between stray less than this. */
#define PHASE_ERROR_TURNS 1e-6
enum { MOST_PROFILES = 64, PHASES_PER_WIDTH = 32, LONGEST_STRAIGHT = 1024 };

static double phase_turns(const PulseTrain *train, double time_s)
{
    const SimulatedPulsar *pulsar = &train->pulsar;
    time_s -= retiming_lag_s(&train->earth, time_s);
    if (pulsar->orbit.kind != DELAY_CIRCULAR)
        return spin_model_turns(&train->timing, time_s);
    return pulsar->spin_hz * (time_s + orbit_lead_s(&pulsar->orbit, time_s));
}

/* The Fourier coefficient of the pulse, for a mean of 1. */
static double pulse_harmonic(double duty_cycle, size_t k)
{
    const double angle = PI * (double)k * duty_cycle;
    return exp(-angle * angle / (4 * log(2)));
}

/* What averaging over a stretch of `turns` leaves of harmonic k. */
static double smearing_factor(double turns, size_t k)
{
    const double angle = PI * (double)k * turns;
    return angle == 0 ? 1 : sin(angle) / angle;
}

static double channel_smearing_turns(const PulseTrain *train, size_t profile)
{
    const Observation *observation = train->observation;
    if (observation->is_series)
        return 0;
    const size_t middle = (2 * profile + 1) * observation->n_channels / (2 * train->n_profiles);
    const double centre_mhz = observation->channel_mhz[middle];
    const double half_mhz = observation->channel_width_mhz / 2;
    return train->pulsar.spin_hz *
           dispersion_delay_s(train->pulsar.dm, centre_mhz - half_mhz, centre_mhz + half_mhz);
}

/* Each profile has two more values, for FFTW, and these then repeat its first two. */
static float *profile_row(const PulseTrain *train, size_t profile)
{
    return train->profiles + profile * (train->n_phases + 2);
}

static Status draw_profile(const PulseTrain *train, size_t profile, Error *err)
{
    float *row = profile_row(train, profile);
    fftwf_make_planner_thread_safe();
    const fftwf_plan plan =
        fftwf_plan_dft_c2r_1d((int)train->n_phases, (fftwf_complex *)row, row, FFTW_ESTIMATE);
    if (!plan)
        return fail(err, STATUS_OTHER, "FFTW cannot plan for %zu phases", train->n_phases);
    const double sample_turns = train->pulsar.spin_hz * train->observation->sample_time_s;
    const double channel_turns = channel_smearing_turns(train, profile);
    for (size_t k = 0; k <= train->n_phases / 2; k++)
        row[2 * k] = (float)(train->mean * pulse_harmonic(train->pulsar.duty_cycle, k) *
                             smearing_factor(sample_turns, k) * smearing_factor(channel_turns, k));
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
    row[train->n_phases] = row[0];
    row[train->n_phases + 1] = row[1];
    return STATUS_OK;
}

static float mean_for_snr(const PulseTrain *train)
{
    double variance = 0;
    for (size_t k = 1; k < train->n_phases / 2; k++)
        variance += 2 * pow(pulse_harmonic(train->pulsar.duty_cycle, k), 2);
    const double n_values = (double)train->observation->n_samples * train->observation->n_channels;
    return (float)(train->pulsar.snr / sqrt(variance * n_values));
}

Status pulse_train_make(PulseTrain *train, const SimulatedPulsar *pulsar,
                        const Observation *observation, Error *err)
{
    *train = (PulseTrain){.pulsar = *pulsar, .observation = observation};
    const MotionBounds most = orbit_bounds(&pulsar->orbit, observation_duration_s(observation));
    if (!(most.speed < 1))
        return fail(err, STATUS_BAD_VALUE, "the orbit is faster than light");
    if (pulsar->spin_hz * observation->sample_time_s > 0.5)
        return fail(err, STATUS_BAD_VALUE, "a spin of %g Hz is above the Nyquist frequency, %g Hz",
                    pulsar->spin_hz, 0.5 / observation->sample_time_s);
    train->timing = spin_model_from_template(pulsar->spin_hz, &pulsar->orbit, pulsar->dm);
    const double bend = pulsar->spin_hz * most.acceleration_per_s;
    const double straight_s = bend > 0 ? sqrt(8 * PHASE_ERROR_TURNS / bend) : INFINITY;
    train->straight_samples =
        (size_t)fmax(fmin(straight_s / observation->sample_time_s, LONGEST_STRAIGHT), 1);
    train->n_profiles = MIN(observation->n_channels, MOST_PROFILES);
    train->n_phases = (size_t)exp2(ceil(log2(PHASES_PER_WIDTH / pulsar->duty_cycle)));
    train->mean = mean_for_snr(train);
    train->profiles = allocate(train->n_profiles * (train->n_phases + 2), sizeof(float), err);
    Observation facts = *observation;
    Status status = train->profiles ? retiming_make(&train->earth, &facts, CLOCK_STEADY, err)
                                    : STATUS_NO_MEMORY;
    for (size_t p = 0; p < train->n_profiles && status == STATUS_OK; p++)
        status = draw_profile(train, p, err);
    if (status != STATUS_OK)
        pulse_train_free(train);
    return status;
}

void pulse_train_add(const PulseTrain *train, size_t channel, uint64_t first, size_t count,
                     float noise_sigma, float *values, size_t stride)
{
    const Observation *observation = train->observation;
    const float *profile =
        profile_row(train, channel * train->n_profiles / observation->n_channels);
    const double delay_s =
        channel == 0 ? 0
                     : dispersion_delay_s(train->pulsar.dm, observation->channel_mhz[channel],
                                          observation->channel_mhz[0]);
    const double n_phases = (double)train->n_phases, dt_s = observation->sample_time_s;
    for (size_t done = 0, length; done < count; done += length) {
        length = MIN(train->straight_samples, count - done);
        const double time_s = (double)(first + done) * dt_s - delay_s;
        const double turns = phase_turns(train, time_s);
        const double end_turns = phase_turns(train, time_s + (double)length * dt_s);
        const double start = (turns - floor(turns)) * n_phases;
        const double step = fmax(end_turns - turns, 0) / (double)length * n_phases;
        for (size_t t = 0; t < length; t++) {
            const double place = start + step * (double)t;
            const int64_t whole = (int64_t)place;
            const float *pair = profile + ((size_t)whole & (train->n_phases - 1));
            const float share = (float)(place - (double)whole);
            values[(done + t) * stride] += noise_sigma * (pair[0] + share * (pair[1] - pair[0]));
        }
    }
}

void pulse_train_free(PulseTrain *train)
{
    retiming_free(&train->earth);
    free(train->profiles);
    *train = (PulseTrain){0};
}

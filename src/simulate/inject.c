#include "simulate/inject.h"

#include "base/memory.h"
#include "dedisperse/series_input.h"
#include "formats/workunit.h"
#include "simulate/simulate.h"
#include "telescope/series_writer.h"

#include <math.h>
#include <stdlib.h>

#define SPIKE_SIGMAS 5.0
enum { CLIPPING_ROUNDS = 4 };

double series_white_sigma(const Series *series)
{
    double variance = INFINITY;
    for (int round = 0; round < CLIPPING_ROUNDS && variance > 0; round++) {
        const double limit = SPIKE_SIGMAS * SPIKE_SIGMAS * variance;
        double sum = 0, count = 0;
        for (size_t i = 1; i < series->n_samples; i++) {
            const double step = (double)series->samples[i] - series->samples[i - 1];
            if (step * step <= limit) {
                sum += step * step;
                count++;
            }
        }
        variance = count > 0 ? sum / count : 0;
    }
    return sqrt(variance / 2);
}

Status series_inject(Series *series, const SimulatedPulsar *pulsar, Error *err)
{
    const double sigma = series_white_sigma(series);
    if (sigma == 0)
        return fail(err, STATUS_BAD_VALUE, "the series has no noise to measure a pulsar against");
    const Observation observation = {.sample_time_s = series->sample_time_s,
                                     .n_samples = series->n_samples,
                                     .n_channels = 1,
                                     .is_series = true};
    PulseTrain train;
    TRY(pulse_train_make(&train, pulsar, &observation, err));
    pulse_train_add(&train, 0, 0, series->n_samples, (float)sigma, series->samples, 1);
    pulse_train_free(&train);
    return STATUS_OK;
}

/* Plain rounding would wipe out a pulse that is smaller than a level. Rounding up with the chance
 * of the fraction keeps it, and leaves the samples between the pulses as they were. */
static void round_by_chance(int8_t *values, const Series *series, double scale, unsigned bits,
                            uint32_t seed)
{
    RandomState state;
    const gsl_rng random = simulation_random(&state, seed, 0);
    const double lowest = bits == 4 ? 0 : INT8_MIN, highest = bits == 4 ? 15 : INT8_MAX;
    const double float_error = 1e-4;
    for (size_t i = 0; i < series->n_samples; i++) {
        const double chance = float_error + (1 - 2 * float_error) * gsl_rng_uniform(&random);
        values[i] = (int8_t)fmax(fmin(floor(series->samples[i] * scale + chance), highest), lowest);
    }
}

static Status inject_into_workunit(const char *output_path, const char *input_path,
                                   const SimulatedPulsar *pulsar, uint32_t seed,
                                   const Caller *caller, Error *err)
{
    const unsigned bits = workunit_sample_bits(output_path);
    WorkunitHeader header;
    Series series;
    TRY(workunit_read(&header, &series, input_path, caller, err));
    int8_t *values = allocate(series.n_samples, sizeof *values, err);
    Status status = values ? series_inject(&series, pulsar, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        round_by_chance(values, &series, header.scale, bits, seed);
        status = workunit_write(output_path, &header, values, err);
    }
    free(values);
    free_large(series.samples);
    return status;
}

static Status inject_into_floats(const char *output_path, SeriesFormat format,
                                 const char *input_path, const Observation *origin,
                                 const SimulatedPulsar *pulsar, const Caller *caller, Error *err)
{
    Series series;
    Observation facts;
    TRY(series_load(&series, &facts, &input_path, 1, &(SeriesChoice){0}, caller, err));
    Status status = series_inject(&series, pulsar, err);
    if (status == STATUS_OK)
        status = series_write_whole(output_path, format, origin, series.samples, caller, err);
    free_large(series.samples);
    return status;
}

Status inject_into_file(const char *output_path, const char *input_path,
                        const SimulatedPulsar *pulsar, uint32_t seed, const Caller *caller,
                        Error *err)
{
    SeriesFormat format;
    if (!series_format_of(&format, output_path))
        return fail(err, STATUS_BAD_VALUE, "%s: a series must end in .bin4, .binary, .dat or .tim",
                    output_path);
    Reader *reader;
    TRY(reader_open(&reader, &input_path, 1, NULL, caller, err));
    const Observation *origin = reader_observation(reader);
    Status status;
    if (!origin->is_series)
        status = fail(err, STATUS_BAD_VALUE, "%s: has channels; dedisperse it first", input_path);
    else if (format == SERIES_PRESTO || format == SERIES_SIGPROC)
        status = inject_into_floats(output_path, format, input_path, origin, pulsar, caller, err);
    else if (origin->format == FORMAT_WORKUNIT &&
             workunit_sample_bits(input_path) <= workunit_sample_bits(output_path))
        status = inject_into_workunit(output_path, input_path, pulsar, seed, caller, err);
    else
        status = fail(err, STATUS_BAD_VALUE, "%s: has too few bits for %s; write a .dat or .tim",
                      output_path, input_path);
    reader_close(reader);
    return status;
}

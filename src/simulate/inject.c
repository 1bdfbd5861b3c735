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

Status series_inject(Series *series, const Observation *facts, const SimulatedPulsar *pulsar,
                     Error *err)
{
    const double sigma = series_white_sigma(series);
    if (sigma == 0)
        return fail(err, STATUS_BAD_VALUE, "the series has no noise to measure a pulsar against");
    PulseTrain train;
    TRY(pulse_train_make(&train, pulsar, facts, err));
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

static Status write_workunit(const char *output_path, const char *input_path, const Series *series,
                             const Observation *origin, uint32_t seed, const Caller *caller,
                             Error *err)
{
    const unsigned bits = workunit_sample_bits(output_path);
    WorkunitHeader header;
    TRY(workunit_read_header(&header, input_path, caller, err));
    if (series->n_samples < header.n_samples) {
        /* At 4 bits an odd last sample is not stored. */
        header.n_samples =
            series->n_samples - (bits == 4 && series->n_samples > 1) * series->n_samples % 2;
        header.duration_s = header.n_samples * series->sample_time_s;
        header.start_mjd = mjd_to_days(origin->start);
    }
    int8_t *values = allocate(series->n_samples, sizeof *values, err);
    if (!values)
        return STATUS_NO_MEMORY;
    round_by_chance(values, series, header.scale, bits, seed);
    const Status status = workunit_write(output_path, &header, values, err);
    free(values);
    return status;
}

static Status check_kinds(const char *output_path, SeriesFormat format, const char *input_path,
                          const Observation *origin, Error *err)
{
    if (!origin->is_series)
        return fail(err, STATUS_BAD_VALUE, "%s: has channels; dedisperse it first", input_path);
    if (format == SERIES_PRESTO || format == SERIES_SIGPROC ||
        (origin->format == FORMAT_WORKUNIT &&
         workunit_sample_bits(input_path) <= workunit_sample_bits(output_path)))
        return STATUS_OK;
    return fail(err, STATUS_BAD_VALUE, "%s: has too few bits for %s; write a .dat or .tim",
                output_path, input_path);
}

Status inject_into_file(const char *output_path, const char *input_path,
                        const ReaderOptions *reading, const SimulatedPulsar *pulsar, uint32_t seed,
                        const Caller *caller, Error *err)
{
    SeriesFormat format;
    if (!series_format_of(&format, output_path))
        return fail(err, STATUS_BAD_VALUE, "%s: a series must end in .bin4, .binary, .dat or .tim",
                    output_path);
    Reader *reader;
    TRY(reader_open(&reader, &input_path, 1, reading, caller, err));
    const Observation *origin = reader_observation(reader);
    Series series = {0};
    Observation facts;
    Status status = check_kinds(output_path, format, input_path, origin, err);
    if (status == STATUS_OK)
        status = series_load(&series, &facts, &input_path, 1, &(SeriesChoice){.reading = *reading},
                             caller, err);
    if (status == STATUS_OK)
        status = series_inject(&series, &facts, pulsar, err);
    if (status == STATUS_OK)
        status = format == SERIES_PRESTO || format == SERIES_SIGPROC
                     ? series_write_whole(output_path, format, origin, series.samples, caller, err)
                     : write_workunit(output_path, input_path, &series, origin, seed, caller, err);
    free_large(series.samples);
    reader_close(reader);
    return status;
}

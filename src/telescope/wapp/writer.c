#include "telescope/wapp/writer.h"

#include "base/memory.h"
#include "os/clock.h"
#include "telescope/wapp/van_vleck.h"

#include <fftw3.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEAD_TIME_US 0.34
#define LEAST_POWER 0.25
#define MOST_POWER 4.0
#define MOST_CORRELATION 0.98
enum { POWER_STEPS = 64, CORRELATION_STEPS = 98, UNIX_EPOCH_MJD = 40587 };

struct WappWriter {
    const Observation *observation;
    unsigned n_levels, lag_bytes;
    double bias; /* The count for no correlation. */
    fftwf_plan to_lags;
    /* What the correlator measures, by the logarithm of the power and by the true correlation. */
    float measured[POWER_STEPS + 2][CORRELATION_STEPS + 2];
};

typedef enum { INT, LONG, LONG_LONG, DOUBLE, CHAR } FieldType;

static const struct {
    const char *name;
    size_t size;
} field_types[] = {
    [INT] = {"int", 4},       [LONG] = {"long", 4}, [LONG_LONG] = {"long long", 8},
    [DOUBLE] = {"double", 8}, [CHAR] = {"char", 1},
};

typedef struct {
    FieldType type;
    unsigned count; /* 0 for a field that is no array. An array of numbers is all zeros. */
    const char *name;
    double number;
    const char *text;
} Field;

enum { TEXT_FIELD = 24, HEADER_BYTES = 2304, SHORTEST_DESCRIPTION = 2048 };

static void fill_table(WappWriter *writer)
{
    for (size_t p = 0; p <= POWER_STEPS; p++) {
        const double power = LEAST_POWER * pow(MOST_POWER / LEAST_POWER, (double)p / POWER_STEPS);
        for (size_t c = 0; c <= CORRELATION_STEPS; c++)
            writer->measured[p][c] = (float)van_vleck_measured(
                writer->n_levels, power, MOST_CORRELATION * (double)c / CORRELATION_STEPS);
    }
}

Status wapp_writer_open(WappWriter **opened, const Observation *observation, unsigned n_levels,
                        Error *err)
{
    WappWriter *writer = *opened = allocate(1, sizeof *writer, err);
    if (!writer)
        return STATUS_NO_MEMORY;
    writer->observation = observation;
    writer->n_levels = n_levels;
    writer->bias = (observation->sample_time_s * 1e6 - DEAD_TIME_US) *
                   fmax(observation->bandwidth_mhz, 50) * 2 * (writer->n_levels == 9 ? 16 : 1);
    if (!(writer->bias > 0 && 2 * writer->bias <= UINT32_MAX))
        return fail(err, STATUS_BAD_VALUE, "a WAPP cannot count %g MHz for %g s",
                    observation->bandwidth_mhz, observation->sample_time_s);
    writer->lag_bytes = 2 * writer->bias <= UINT16_MAX ? 2 : 4;
    float *row = allocate(observation->n_channels, sizeof *row, err);
    if (!row)
        return STATUS_NO_MEMORY;
    fftwf_make_planner_thread_safe();
    writer->to_lags = fftwf_plan_r2r_1d((int)observation->n_channels, row, row, FFTW_REDFT10,
                                        FFTW_ESTIMATE | FFTW_UNALIGNED);
    free(row);
    if (!writer->to_lags)
        return fail(err, STATUS_OTHER, "FFTW cannot plan for %u lags", observation->n_channels);
    fill_table(writer);
    return STATUS_OK;
}

static void put_description(const Field *fields, size_t n_fields, FILE *stream)
{
    /* Other readers look for the text's end only from SHORTEST_DESCRIPTION on. */
    const int line_width = SHORTEST_DESCRIPTION / (int)n_fields + 1;
    fputs("/* Simulated by Periastron. Not an observation. */\nstruct WAPP_HEADER {\n", stream);
    for (const Field *field = fields; field < fields + n_fields; field++) {
        int width = fprintf(stream, "    %s %s", field_types[field->type].name, field->name);
        if (field->count > 0)
            width += fprintf(stream, "[%u]", field->count);
        fprintf(stream, ";%*s\n", MAX(line_width - width, 0), "");
    }
    fputs("};\n", stream);
    fputc('\0', stream);
}

static void put_value(const Field *field, FILE *stream)
{
    const size_t size = field_types[field->type].size * MAX(field->count, 1);
    uint8_t bytes[HEADER_BYTES] = {0};
    if (field->text)
        memcpy(bytes, field->text, strnlen(field->text, size - 1));
    else if (field->type == DOUBLE)
        memcpy(bytes, &field->number, sizeof field->number);
    else
        memcpy(bytes, &(int64_t){(int64_t)field->number}, sizeof(int64_t));
    fwrite(bytes, 1, size, stream);
}

void wapp_writer_put_header(const WappWriter *writer, FILE *stream)
{
    const Observation *observation = writer->observation;
    const double *channel_mhz = observation->channel_mhz;
    const double sample_time_us = observation->sample_time_s * 1e6;
    char date[TEXT_FIELD], time[TEXT_FIELD];
    const time_t days = observation->start.day - UNIX_EPOCH_MJD;
    const struct tm start =
        clock_calendar(days * 86400 + lround(observation->start.fraction * 86400), false);
    strftime(date, sizeof date, "%Y%m%d", &start);
    strftime(time, sizeof time, "%H:%M:%S", &start);
    const Field fields[] = {
        {LONG, 0, "header_version", .number = 4},
        {LONG, 0, "header_size", .number = HEADER_BYTES},
        {CHAR, TEXT_FIELD, "obs_type", .text = "PULSAR_SEARCH"},
        {DOUBLE, 0, "src_ra", .number = sexagesimal_pack(observation->ra_deg / 15)},
        {DOUBLE, 0, "src_dec", .number = sexagesimal_pack(observation->dec_deg)},
        {DOUBLE, .name = "start_az"},
        {DOUBLE, .name = "start_za"},
        {DOUBLE, .name = "start_ast"},
        {DOUBLE, .name = "start_lst"},
        {DOUBLE, 0, "cent_freq",
         .number = (channel_mhz[0] + channel_mhz[observation->n_channels - 1]) / 2},
        {DOUBLE, 0, "obs_time", .number = observation_duration_s(observation)},
        {DOUBLE, 0, "samp_time", .number = sample_time_us},
        {DOUBLE, 0, "wapp_time", .number = sample_time_us},
        {DOUBLE, 0, "bandwidth", .number = observation->bandwidth_mhz},
        {LONG, 0, "num_lags", .number = observation->n_channels},
        {LONG, .name = "scan_number"},
        {CHAR, TEXT_FIELD, "src_name", .text = observation->source},
        {CHAR, TEXT_FIELD, "obs_date", .text = date},
        {CHAR, TEXT_FIELD, "start_time", .text = time},
        {CHAR, TEXT_FIELD, "project_id", .text = ""},
        {CHAR, TEXT_FIELD, "observers", .text = ""},
        {INT, 0, "nifs", .number = 1},
        {INT, 0, "level", .number = writer->n_levels == 9 ? 2 : 1},
        {INT, 0, "sum", .number = 1},
        {INT, 0, "freqinversion", .number = 1},
        {LONG_LONG, .name = "timeoff"},
        {INT, 0, "lagformat", .number = writer->lag_bytes == 4},
        {INT, .name = "lagtrunc"},
        {INT, .name = "firstchannel"},
        {INT, .name = "nbins"},
        {DOUBLE, .name = "dumptime"},
        {DOUBLE, 2, .name = "power_analog"},
        {DOUBLE, .name = "psr_dm"},
        {DOUBLE, 16, .name = "rphase"},
        {DOUBLE, 16, .name = "psr_f0"},
        {DOUBLE, 16, .name = "poly_tmid"},
        {DOUBLE, 192, .name = "coeff"},
        {INT, 16, .name = "num_coeffs"},
    };
    put_description(fields, COUNT_OF(fields), stream);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_value(&fields[i], stream);
}

size_t wapp_writer_dump_bytes(const WappWriter *writer)
{
    return (size_t)writer->observation->n_channels * writer->lag_bytes;
}

static void put_lag(const WappWriter *writer, uint8_t *dump, size_t lag, double measured)
{
    const uint32_t count = (uint32_t)llrint((1 + measured) * writer->bias);
    if (writer->lag_bytes == 2)
        memcpy(dump + 2 * lag, &(uint16_t){(uint16_t)count}, 2);
    else
        memcpy(dump + 4 * lag, &count, 4);
}

static void encode_dump(const WappWriter *writer, uint8_t *dump, float *lags)
{
    const size_t n_lags = writer->observation->n_channels;
    fftwf_execute_r2r(writer->to_lags, lags, lags);
    const double true_power = fmax(lags[0] / (2.0 * (double)n_lags), LEAST_POWER);
    const double power = fmin(true_power, MOST_POWER);
    put_lag(writer, dump, 0, van_vleck_zero_lag(writer->n_levels, power));

    const double place = POWER_STEPS * log(power / LEAST_POWER) / log(MOST_POWER / LEAST_POWER);
    const float *lower = writer->measured[(size_t)place];
    const float *upper = writer->measured[(size_t)place + 1];
    const float up = (float)(place - floor(place));
    const float steps_per_unit =
        (float)(CORRELATION_STEPS / MOST_CORRELATION / (true_power * 2 * (double)n_lags));
    for (size_t j = 1; j < n_lags; j++) {
        const float steps = MIN(fabsf(lags[j]) * steps_per_unit, (float)CORRELATION_STEPS);
        const int c = (int)steps;
        const float left = lower[c] + up * (upper[c] - lower[c]);
        const float right = lower[c + 1] + up * (upper[c + 1] - lower[c + 1]);
        put_lag(writer, dump, j, copysignf(left + (steps - (float)c) * (right - left), lags[j]));
    }
}

void wapp_writer_encode(const WappWriter *writer, uint8_t *dumps, float *spectra, size_t count)
{
    for (size_t t = 0; t < count; t++)
        encode_dump(writer, dumps + t * wapp_writer_dump_bytes(writer),
                    spectra + t * writer->observation->n_channels);
}

void wapp_writer_close(WappWriter *writer)
{
    if (writer && writer->to_lags)
        fftwf_destroy_plan(writer->to_lags);
    free(writer);
}

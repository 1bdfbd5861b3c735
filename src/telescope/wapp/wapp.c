/* Raw files of Arecibo's Wideband Arecibo Pulsar Processor, an autocorrelation spectrometer. */
#include "base/caller.h"
#include "base/memory.h"
#include "os/path.h"
#include "telescope/wapp/header.h"
#include "telescope/wapp/lag_transform.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_ALFA_POSITION = 6, FIRST_TRUSTED_ALFA_MJD = 54651 };
static const double DEAD_TIME_US = 0.34, SLOWEST_CLOCK_MHZ = 50;

typedef struct {
    size_t data_offset;
    size_t step_bytes;        /* From one sample to the next: a dump for each beam. */
    size_t beam_offset_bytes; /* Of our beam's dump within a step. */
    LagTransform *transform;
} Wapp;

static bool recognise(const char *head, const char *path)
{
    (void)path;
    return strstr(head, WAPP_STRUCT_NAME) != NULL;
}

static Status check_mode(DataFile *file, const WappHeader *header, Error *err)
{
    static const char *const needed[] = {"cent_freq", "wapp_time", "bandwidth", "num_lags",
                                         "nifs",      "level",     "obs_date",  "start_time"};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (!wapp_header_has(header, needed[i]))
            return refuse(file, err, "the header has no field %s", needed[i]);
    }
    char mode[OBSERVATION_TEXT_SIZE];
    wapp_header_text(mode, header, "obs_type");
    file->is_folded =
        strcmp(mode, "PULSAR_FOLDING") == 0 || wapp_header_number(header, "isfolding") != 0;
    if (file->is_folded)
        return refuse(file, err, "%s", "holds folded data, which cannot be searched");
    if (mode[0] != '\0' && strcmp(mode, "PULSAR_SEARCH") != 0)
        return refuse(file, err, "the mode is %s; only PULSAR_SEARCH can be searched", mode);
    if (wapp_header_number(header, "isdual") != 0)
        return refuse(file, err, "%s",
                      "dual-board mode (isdual) is unsupported: its layout is unknown");
    const double stated_bytes = wapp_header_number(header, "header_size");
    if (stated_bytes != (double)header->record_bytes)
        log_line(file->caller, LOG_WARN,
                 "%s: header_size is %.0f, but the fields take %zu bytes; going by those",
                 file->input.path, stated_bytes, header->record_bytes);
    return STATUS_OK;
}

/* ---- Time ---- */

/* Reads yyyymmdd. */
static bool parse_date(int32_t *mjd, const char *text)
{
    if (strlen(text) != 8 || strspn(text, "0123456789") != 8)
        return false;
    const int32_t number = (int32_t)strtol(text, NULL, 10);
    const int32_t month = number / 100 % 100, day = number % 100;
    /* With years that start in March, the leap day comes last. */
    const int32_t year = number / 10000 - (month < 3), months_passed = (month + 9) % 12;
    *mjd = 365 * year + year / 4 - year / 100 + year / 400 + (153 * months_passed + 2) / 5 + day -
           678882;
    return month >= 1 && month <= 12 && day >= 1 && day <= 31 && *mjd > 0;
}

/* The instrument's first months, when the header's sample time was off. */
static double sample_time_fault_us(int32_t mjd)
{
    if (mjd < 51829 || mjd >= 51969)
        return 0;
    return mjd < 51834 ? -0.08 : mjd < 51854 ? -0.68 : 0.04;
}

static bool clock_was_half_a_day_fast(int32_t mjd)
{
    return (mjd >= 52016 && mjd <= 52039) || mjd == 52046;
}

static Status set_times(DataFile *file, const WappHeader *header, Error *err)
{
    char date[OBSERVATION_TEXT_SIZE], time[OBSERVATION_TEXT_SIZE];
    wapp_header_text(date, header, "obs_date");
    wapp_header_text(time, header, "start_time");
    int32_t mjd;
    double hours;
    if (!parse_date(&mjd, date))
        return refuse(file, err, "obs_date is '%s', not a date written as yyyymmdd", date);
    if (!sexagesimal_parse(&hours, time) || hours < 0 || hours > 24)
        return refuse(file, err, "start_time is '%s', not a time written as hh:mm:ss", time);
    const double samples_before = wapp_header_number(header, "timeoff");
    if (!(samples_before >= 0 && samples_before < 1e12))
        return refuse(file, err, "timeoff is %g, which is no count of samples", samples_before);

    const double fault_us = sample_time_fault_us(mjd);
    if (fault_us != 0)
        log_line(file->caller, LOG_WARN,
                 "%s: %+.2f us is added to the sample time, for a known fault of that date",
                 file->input.path, fault_us);
    if (clock_was_half_a_day_fast(mjd)) {
        log_line(file->caller, LOG_WARN,
                 "%s: half a day is taken off the start, for a known fault of that date",
                 file->input.path);
        hours -= 12;
    }
    Observation *facts = &file->facts;
    facts->sample_time_s = (wapp_header_number(header, "wapp_time") + fault_us) / 1e6;
    facts->start =
        mjd_add_seconds((Mjd){mjd, 0}, hours * 3600 + samples_before * facts->sample_time_s);
    detail_number(&file->details, "samples_before", "Samples in earlier files", samples_before);
    return STATUS_OK;
}

/* ---- ALFA, the seven-beam receiver. Only a file's name tells which beams it holds. ---- */

/* B from a name that ends in _B.wapp, or -1. */
static int split_beam_in_name(const char *name)
{
    if (!path_has_extension(name, ".wapp"))
        return -1;
    const char *dot = strrchr(name, '.');
    return dot - name >= 2 && dot[-2] == '_' && dot[-1] >= '0' && dot[-1] <= '7' ? dot[-1] - '0'
                                                                                 : -1;
}

/* 2 (W - 1) from a name with .wappW. in it, or -1. */
static int first_beam_in_name(const char *name)
{
    for (const char *mark = name; (mark = strcasestr(mark, ".wapp")) != NULL; mark++) {
        const char *after = mark + strlen(".wapp");
        if (after[0] >= '1' && after[0] <= '4' && (after[1] == '.' || after[1] == '\0'))
            return 2 * (after[0] - '1');
        if (after[0] == '.')
            return 0;
    }
    return -1;
}

static Status choose_beam(size_t *n_beams, DataFile *file, const ReaderOptions *options, Error *err)
{
    const char *path = file->input.path, *name = path_base_name(path);
    file->facts.beam = split_beam_in_name(name);
    if (file->facts.beam >= 0)
        return STATUS_OK;
    *n_beams = 2;
    const int first = first_beam_in_name(name);
    if (options->has_beam && first >= 0 && (int)options->beam / 2 != first / 2)
        return fail(err, STATUS_BAD_VALUE, "%s: holds ALFA beams %d and %d, not beam %u", path,
                    first, first + 1, options->beam);
    file->facts.beam = options->has_beam ? (int)options->beam : first;
    if (!options->has_beam && first >= 0)
        log_line(file->caller, LOG_WARN,
                 "%s: holds two ALFA beams; reading beam %d (--beam %d gives the other)", path,
                 first, first + 1);
    else if (!options->has_beam)
        log_line(file->caller, LOG_WARN,
                 "%s: holds two ALFA beams, and its name does not say which; reading the first "
                 "(an odd --beam gives the second)",
                 path);
    return STATUS_OK;
}

static void set_position(DataFile *file, const WappHeader *header)
{
    Observation *facts = &file->facts;
    facts->ra_deg = 15 * sexagesimal_unpack(wapp_header_number(header, "src_ra"));
    facts->dec_deg = sexagesimal_unpack(wapp_header_number(header, "src_dec"));
    if (facts->beam < 0)
        return;
    const size_t index = (size_t)MIN(facts->beam, LAST_ALFA_POSITION);
    const double ra_hours = wapp_header_element(header, "alfa_raj", index);
    const double dec_deg = wapp_header_element(header, "alfa_decj", index);
    const char *origin = "the pointing's, not the beam's";
    if (ra_hours != 0 || dec_deg != 0) {
        facts->ra_deg = 15 * ra_hours;
        facts->dec_deg = dec_deg;
        origin = facts->start.day < FIRST_TRUSTED_ALFA_MJD ? "the beam's, unreliable at this date"
                                                           : "the beam's";
    }
    detail_text(&file->details, "position_origin", "Position is", origin);
}

/* ---- Lags and channels ---- */

static Status lag_bytes_of(unsigned *bytes, const DataFile *file, double format, Error *err)
{
    *bytes = format == 0 ? 2 : format == 1 ? 4 : format == 4 ? 1 : 0;
    if (*bytes != 0)
        return STATUS_OK;
    if (format == 2 || format == 3 || format == 10 || format == 11)
        return refuse(file, err, "lagformat %g is for folded data, which cannot be searched",
                      format);
    return refuse(file, err, "lagformat %g is unsupported; lags must have 8, 16 or 32 bits",
                  format);
}

static Status read_lag_format(LagFormat *format, DataFile *file, const WappHeader *header,
                              Error *err)
{
    const double level = wapp_header_number(header, "level");
    const double n_ifs = wapp_header_number(header, "nifs");
    const double dropped_bits = wapp_header_number(header, "lagtrunc");
    const bool summed = wapp_header_number(header, "sum") != 0;
    if (level != 1 && level != 2)
        return refuse(file, err, "level is %g, not 1 (3 levels) or 2 (9 levels)", level);
    if (n_ifs != 1 && n_ifs != 2 && n_ifs != 4)
        return refuse(file, err, "nifs is %g, not 1, 2 or 4", n_ifs);
    if (!(dropped_bits >= 0 && dropped_bits < 32))
        return refuse(file, err, "lagtrunc is %g, which is no count of bits", dropped_bits);
    TRY(lag_bytes_of(&format->lag_bytes, file, wapp_header_number(header, "lagformat"), err));
    format->n_lags = file->facts.n_channels;
    format->n_levels = level == 1 ? 3 : 9;
    format->n_polarisations = n_ifs == 1 ? 1 : 2;
    format->bias = (file->facts.sample_time_s * 1e6 - DEAD_TIME_US) *
                   fmax(wapp_header_number(header, "bandwidth"), SLOWEST_CLOCK_MHZ) *
                   (summed ? 2 : 1) * (level == 1 ? 1 : 16) / exp2(dropped_bits);
    const double largest_count = fmin(exp2(8 * format->lag_bytes) - 1, MAX_LAG_BIAS);
    if (!(format->bias >= 1 && format->bias < largest_count))
        return refuse(file, err,
                      "the header is inconsistent: by wapp_time, bandwidth and lagtrunc, zero "
                      "correlation counts %g, which %u-bit lags cannot hold",
                      format->bias, 8 * format->lag_bytes);
    detail_number(&file->details, "levels", "Levels", format->n_levels);
    detail_number(&file->details, "bits", "Bits per lag", 8 * format->lag_bytes);
    detail_number(&file->details, "dropped_bits", "Low bits dropped", dropped_bits);
    detail_number(&file->details, "ifs", "IFs", n_ifs);
    detail_flag(&file->details, "summed", "Summed in hardware", summed);
    return STATUS_OK;
}

static Status set_band(DataFile *file, const WappHeader *header, const ReaderOptions *options,
                       Error *err)
{
    const double n_lags = wapp_header_number(header, "num_lags");
    const double bandwidth_mhz = wapp_header_number(header, "bandwidth");
    if (!(n_lags >= 2))
        return refuse(file, err, "num_lags is %g; a spectrum takes at least 2", n_lags);
    if (!(bandwidth_mhz > 0))
        return refuse(file, err, "the bandwidth is %g MHz", bandwidth_mhz);
    const bool inverted = (wapp_header_number(header, "freqinversion") != 0) !=
                          (wapp_header_number(header, "iflo_flip") != 0);
    if (!inverted && !options->flip_band && wapp_header_number(header, "isalfa") != 0)
        log_line(file->caller, LOG_WARN,
                 "%s: ALFA's band is normally inverted, but this header says it is not; "
                 "--flip-band overrides that",
                 file->input.path);
    const double step_mhz = (inverted ? -1 : 1) * bandwidth_mhz / n_lags;
    const double first_mhz = wapp_header_number(header, "cent_freq") - step_mhz * (n_lags - 1) / 2;
    return data_file_set_channels(file, n_lags, first_mhz, step_mhz, err);
}

static void set_names(DataFile *file, const WappHeader *header)
{
    char text[OBSERVATION_TEXT_SIZE];
    wapp_header_text(file->facts.source, header, "src_name");
    observation_text_set(file->facts.telescope, "Arecibo", SIZE_MAX);
    observation_text_set(file->facts.instrument, "WAPP", SIZE_MAX);
    wapp_header_text(text, header, "project_id");
    detail_text(&file->details, "project", "Project", text);
    wapp_header_text(text, header, "observers");
    detail_text(&file->details, "observers", "Observers", text);
    detail_number(&file->details, "header_version", "Header version",
                  wapp_header_number(header, "header_version"));
}

static Status adopt_header(DataFile *file, const WappHeader *header, const ReaderOptions *options,
                           Error *err)
{
    LagFormat format = {.window = options->lag_window};
    size_t n_beams = 1;
    TRY(check_mode(file, header, err));
    set_names(file, header);
    TRY(set_times(file, header, err));
    TRY(set_band(file, header, options, err));
    TRY(read_lag_format(&format, file, header, err));
    if (wapp_header_number(header, "isalfa") != 0)
        TRY(choose_beam(&n_beams, file, options, err));
    set_position(file, header);
    detail_number(&file->details, "beams_in_file", "Beams in the file", (double)n_beams);

    Wapp *wapp = file->state;
    const size_t dump_bytes =
        (size_t)wapp_header_number(header, "nifs") * format.n_lags * format.lag_bytes;
    wapp->data_offset = header->data_offset;
    wapp->step_bytes = n_beams * dump_bytes;
    wapp->beam_offset_bytes = (size_t)MAX(file->facts.beam, 0) % n_beams * dump_bytes;
    data_file_count_samples(file, wapp->data_offset, 8 * wapp->step_bytes);
    TRY(lag_transform_open(&wapp->transform, &format, file->caller, err));
    file->scratch_bytes = lag_transform_scratch_bytes(wapp->transform) +
                          data_file_chunk_samples(file) * wapp->step_bytes;
    return STATUS_OK;
}

static Status open_wapp(DataFile *file, const ReaderOptions *options, Error *err)
{
    file->state = allocate(1, sizeof(Wapp), err);
    if (!file->state)
        return STATUS_NO_MEMORY;
    WappHeader header;
    Status status = wapp_header_read(&header, &file->input, err);
    if (status == STATUS_OK)
        status = adopt_header(file, &header, options, err);
    wapp_header_free(&header);
    return status;
}

static Status read_wapp(DataFile *file, Chunk *chunk, Error *err)
{
    const Wapp *wapp = file->state;
    uint8_t *steps = (uint8_t *)chunk->scratch + lag_transform_scratch_bytes(wapp->transform);
    TRY(data_file_read(file, chunk, wapp->data_offset + chunk->first * wapp->step_bytes, steps,
                       chunk->count * wapp->step_bytes, err));
    chunk->has_missing =
        !lag_transform_run(wapp->transform, chunk->spectra, steps + wapp->beam_offset_bytes,
                           wapp->step_bytes, chunk->count, chunk->scratch);
    return STATUS_OK;
}

static void close_wapp(void *state)
{
    lag_transform_close(((Wapp *)state)->transform);
}

const FormatOps wapp_format = {
    .format = FORMAT_WAPP,
    .reads_in_parallel = true,
    .recognise = recognise,
    .open = open_wapp,
    .read = read_wapp,
    .close = close_wapp,
};

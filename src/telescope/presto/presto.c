/* PRESTO time series: floats in a .dat, described by the .inf of the same name. */
#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"
#include "os/file.h"
#include "telescope/data_file.h"
#include "telescope/equipment.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INF_BYTES = 1 << 22, EQUALS_COLUMN = 40 };
static const double MAX_BINS = 1e15, LARGE = 1e9;

/* Labels vary between PRESTO's versions, so like PRESTO we go by the order of the lines. */
typedef struct {
    const char *path;
    char *rest;
    unsigned line_number;
} Lines;

/* The samples from `first` up to `end` that no on/off pair holds. */
typedef struct {
    uint64_t first, end;
} Padding;

typedef struct {
    Padding *paddings; /* In order. */
    size_t count, capacity;
} Presto;

static bool recognise(const char *head, const char *path)
{
    (void)head;
    return path_has_extension(path, ".dat") || path_has_extension(path, ".inf");
}

static char *next_line(Lines *lines)
{
    if (*lines->rest == '\0')
        return NULL;
    lines->line_number++;
    return text_take_line(&lines->rest);
}

/* Passes over comments and lines without a value. */
static Status next_value(char **value, Lines *lines, const char *name, Error *err)
{
    for (char *line; (line = next_line(lines)) != NULL;) {
        char *equals = strlen(line) > EQUALS_COLUMN && line[EQUALS_COLUMN] == '='
                           ? line + EQUALS_COLUMN
                           : strrchr(line, '=');
        if (equals && line[strspn(line, " \t")] != '#') {
            *value = text_trim(equals + 1);
            return STATUS_OK;
        }
    }
    return fail(err, STATUS_FILE, "%s: the header is cut: it ends before the %s", lines->path,
                name);
}

static Status next_text(char text[OBSERVATION_TEXT_SIZE], Lines *lines, const char *name,
                        Error *err)
{
    char *value;
    TRY(next_value(&value, lines, name, err));
    observation_text_set(text, value, SIZE_MAX);
    return STATUS_OK;
}

static Status next_number(double *number, Lines *lines, const char *name, double low, double high,
                          Error *err)
{
    char *value;
    TRY(next_value(&value, lines, name, err));
    return parse_real(number, value, name, low, high, err);
}

static Status next_angle(double *angle, Lines *lines, const char *name, Error *err)
{
    char *value;
    TRY(next_value(&value, lines, name, err));
    if (*value == '\0' || sexagesimal_parse(angle, value))
        return STATUS_OK;
    return fail(err, STATUS_BAD_VALUE, "%s: '%s' is not of the form 12:34:56.7", name, value);
}

static Status next_date(Mjd *date, Lines *lines, Error *err)
{
    char *value;
    double days;
    TRY(next_value(&value, lines, "epoch", err));
    TRY(parse_real(&days, value, "epoch", -LARGE, LARGE, err));
    *date = mjd_from_days(days);
    /* The decimals alone keep digits that the sum has lost. */
    const char *point = strchr(value, '.');
    const double fraction = point ? parse_leading_real(point, NULL) : 0;
    if (fraction < 1 && fabs(fraction - date->fraction) < 1e-9)
        date->fraction = fraction;
    return STATUS_OK;
}

static Status parse_pointing(DataFile *file, Lines *lines, Error *err)
{
    Observation *facts = &file->facts;
    char observers[OBSERVATION_TEXT_SIZE];
    double ra_hours = 0, barycentred;
    TRY(next_text(facts->instrument, lines, "instrument", err));
    TRY(next_text(facts->source, lines, "object", err));
    TRY(next_angle(&ra_hours, lines, "right ascension", err));
    TRY(next_angle(&facts->dec_deg, lines, "declination", err));
    TRY(next_text(observers, lines, "observers", err));
    TRY(next_date(&facts->start, lines, err));
    TRY(next_number(&barycentred, lines, "barycentred flag", 0, 1, err));
    facts->ra_deg = 15 * ra_hours;
    facts->barycentred = barycentred != 0;
    detail_text(&file->details, "observers", "Observers", observers);
    return STATUS_OK;
}

static Status add_padding(DataFile *file, double first, double end, Error *err)
{
    Presto *presto = file->state;
    if (end <= first)
        return STATUS_OK;
    Padding *grown =
        grow_array(presto->paddings, &presto->capacity, presto->count + 1, sizeof *grown, err);
    if (!grown)
        return STATUS_NO_MEMORY;
    presto->paddings = grown;
    grown[presto->count++] = (Padding){(uint64_t)first, (uint64_t)end};
    file->has_padding = true;
    return STATUS_OK;
}

static Status parse_breaks(DataFile *file, Lines *lines, Error *err)
{
    const double last_bin = (double)file->facts.n_samples - 1;
    double on, off = -1, n_pairs = 0, n_real = 0, real_end = 0;
    while (off < last_bin) {
        char *value;
        TRY(next_value(&value, lines, "last on/off pair", err));
        char *comma = strchr(value, ',');
        if (!comma)
            return fail(err, STATUS_BAD_VALUE,
                        "'%s' is no on/off pair, and none has reached the last bin", value);
        *comma = '\0';
        TRY(parse_real(&on, text_trim(value), "on bin", 0, MAX_BINS, err));
        TRY(parse_real(&off, text_trim(comma + 1), "off bin", 0, MAX_BINS, err));
        n_pairs++;
        if (on < last_bin && off >= on) {
            n_real += fmin(off, last_bin) - on + 1;
            TRY(add_padding(file, real_end, on, err));
            real_end = fmax(real_end, off + 1);
        }
    }
    if (n_real > 0)
        TRY(add_padding(file, real_end, last_bin + 1, err));
    detail_number(&file->details, "on_off_pairs", "On/off pairs", n_pairs);
    detail_number(&file->details, "padding_samples", "Samples of padding",
                  fmax(last_bin + 1 - n_real, 0));
    return STATUS_OK;
}

static Status parse_band(DataFile *file, Lines *lines, Error *err)
{
    Observation *facts = &file->facts;
    char band[OBSERVATION_TEXT_SIZE], beam[OBSERVATION_TEXT_SIZE];
    TRY(next_text(band, lines, "type of observation", err));
    detail_text(&file->details, "band", "Band", band);
    if (strcmp(band, "Radio") != 0) {
        if (isalpha((unsigned char)band[0]))
            return STATUS_OK;
        return fail(err, STATUS_BAD_VALUE, "'%s' is no type of observation, such as Radio", band);
    }
    double lowest_mhz, n_channels;
    TRY(next_text(beam, lines, "beam diameter", err));
    TRY(next_number(&facts->dm, lines, "dispersion measure", -LARGE, LARGE, err));
    TRY(next_number(&lowest_mhz, lines, "lowest frequency", -LARGE, LARGE, err));
    TRY(next_number(&facts->bandwidth_mhz, lines, "total bandwidth", -LARGE, LARGE, err));
    TRY(next_number(&n_channels, lines, "number of channels", 0, LARGE, err));
    TRY(next_number(&facts->channel_width_mhz, lines, "channel bandwidth", -LARGE, LARGE, err));
    facts->bandwidth_mhz = fabs(facts->bandwidth_mhz);
    facts->channel_width_mhz = fabs(facts->channel_width_mhz);
    file->channel_mhz[0] = lowest_mhz + fmax(n_channels - 1, 0) * facts->channel_width_mhz;
    detail_number(&file->details, "original_channels", "Original channels", n_channels);
    return STATUS_OK;
}

static Status parse_inf(DataFile *file, Lines *lines, Error *err)
{
    Observation *facts = &file->facts;
    char stale_name[OBSERVATION_TEXT_SIZE];
    double n_bins, has_breaks;
    TRY(data_file_set_channels(file, 1, 0, 0, err));
    TRY(next_text(stale_name, lines, "data file name", err));
    TRY(next_text(facts->telescope, lines, "telescope", err));
    const bool artificial = strcmp(facts->telescope, PRESTO_ARTIFICIAL) == 0;
    if (!artificial)
        TRY(parse_pointing(file, lines, err));
    TRY(next_number(&n_bins, lines, "number of bins", 1, MAX_BINS, err));
    facts->n_samples = (uint64_t)n_bins;
    TRY(next_number(&facts->sample_time_s, lines, "bin width", 0, LARGE, err));
    TRY(next_number(&has_breaks, lines, "breaks flag", 0, 1, err));
    if (has_breaks != 0)
        TRY(parse_breaks(file, lines, err));
    return artificial ? STATUS_OK : parse_band(file, lines, err);
}

static Status read_inf(DataFile *file, const char *path, Error *err)
{
    Bytes text;
    TRY(file_read_all(&text, path, MAX_INF_BYTES, err));
    Lines lines = {.path = path, .rest = text_skip_order_mark((char *)text.data)};
    const Status status =
        memchr(text.data, '\0', text.size)
            ? fail(err, STATUS_FILE, "%s: not plain text; if it is UTF-16, save it as UTF-8", path)
            : parse_inf(file, &lines, err);
    free(text.data);
    if (status == STATUS_BAD_VALUE)
        return fail(err, STATUS_FILE, "%s: line %u: %s", path, lines.line_number, err->text);
    return status;
}

/* Gives `path` the other extension, in capitals if only that file exists. */
static bool find_partner(char *path, const char *lower_case, const char *upper_case)
{
    char *extension = strrchr(path, '.');
    const char *const tries[] = {lower_case, upper_case, lower_case};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        memcpy(extension, tries[i], sizeof ".dat");
        if (file_exists(path))
            return true;
    }
    return false;
}

/* Leaves `input` on the .dat, if there is one. `partner` starts as a copy of the path. */
static Status open_pair(DataFile *file, char *partner, const ReaderOptions *options, Error *err)
{
    if (path_has_extension(partner, ".dat")) {
        if (!find_partner(partner, ".inf", ".INF"))
            return refuse(file, err, "its header, %s, is missing", partner);
        return read_inf(file, partner, err);
    }
    TRY(read_inf(file, file->input.path, err));
    if (find_partner(partner, ".dat", ".DAT")) {
        input_file_close(&file->input);
        return input_file_open(&file->input, partner, err);
    }
    file->lacks_data = true;
    if (!options->header_is_enough)
        return refuse(file, err, "its samples, %s, are missing", partner);
    return STATUS_OK;
}

static Status open_presto(DataFile *file, const ReaderOptions *options, Error *err)
{
    file->state = allocate(1, sizeof(Presto), err);
    char *partner = file->state ? format_text(err, "%s", file->input.path) : NULL;
    if (!partner)
        return STATUS_NO_MEMORY;
    const Status status = open_pair(file, partner, options, err);
    free(partner);
    TRY(status);
    const uint64_t expected_bytes = file->facts.n_samples * sizeof(float);
    if (!file->lacks_data && file->input.size != expected_bytes)
        return refuse(file, err,
                      "has %" PRIu64 " bytes, but the %" PRIu64 " bins of its .inf take %" PRIu64
                      ": it is cut, or the two do not belong together",
                      file->input.size, file->facts.n_samples, expected_bytes);
    detail_number(&file->details, "bits", "Bits per value", 32);
    return STATUS_OK;
}

static void omit_padding(Chunk *chunk, const Presto *presto)
{
    const uint64_t end = chunk->first + chunk->count;
    size_t low = 0;
    for (size_t high = presto->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (presto->paddings[middle].end <= chunk->first)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < presto->count && presto->paddings[i].first < end; i++) {
        const Padding padding = presto->paddings[i];
        for (uint64_t t = MAX(padding.first, chunk->first); t < MIN(padding.end, end); t++)
            chunk->spectra[t - chunk->first] = NAN;
    }
}

static Status read_presto(DataFile *file, Chunk *chunk, Error *err)
{
    chunk->has_missing = true;
    TRY(input_file_read(&file->input, chunk->first * sizeof(float), chunk->spectra,
                        chunk->count * sizeof(float), err));
    if (file->omits_padding)
        omit_padding(chunk, file->state);
    return STATUS_OK;
}

static void close_presto(void *state)
{
    free(((Presto *)state)->paddings);
}

const FormatOps presto_format = {
    .format = FORMAT_PRESTO,
    .is_known_by_name = true,
    .reads_in_parallel = true,
    .recognise = recognise,
    .open = open_presto,
    .read = read_presto,
    .close = close_presto,
};

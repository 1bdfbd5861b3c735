/* Search-mode PSRFITS: rows of spectra in the SUBINT table, each row with its own scales. */
#include "base/caller.h"
#include "base/memory.h"
#include "telescope/polarisations.h"
#include "telescope/psrfits/fits_table.h"
#include "telescope/samples.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_POLARISATIONS = 4, MAX_LOST_PER_ROW_KEPT = 10, MIN_FILLER_BYTES = 32 };
static const double MAX_ROW_SAMPLES = 1 << 30;

/* Rows that follow one another in time. Slots count rows of time, the lost ones too. */
typedef struct {
    uint64_t first_slot, first_row;
} Run;

typedef struct {
    FitsTable table;
    FitsColumn data, weights, offsets, scales;
    SampleCoding coding;
    size_t row_samples;
    float zero_offset;
    Run *runs; /* The last one only marks the end. */
    size_t n_runs, run_capacity;
    /* The weights, then offsets and scales for each product, of row scaled_row - 1. */
    float *scaling;
    uint64_t scaled_row;
    bool has_weight; /* In any channel of that row. */
} Psrfits;

static bool recognise(const char *head, const char *path)
{
    (void)path;
    return strncmp(head, "SIMPLE  =", 9) == 0;
}

static size_t sample_bits(const DataFile *file)
{
    const Psrfits *psrfits = file->state;
    return file->products.count * file->facts.n_channels * psrfits->coding.bits;
}

/* ---- Headers ---- */

static Status read_primary_header(DataFile *file, FitsTable *table, Error *err)
{
    char text[OBSERVATION_TEXT_SIZE];
    fits_key_text(text, table, "FITSTYPE");
    if (strcasecmp(text, "PSRFITS") != 0)
        return refuse(file, err, "%s", "is FITS, but its FITSTYPE is not PSRFITS");
    fits_key_text(text, table, "OBS_MODE");
    file->is_folded = strcasecmp(text, "PSR") == 0 || strcasecmp(text, "CAL") == 0;
    if (strcasecmp(text, "SEARCH") != 0 && strcasecmp(text, "SRCH") != 0)
        return refuse(file, err, "OBS_MODE is '%s', not SEARCH; folded data cannot be searched",
                      text);
    Observation *facts = &file->facts;
    fits_key_text(facts->source, table, "SRC_NAME");
    fits_key_text(facts->telescope, table, "TELESCOP");
    fits_key_text(facts->instrument, table, "BACKEND");
    fits_key_text(text, table, "RA");
    if (sexagesimal_parse(&facts->ra_deg, text))
        facts->ra_deg *= 15;
    fits_key_text(text, table, "DEC");
    (void)sexagesimal_parse(&facts->dec_deg, text);
    facts->start =
        mjd_add_seconds(mjd_from_days(fits_key_number(table, "STT_IMJD")),
                        fits_key_number(table, "STT_SMJD") + fits_key_number(table, "STT_OFFS") +
                            fits_key_number(table, "BE_DELAY"));
    fits_key_text(text, table, "PROJID");
    detail_text(&file->details, "project", "Project", text);
    fits_key_text(text, table, "OBSERVER");
    detail_text(&file->details, "observers", "Observers", text);
    facts->channel_dm = fits_key_number(table, "CHAN_DM");
    detail_number(&file->details, "channel_dm", "DM within channels", facts->channel_dm);
    return STATUS_OK;
}

static Status read_polarisations(DataFile *file, Error *err)
{
    Psrfits *psrfits = file->state;
    char type[OBSERVATION_TEXT_SIZE];
    fits_key_text(type, &psrfits->table, "POL_TYPE");
    const double count = fits_key_number(&psrfits->table, "NPOL");
    if (count != 1 && count != 2 && count != MAX_POLARISATIONS)
        return refuse(file, err, "NPOL is %g, not 1, 2 or 4", count);
    file->products.count = (size_t)count;
    file->products.stated = polarisations_named(type, file->products.count);
    detail_number(&file->details, "polarisations", "Polarisations", count);
    detail_text(&file->details, "polarisation_type", "Polarisation type", type);
    return STATUS_OK;
}

static Status read_coding(DataFile *file, SampleSign sign, Error *err)
{
    Psrfits *psrfits = file->state;
    FitsTable *table = &psrfits->table;
    const double bits = fits_key_number(table, "NBITS"), length = fits_key_number(table, "NSBLK");
    if (!sample_bits_are_known(bits))
        return refuse(file, err, "NBITS is %g, not 1, 2, 4, 8, 16 or 32", bits);
    if (!(length >= 1 && length <= MAX_ROW_SAMPLES))
        return refuse(file, err, "NSBLK is %g, which is no count of spectra", length);
    const bool is_signed = sign == SIGN_FROM_FILE
                               ? bits == 16 || fits_key_number(table, "SIGNINT") == 1
                               : sign == SIGN_SIGNED;
    psrfits->coding = (SampleCoding){
        .bits = (unsigned)bits,
        .is_signed = is_signed,
        /* CFITSIO delivers wider numbers in our own byte order. */
        .high_first = bits < 8 && strcmp(file->facts.instrument, "FB_1BIT") != 0,
    };
    psrfits->row_samples = (size_t)length;
    psrfits->zero_offset = (float)fmin(fabs(fits_key_number(table, "ZERO_OFF")), 1e30);
    detail_number(&file->details, "bits", "Bits per value", bits);
    if (bits == 8 || (bits < 32 && is_signed))
        detail_flag(&file->details, "signed", "Signed", is_signed);
    detail_number(&file->details, "zero_offset", "Zero offset", psrfits->zero_offset);
    detail_number(&file->details, "rows", "Rows", (double)table->n_rows);
    detail_number(&file->details, "samples_per_row", "Samples per row", length);
    return STATUS_OK;
}

/* Scales, offsets and weights may be absent. Old writers give one set for all polarisations. */
static Status find_channel_column(FitsColumn *column, DataFile *file, const char *name, Error *err)
{
    Psrfits *psrfits = file->state;
    const uint64_t n_channels = file->facts.n_channels;
    *column = fits_column_find(&psrfits->table, name);
    if (column->number != 0 && column->count != n_channels &&
        column->count != n_channels * file->products.count)
        return refuse(file, err, "%s has %" PRIu64 " values a row, but NCHAN is %" PRIu64, name,
                      column->count, n_channels);
    return STATUS_OK;
}

/* FITS has no unsigned 16-bit integers and no signed bytes, and stores them with an offset. */
static void apply_column_offset(Psrfits *psrfits)
{
    char key[32];
    snprintf(key, sizeof key, "TZERO%d", psrfits->data.number);
    const double offset = fits_key_number(&psrfits->table, key);
    const unsigned bits = psrfits->coding.bits;
    if (bits == 8 * psrfits->data.element_bytes && offset == (bits == 8 ? -128 : 32768)) {
        psrfits->coding.is_signed = bits == 16;
        psrfits->zero_offset -= (float)offset;
    }
}

static Status find_columns(DataFile *file, Error *err)
{
    Psrfits *psrfits = file->state;
    FitsColumn frequencies;
    TRY(find_channel_column(&frequencies, file, "DAT_FREQ", err));
    TRY(find_channel_column(&psrfits->weights, file, "DAT_WTS", err));
    TRY(find_channel_column(&psrfits->offsets, file, "DAT_OFFS", err));
    TRY(find_channel_column(&psrfits->scales, file, "DAT_SCL", err));
    const FitsColumn data = psrfits->data = fits_column_find(&psrfits->table, "DATA");
    if (frequencies.number == 0 || data.number == 0)
        return refuse(file, err, "the SUBINT table has no numeric column %s",
                      data.number == 0 ? "DATA" : "DAT_FREQ");
    const unsigned bits = psrfits->coding.bits;
    if (data.element_bytes != 1 && (data.element_bytes * 8 != bits || data.is_real != (bits == 32)))
        return refuse(file, err, "the type of DATA does not fit an NBITS of %u", bits);
    const uint64_t needed_bytes = ((uint64_t)psrfits->row_samples * sample_bits(file) + 7) / 8;
    if (data.count * data.element_bytes != needed_bytes)
        return refuse(file, err,
                      "the header is inconsistent: DATA has %" PRIu64
                      " bytes a row, but NSBLK, NPOL, NCHAN and NBITS need %" PRIu64,
                      data.count * data.element_bytes, needed_bytes);
    apply_column_offset(psrfits);
    if (psrfits->table.n_rows == 0)
        return refuse(file, err, "%s", "the SUBINT table has no whole row, so no frequencies");
    return fits_column_doubles(file->channel_mhz, &psrfits->table, &frequencies, 0,
                               file->facts.n_channels, err);
}

/* ---- Rows and time ---- */

static Status add_run(Psrfits *psrfits, uint64_t slot, uint64_t row, Error *err)
{
    Run *grown =
        grow_array(psrfits->runs, &psrfits->run_capacity, psrfits->n_runs + 1, sizeof *grown, err);
    if (!grown)
        return STATUS_NO_MEMORY;
    psrfits->runs = grown;
    grown[psrfits->n_runs++] = (Run){slot, row};
    return STATUS_OK;
}

/* OFFS_SUB is the time of each row's centre, or 0 throughout if the writer kept none. */
static Status place_rows(DataFile *file, Error *err)
{
    Psrfits *psrfits = file->state;
    FitsTable *table = &psrfits->table;
    const FitsColumn centres = fits_column_find(table, "OFFS_SUB");
    const double row_s = (double)psrfits->row_samples * file->facts.sample_time_s;
    double start_s = fits_key_number(table, "NSUBOFFS") * row_s, previous_s = 0;
    uint64_t n_lost = 0;
    TRY(add_run(psrfits, 0, 0, err));
    for (uint64_t row = 0; centres.number != 0 && row < table->n_rows; row++) {
        double centre_s;
        TRY(fits_column_doubles(&centre_s, table, &centres, row, 1, err));
        const double step = round((centre_s - previous_s) / row_s);
        if (row == 0 && centre_s != 0)
            start_s = centre_s - row_s / 2;
        if (row > 0 && step != 1 && (centre_s != 0 || previous_s != 0)) {
            if (!(step > 1 &&
                  step + (double)n_lost <= MAX_LOST_PER_ROW_KEPT * (double)table->n_rows))
                return refuse(file, err,
                              "the header is inconsistent: OFFS_SUB goes from %g to %g s at row "
                              "%" PRIu64 ", but a row lasts %g s",
                              previous_s, centre_s, row + 1, row_s);
            n_lost += (uint64_t)step - 1;
            TRY(add_run(psrfits, row + n_lost, row, err));
        }
        previous_s = centre_s;
    }
    if (n_lost > 0)
        log_line(file->caller, LOG_WARN,
                 "%s: by OFFS_SUB, %" PRIu64 " rows were lost; their time is padded",
                 file->input.path, n_lost);
    file->facts.start = mjd_add_seconds(file->facts.start, start_s);
    file->facts.n_samples = (table->n_rows + n_lost) * psrfits->row_samples;
    return add_run(psrfits, table->n_rows + n_lost, table->n_rows, err);
}

static Status count_trailing_zeros(uint64_t *n_zeros, Psrfits *psrfits, uint64_t row, Error *err)
{
    _Alignas(float) uint8_t bytes[1 << 14];
    *n_zeros = 0;
    for (uint64_t end = psrfits->data.count * psrfits->data.element_bytes; end > 0;) {
        size_t count = (size_t)MIN(end, sizeof bytes);
        end -= count;
        TRY(fits_column_bytes(bytes, &psrfits->table, &psrfits->data, row, end, count, err));
        for (; count > 0; count--, ++*n_zeros) {
            if (bytes[count - 1] != 0)
                return STATUS_OK;
        }
    }
    return STATUS_OK;
}

/* The last rows are often only partly used. Their filling would be a huge step in every channel. */
static Status trim_last_rows(DataFile *file, Error *err)
{
    Psrfits *psrfits = file->state;
    const double n_stored = (double)(psrfits->table.n_rows * psrfits->row_samples);
    const double n_valid = fits_key_number(&psrfits->table, "NSTOT");
    if (n_valid > n_stored - (double)psrfits->row_samples && n_valid < n_stored) {
        file->facts.n_samples -= (uint64_t)(n_stored - n_valid);
        return STATUS_OK;
    }
    const uint64_t row_bytes = psrfits->data.count * psrfits->data.element_bytes;
    const uint64_t first_row = psrfits->runs[psrfits->n_runs - 2].first_row;
    uint64_t n_zeros = row_bytes, n_bytes = 0, n_empty = 0;
    for (uint64_t row = psrfits->table.n_rows; row > first_row && n_zeros == row_bytes; row--) {
        TRY(count_trailing_zeros(&n_zeros, psrfits, row - 1, err));
        n_bytes += n_zeros;
        n_empty += MIN(n_zeros * 8 / sample_bits(file), psrfits->row_samples);
    }
    if (n_valid != n_stored && n_bytes >= MIN_FILLER_BYTES && n_empty > 0 &&
        n_empty < file->facts.n_samples) {
        log_line(file->caller, LOG_WARN,
                 "%s: the file ends in %" PRIu64 " spectra of zeros; they are left out",
                 file->input.path, n_empty);
        file->facts.n_samples -= n_empty;
    }
    return STATUS_OK;
}

static Status open_psrfits(DataFile *file, const ReaderOptions *options, Error *err)
{
    Psrfits *psrfits = file->state = allocate(1, sizeof *psrfits, err);
    if (!psrfits)
        return STATUS_NO_MEMORY;
    FitsTable *table = &psrfits->table;
    TRY(fits_table_open(table, &file->input, err));
    TRY(read_primary_header(file, table, err));
    TRY(fits_table_select(table, "SUBINT", file->caller, err));
    TRY(data_file_set_channels(file, fits_key_number(table, "NCHAN"), 0, 0, err));
    TRY(read_polarisations(file, err));
    TRY(read_coding(file, options->sign, err));
    TRY(find_columns(file, err));
    file->facts.sample_time_s = fits_key_number(table, "TBIN");
    if (!(file->facts.sample_time_s > 0))
        return refuse(file, err, "%s", "TBIN, the sample time, is missing or not positive");
    TRY(place_rows(file, err));
    TRY(trim_last_rows(file, err));

    const size_t n_channels = file->facts.n_channels;
    file->scratch_bytes =
        n_channels * sizeof(float) + data_file_chunk_samples(file) * sample_bits(file) / 8 + 2;
    psrfits->scaling = allocate((1 + 2 * file->products.count) * n_channels, sizeof(float), err);
    return psrfits->scaling ? STATUS_OK : STATUS_NO_MEMORY;
}

/* ---- Spectra ---- */

static Status read_channel_values(float *values, DataFile *file, const FitsColumn *column,
                                  uint64_t row, size_t polarisation, float if_absent, Error *err)
{
    Psrfits *psrfits = file->state;
    const size_t n_channels = file->facts.n_channels;
    if (column->number != 0)
        return fits_column_floats(values, &psrfits->table, column, row,
                                  polarisation * n_channels % column->count, n_channels, err);
    for (size_t c = 0; c < n_channels; c++)
        values[c] = if_absent;
    return STATUS_OK;
}

static Status read_scaling(DataFile *file, uint64_t row, Error *err)
{
    Psrfits *psrfits = file->state;
    const size_t n_channels = file->facts.n_channels;
    if (psrfits->scaled_row == row + 1)
        return STATUS_OK;
    psrfits->scaled_row = 0;
    TRY(read_channel_values(psrfits->scaling, file, &psrfits->weights, row, 0, 1, err));
    for (size_t p = 0; p < file->products.count; p++) {
        float *offsets = psrfits->scaling + (1 + 2 * p) * n_channels;
        TRY(read_channel_values(offsets, file, &psrfits->offsets, row, p, 0, err));
        TRY(read_channel_values(offsets + n_channels, file, &psrfits->scales, row, p, 1, err));
    }
    psrfits->has_weight = false;
    for (size_t c = 0; c < n_channels; c++)
        psrfits->has_weight |= psrfits->scaling[c] != 0;
    psrfits->scaled_row = row + 1;
    return STATUS_OK;
}

/* Reads part->count spectra of one row; part->first counts within the row. */
static Status read_in_row(DataFile *file, uint64_t row, const Chunk *part, Error *err)
{
    Psrfits *psrfits = file->state;
    const size_t n_channels = file->facts.n_channels;
    float *raw = part->scratch;
    uint8_t *bytes = (uint8_t *)(raw + n_channels);
    const Products *products = &file->products;
    const uint64_t first_bit = part->first * sample_bits(file);
    TRY(fits_column_bytes(bytes, &psrfits->table, &psrfits->data, row, first_bit / 8,
                          (first_bit % 8 + part->count * sample_bits(file) + 7) / 8, err));
    const float *weights = psrfits->scaling, zero = psrfits->zero_offset;
    const size_t skipped = first_bit % 8 / psrfits->coding.bits;
    memset(part->spectra, 0, part->count * n_channels * sizeof(float));
    for (size_t t = 0; t < part->count; t++) {
        float *spectrum = part->spectra + t * n_channels;
        for (size_t p = products->first_added; p < products->first_added + products->n_added; p++) {
            const float *offsets = weights + (1 + 2 * p) * n_channels,
                        *scales = offsets + n_channels;
            samples_unpack(raw, bytes, skipped + (t * file->products.count + p) * n_channels,
                           n_channels, psrfits->coding);
            for (size_t c = 0; c < n_channels; c++)
                spectrum[c] += ((raw[c] - zero) * scales[c] + offsets[c]) * weights[c];
        }
    }
    return STATUS_OK;
}

/* Returns false if the slot's row was lost. */
static bool find_row(uint64_t *row, const Psrfits *psrfits, uint64_t slot)
{
    size_t low = 0, high = psrfits->n_runs - 1;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (psrfits->runs[middle].first_slot <= slot)
            low = middle;
        else
            high = middle;
    }
    *row = psrfits->runs[low].first_row + (slot - psrfits->runs[low].first_slot);
    return *row < psrfits->runs[high].first_row;
}

static Status read_psrfits(DataFile *file, Chunk *chunk, Error *err)
{
    const Psrfits *psrfits = file->state;
    const size_t n_channels = file->facts.n_channels;
    chunk->has_missing = true;
    for (size_t done = 0; done < chunk->count;) {
        const uint64_t sample = chunk->first + done;
        Chunk part = {.first = sample % psrfits->row_samples,
                      .spectra = chunk->spectra + done * n_channels,
                      .scratch = chunk->scratch};
        part.count = (size_t)MIN(chunk->count - done, psrfits->row_samples - part.first);
        uint64_t row;
        const bool is_stored = find_row(&row, psrfits, sample / psrfits->row_samples);
        if (is_stored)
            TRY(read_scaling(file, row, err));
        if (is_stored && psrfits->has_weight) {
            TRY(read_in_row(file, row, &part, err));
        } else {
            for (size_t i = 0; i < part.count * n_channels; i++)
                part.spectra[i] = NAN;
        }
        done += part.count;
    }
    return STATUS_OK;
}

static void rest_psrfits(DataFile *file)
{
    fits_table_close(&((Psrfits *)file->state)->table);
}

static Status wake_psrfits(DataFile *file, Error *err)
{
    FitsTable *table = &((Psrfits *)file->state)->table;
    const Caller has_been_warned = caller_default();
    TRY(fits_table_open(table, &file->input, err));
    return fits_table_select(table, "SUBINT", &has_been_warned, err);
}

static void close_psrfits(void *state)
{
    Psrfits *psrfits = state;
    fits_table_close(&psrfits->table);
    free(psrfits->runs);
    free(psrfits->scaling);
}

const FormatOps psrfits_format = {
    .format = FORMAT_PSRFITS,
    .recognise = recognise,
    .open = open_psrfits,
    .read = read_psrfits,
    .close = close_psrfits,
    .rest = rest_psrfits,
    .wake = wake_psrfits,
};

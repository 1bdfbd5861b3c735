#include "archive/archive.h"

#include "fold/ephemeris.h"
#include "model/dispersion.h"

#include <fitsio.h>
#include <math.h>
#include <stdlib.h>

enum { FITS_BLOCK_BYTES = 2880, LARGEST_VALUE = 32000 };
enum {
    TSUBINT = 1,
    OFFS_SUB,
    PERIOD,
    RA_SUB,
    DEC_SUB,
    DAT_FREQ,
    DAT_WTS,
    DAT_OFFS,
    DAT_SCL,
    DATA,
    N_COLUMNS = DATA
};

/* Every call of CFITSIO does nothing once `code` is set, so it is looked at only in the end. */
typedef struct {
    fitsfile *file;
    int code;
    const FoldJob *job;
    FoldBand centre; /* Readers dedisperse to this frequency. */
    double bandwidth_mhz;
} Writer;

static void put_text(Writer *writer, const char *key, const char *value)
{
    fits_write_key_str(writer->file, key, value, NULL, &writer->code);
}

static void put_integer(Writer *writer, const char *key, long value)
{
    fits_write_key_lng(writer->file, key, value, NULL, &writer->code);
}

static void put_real(Writer *writer, const char *key, double value)
{
    fits_write_key_dbl(writer->file, key, value, -15, NULL, &writer->code);
}

static void put_primary(Writer *writer)
{
    const Observation *observation = &writer->job->observation;
    char word[OBSERVATION_TEXT_SIZE], angle[SEXAGESIMAL_SIZE];
    Site site = {0};
    const bool has_site = !observation->barycentred && site_find(&site, observation->telescope);
    fits_create_img(writer->file, BYTE_IMG, 0, NULL, &writer->code);
    put_text(writer, "HDRVER", "6.1");
    put_text(writer, "FITSTYPE", "PSRFITS");
    put_text(writer, "OBSERVER", "");
    put_text(writer, "PROJID", "");
    put_text(writer, "TELESCOP",
             observation->barycentred ? "@"
             : has_site && site.name  ? site.name
                                      : "unknown");
    for (int axis = 0; axis < 3; axis++)
        put_real(writer, (const char *[]){"ANT_X", "ANT_Y", "ANT_Z"}[axis],
                 has_site ? site.itrf_m[axis] : 0);
    put_text(writer, "FRONTEND", "unknown");
    put_integer(writer, "NRCVR", 1);
    put_text(writer, "FD_POLN", "LIN");
    put_text(writer, "BACKEND", header_word(word, observation->instrument, "unknown"));
    put_text(writer, "OBS_MODE", "PSR");
    put_real(writer, "OBSFREQ", writer->centre.mhz);
    put_real(writer, "OBSBW", -writer->bandwidth_mhz);
    put_integer(writer, "OBSNCHAN", observation->n_channels);
    put_text(writer, "SRC_NAME", fold_source_word(word, writer->job));
    put_text(writer, "COORD_MD", "J2000");
    put_real(writer, "EQUINOX", 2000);
    sexagesimal_format(angle, observation->ra_deg / 15);
    put_text(writer, "RA", angle);
    put_text(writer, "STT_CRD1", angle);
    sexagesimal_format(angle, observation->dec_deg);
    put_text(writer, "DEC", angle);
    put_text(writer, "STT_CRD2", angle);
    put_text(writer, "TRK_MODE", "TRACK");
    put_real(writer, "SCANLEN", observation_duration_s(observation));
    const Mjd start = fold_start(writer->job);
    const double seconds = start.fraction * DAY_S;
    put_integer(writer, "STT_IMJD", start.day);
    put_integer(writer, "STT_SMJD", (long)seconds);
    put_real(writer, "STT_OFFS", seconds - floor(seconds));
}

/* One row, from which some readers take the sizes, and learn that nothing was corrected. */
static void put_history(Writer *writer)
{
    const FoldJob *job = writer->job;
    const double n_bands = job->parts->n_bands;
    struct {
        char *name, *form, *text;
        double value;
    } cells[] = {{"DATE_PRO", "24A", .text = "UNSET"},
                 {"PROC_CMD", "256A", .text = "periastron"},
                 {"SCALE", "8A", .text = "FluxDen"},
                 {"POL_TYPE", "8A", .text = "INTEN"},
                 {"NSUB", "1J", .value = job->parts->n_slices},
                 {"NPOL", "1I", .value = 1},
                 {"NBIN", "1I", .value = FOLD_BINS},
                 {"NBIN_PRD", "1I", .value = FOLD_BINS},
                 {"TBIN", "1D", .value = 1 / (FOLD_BINS * job->fit.model.frequency_hz)},
                 {"CTR_FREQ", "1D", .value = writer->centre.mhz},
                 {"NCHAN", "1J", .value = n_bands},
                 {"CHAN_BW", "1D", .value = -writer->bandwidth_mhz / n_bands},
                 {"REF_FREQ", "1D", .value = writer->centre.mhz},
                 {"DM", "1D", .value = job->fit.model.dm_pc_cm3},
                 {"RM", "1D", .value = 0},
                 {"PR_CORR", "1I", .value = 0},
                 {"FD_CORR", "1I", .value = 0},
                 {"BE_CORR", "1I", .value = 0},
                 {"RM_CORR", "1I", .value = 0},
                 {"DEDISP", "1I", .value = 0},
                 {"DDS_MTHD", "32A", .text = "NONE"},
                 {"SC_MTHD", "32A", .text = "NONE"},
                 {"CAL_MTHD", "32A", .text = "NONE"},
                 {"CAL_FILE", "256A", .text = "NONE"},
                 {"RFI_MTHD", "32A", .text = "NONE"}};
    char *names[COUNT_OF(cells)], *forms[COUNT_OF(cells)];
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        names[i] = cells[i].name;
        forms[i] = cells[i].form;
    }
    fits_create_tbl(writer->file, BINARY_TBL, 0, COUNT_OF(cells), names, forms, NULL, "HISTORY",
                    &writer->code);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        fits_write_col(writer->file, cells[i].text ? TSTRING : TDOUBLE, (int)i + 1, 1, 1, 1,
                       cells[i].text ? (void *)&cells[i].text : &cells[i].value, &writer->code);
}

static void begin_table(Writer *writer)
{
    const FoldJob *job = writer->job;
    const uint32_t n_bands = job->parts->n_bands;
    char doubles[16], floats[16], shorts[16];
    snprintf(doubles, sizeof doubles, "%uD", n_bands);
    snprintf(floats, sizeof floats, "%uE", n_bands);
    snprintf(shorts, sizeof shorts, "%uI", n_bands * FOLD_BINS);
    char *names[] = {"TSUBINT",  "OFFS_SUB", "PERIOD",   "RA_SUB",  "DEC_SUB",
                     "DAT_FREQ", "DAT_WTS",  "DAT_OFFS", "DAT_SCL", "DATA"};
    char *forms[] = {"1D", "1D", "1D", "1D", "1D", doubles, floats, floats, floats, shorts};
    char *units[] = {"s", "s", "s", "deg", "deg", "MHz", "", "", "", ""};
    fits_create_tbl(writer->file, BINARY_TBL, 0, N_COLUMNS, names, forms, units, "SUBINT",
                    &writer->code);
    fits_write_tdim(writer->file, DATA, 3, (long[]){FOLD_BINS, n_bands, 1}, &writer->code);
    put_text(writer, "EPOCHS", "VALID");
    put_text(writer, "INT_TYPE", "TIME");
    put_text(writer, "INT_UNIT", "SEC");
    put_text(writer, "SCALE", "FluxDen");
    put_text(writer, "POL_TYPE", "INTEN");
    put_integer(writer, "NPOL", 1);
    put_real(writer, "TBIN", 1 / (FOLD_BINS * job->fit.model.frequency_hz));
    put_integer(writer, "NBIN", FOLD_BINS);
    put_integer(writer, "NBITS", 1);
    put_integer(writer, "NCHAN", n_bands);
    put_real(writer, "CHAN_BW", -writer->bandwidth_mhz / n_bands);
    put_real(writer, "REFFREQ", writer->centre.mhz);
    put_real(writer, "DM", job->fit.model.dm_pc_cm3);
    put_real(writer, "RM", 0);
    put_integer(writer, "NSBLK", 1);
}

/* A row is dated by the pulse at the centre frequency that falls in its first bin. */
static void put_row(Writer *writer, uint32_t slice)
{
    const FoldParts *parts = writer->job->parts;
    const Pulse pulse = parts->pulses[2 * slice + 1];
    double scalars[] = {(double)parts->n_samples[slice] * writer->job->observation.sample_time_s,
                        pulse.time_s + writer->centre.delay_s, pulse.period_s,
                        writer->job->observation.ra_deg, writer->job->observation.dec_deg};
    double mhz[MAX_FOLD_BANDS];
    float weights[MAX_FOLD_BANDS], offsets[MAX_FOLD_BANDS] = {0}, scales[MAX_FOLD_BANDS];
    short values[MAX_FOLD_BANDS][FOLD_BINS];
    for (uint32_t band = 0; band < parts->n_bands; band++) {
        float profile[FOLD_BINS], largest = 0;
        profile_turn(profile, parts->profiles[slice][band],
                     (parts->bands[band].delay_s - writer->centre.delay_s) / pulse.period_s);
        for (size_t bin = 0; bin < FOLD_BINS; bin++)
            largest = fmaxf(largest, fabsf(profile[bin]));
        mhz[band] = parts->bands[band].mhz;
        weights[band] = largest > 0 ? 1.0F : 0.0F;
        scales[band] = largest > 0 ? largest / LARGEST_VALUE : 1;
        for (size_t bin = 0; bin < FOLD_BINS; bin++)
            values[band][bin] = (short)lrintf(profile[bin] / scales[band]);
    }
    const long row = (long)slice + 1, n_bands = parts->n_bands;
    for (int column = TSUBINT; column <= DEC_SUB; column++)
        fits_write_col(writer->file, TDOUBLE, column, row, 1, 1, &scalars[column - TSUBINT],
                       &writer->code);
    fits_write_col(writer->file, TDOUBLE, DAT_FREQ, row, 1, n_bands, mhz, &writer->code);
    fits_write_col(writer->file, TFLOAT, DAT_WTS, row, 1, n_bands, weights, &writer->code);
    fits_write_col(writer->file, TFLOAT, DAT_OFFS, row, 1, n_bands, offsets, &writer->code);
    fits_write_col(writer->file, TFLOAT, DAT_SCL, row, 1, n_bands, scales, &writer->code);
    fits_write_col(writer->file, TSHORT, DATA, row, 1, n_bands * FOLD_BINS, values, &writer->code);
}

Status psrfits_archive_write(FILE *stream, const FoldJob *job, Error *err)
{
    const FoldParts *parts = job->parts;
    Writer writer = {
        .job = job, .centre = parts->bands[0], .bandwidth_mhz = job->observation.bandwidth_mhz};
    if (parts->n_bands > 1) {
        const double mhz = (job->top_mhz + job->bottom_mhz) / 2;
        writer.centre =
            (FoldBand){mhz, dispersion_delay_s(job->fit.model.dm_pc_cm3, mhz, job->top_mhz)};
    }
    void *memory = NULL;
    size_t capacity = 0;
    LONGLONG size = 0;
    if (fits_create_memfile(&writer.file, &memory, &capacity, (size_t)64 * FITS_BLOCK_BYTES,
                            realloc, &writer.code) == 0) {
        put_primary(&writer);
        put_history(&writer);
        begin_table(&writer);
        for (uint32_t slice = 0; slice < parts->n_slices; slice++)
            put_row(&writer, slice);
        fits_flush_file(writer.file, &writer.code);
        fits_get_hduaddrll(writer.file, NULL, NULL, &size, &writer.code);
        fits_close_file(writer.file, &writer.code);
    }
    if (writer.code == 0)
        fwrite(memory, 1, (size_t)size, stream);
    free(memory);
    if (writer.code == 0)
        return STATUS_OK;
    char cause[FLEN_STATUS];
    fits_get_errstatus(writer.code, cause);
    fits_clear_errmsg();
    return fail(err, writer.code == MEMORY_ALLOCATION ? STATUS_NO_MEMORY : STATUS_OTHER,
                "cannot make the archive: %s", cause);
}

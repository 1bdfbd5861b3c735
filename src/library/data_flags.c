#include "library/data_flags.h"

#include "base/memory.h"
#include "base/parse.h"
#include "dedisperse/dm_plan.h"
#include "telescope/earth/site.h"
#include "telescope/interference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_ALFA_BEAM = 7 };

static const char *const sign_names[] = {[SIGN_SIGNED] = "signed", [SIGN_UNSIGNED] = "unsigned"};
static const char *const polarisation_names[] = {
    [POLARISATIONS_STOKES] = "stokes", [POLARISATIONS_PAIR] = "pair"};
static const char *const window_names[] = {
    [LAG_WINDOW_NONE] = "none", [LAG_WINDOW_HANN] = "hann", [LAG_WINDOW_HAMMING] = "hamming"};

Status parse_site(void *field, const char *text, Error *err)
{
    Site site;
    if (strcmp(text, "none") != 0 &&
        (strlen(text) >= OBSERVATION_TEXT_SIZE || !site_find(&site, text)))
        return fail(err, STATUS_BAD_VALUE,
                    "--site: '%s' is no observatory's name, nor a place on the Earth as X:Y:Z in "
                    "metres or LATITUDE:LONGITUDE:HEIGHT in degrees and metres",
                    text);
    *(const char **)field = text;
    return STATUS_OK;
}

// clang-format off
#define SPAN_FLAG_ROWS \
    {"start", 0, "SECONDS", "leave out so much of the observation's beginning (0)", \
     REAL_AT(ReaderOptions, span.start_s, 0, 1e9)}, \
    {"length", 0, "SECONDS", "take only so much from there on (all)", \
     REAL_AT(ReaderOptions, span.length_s, 1e-9, 1e9)}
// clang-format on

const Flag span_flags[] = {SPAN_FLAG_ROWS, {0}};

const Flag reading_flags[] = {
    SPAN_FLAG_ROWS,
    {"beam", 0, "N", "the ALFA beam, 0 to 7, of a WAPP file that holds two",
     COUNT_AT(ReaderOptions, beam, 0, LAST_ALFA_BEAM), GIVEN_AT(ReaderOptions, has_beam)},
    {"flip-band", 0, NULL, "the channels run the other way than the header says",
     SWITCH_AT(ReaderOptions, flip_band)},
    {"sample-sign", 0, "KIND", "integer samples are signed or unsigned, whatever the header says",
     CHOICE_AT(ReaderOptions, sign, sign_names)},
    {"polarisations", 0, "KIND",
     "stokes: the first product is the total intensity; pair: the first two add up to it",
     CHOICE_AT(ReaderOptions, polarisations, polarisation_names)},
    {"channel-dm", 0, "DM", "each channel is already dedispersed within itself, at this DM",
     REAL_AT(ReaderOptions, channel_dm, 0, MAX_DM), GIVEN_AT(ReaderOptions, has_channel_dm)},
    {"lag-window", 0, "NAME", "taper WAPP lags: none (default), hann or hamming",
     CHOICE_AT(ReaderOptions, lag_window, window_names)},
    {"site", 0, "SITE",
     "where the telescope is, whatever the header says: its name, X:Y:Z, LATITUDE:LONGITUDE:HEIGHT "
     "or none",
     PARSED_AT(ReaderOptions, site, parse_site)},
    {0}};

const Flag zap_format_flags[] = {
    {"zap-format", 0, "KIND",
     "the interference list is zap, zaplist, birds or peasoup (default: as its extension says)",
     CHOICE_AT(ReaderOptions, zap_format, zap_format_names)},
    {0}};

static Status parse_ignored_mhz(void *field, const char *text, Error *err)
{
    const char **ranges = field;
    if (*ranges)
        return fail(err, STATUS_BAD_VALUE,
                    "--ignore-mhz: give it once, with commas between ranges");
    if (!frequency_ranges_are_valid(text))
        return fail(err, STATUS_BAD_VALUE, "--ignore-mhz: '%s' is not LOW:HIGH[,LOW:HIGH...]",
                    text);
    *ranges = text;
    return STATUS_OK;
}

const Flag masking_flags[] = {
    {"no-mask", 0, NULL, "do not mask bad channels and bursts of interference",
     SWITCH_AT(CleanOptions, no_mask)},
    {"ignore-mhz", 0, "LOW:HIGH[,LOW:HIGH...]", "leave out the channels centred in these ranges",
     PARSED_AT(CleanOptions, ignored_mhz, parse_ignored_mhz)},
    {0}};

const Flag downsampling_flags[] = {{"downsample", 0, "N", "average N spectra into one (1)",
                                    COUNT_AT(CleanOptions, downsample, 1, MAX_DOWNSAMPLE)},
                                   {0}};

static Status parse_dm_parts(double values[3], size_t *count, char *text, Error *err)
{
    for (*count = 0; text; ++*count) {
        if (*count == 3)
            return fail(err, STATUS_BAD_VALUE, "--dm takes DM, LOW:HIGH or LOW:HIGH:STEP");
        const bool is_step = *count == 2;
        TRY(parse_real(&values[*count], strsep(&text, ":"), is_step ? "--dm step" : "--dm",
                       is_step ? MIN_DM_STEP : 0, MAX_DM, err));
    }
    return STATUS_OK;
}

Status parse_dm_range(void *range, const char *text, Error *err)
{
    char *copy = format_text(err, "%s", text);
    if (!copy)
        return STATUS_NO_MEMORY;
    double values[3] = {0};
    size_t count;
    const Status status = parse_dm_parts(values, &count, copy, err);
    free(copy);
    TRY(status);
    if (count > 1 && values[1] < values[0])
        return fail(err, STATUS_BAD_VALUE, "--dm: %s runs downwards; give LOW:HIGH", text);
    *(DmRange *)range = (DmRange){fabs(values[0]), fabs(values[count > 1]), values[2]};
    return STATUS_OK;
}

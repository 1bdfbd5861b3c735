#include "clean/clean_options.h"

#include "base/parse.h"

#include <math.h>
#include <stdlib.h>

const char clean_flags_help[] =
    "      --downsample N      average N spectra into one (default 1)\n"
    "      --no-mask           do not mask bad channels and bursts of interference\n"
    "      --ignore-mhz LOW:HIGH[,LOW:HIGH...]\n"
    "                          leave out the channels centred in these ranges\n";

bool is_clean_flag(int code)
{
    return code >= CLEAN_FLAG_DOWNSAMPLE && code <= CLEAN_FLAG_IGNORE_MHZ;
}

/* Returns false if the text is malformed. */
static bool scan_ranges(bool *inside, const char *text, double frequency_mhz)
{
    *inside = false;
    for (;;) {
        char *colon, *end;
        const double first = strtod(text, &colon);
        if (colon == text || *colon != ':')
            return false;
        const double second = strtod(colon + 1, &end);
        if (end == colon + 1 || !isfinite(first) || !isfinite(second))
            return false;
        *inside |= frequency_mhz >= fmin(first, second) && frequency_mhz <= fmax(first, second);
        if (*end != ',')
            return *end == '\0';
        text = end + 1;
    }
}

Status clean_flag_parse(CleanOptions *options, int code, const char *value, Error *err)
{
    if (code == CLEAN_FLAG_DOWNSAMPLE)
        return parse_count(&options->downsample, value, "--downsample", 1, MAX_DOWNSAMPLE, err);
    if (code == CLEAN_FLAG_NO_MASK) {
        options->no_mask = true;
        return STATUS_OK;
    }
    bool inside;
    if (options->ignored_mhz)
        return fail(err, STATUS_BAD_VALUE,
                    "--ignore-mhz: give it once, with commas between ranges");
    if (!scan_ranges(&inside, value, 0))
        return fail(err, STATUS_BAD_VALUE, "--ignore-mhz: '%s' is not LOW:HIGH[,LOW:HIGH...]",
                    value);
    options->ignored_mhz = value;
    return STATUS_OK;
}

bool frequency_ranges_are_valid(const char *text)
{
    bool inside;
    return scan_ranges(&inside, text, 0);
}

bool frequency_is_ignored(const CleanOptions *options, double frequency_mhz)
{
    bool inside;
    return options->ignored_mhz && scan_ranges(&inside, options->ignored_mhz, frequency_mhz) &&
           inside;
}

#include "clean/clean_options.h"

#include <math.h>
#include <stdlib.h>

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

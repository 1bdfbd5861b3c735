#include "clean/clean_options.h"

#include "base/parse.h"

#include <math.h>

/* Returns false if the text is malformed. */
static bool scan_ranges(bool *inside, const char *text, double frequency_mhz)
{
    *inside = false;
    for (;;) {
        double mhz[2];
        const char *end = parse_colon_list(mhz, COUNT_OF(mhz), text);
        if (!end || !isfinite(mhz[0]) || !isfinite(mhz[1]))
            return false;
        *inside |= frequency_mhz >= fmin(mhz[0], mhz[1]) && frequency_mhz <= fmax(mhz[0], mhz[1]);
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

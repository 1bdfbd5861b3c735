#include "telescope/observation.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double SECONDS_PER_DAY = 86400, LAST_DAY = 1e7;

const char *data_format_name(DataFormat format)
{
    static const char *const names[] = {
        [FORMAT_UNKNOWN] = "unknown",          [FORMAT_WAPP] = "raw WAPP",
        [FORMAT_SIGPROC] = "SIGPROC",          [FORMAT_PRESTO] = "PRESTO",
        [FORMAT_PSRFITS] = "PSRFITS",          [FORMAT_WORKUNIT] = "work unit",
        [FORMAT_MEMORY] = "samples in memory",
    };
    return names[format];
}

/* What is no date at all becomes the unknown date. */
static Mjd mjd_normalised(double day, double fraction)
{
    const double whole = floor(fraction), rest = fraction - whole;
    if (!(day + whole >= 0 && day + whole < LAST_DAY))
        return (Mjd){0};
    if (rest >= 1) /* A tiny negative fraction rounds up to a whole day. */
        return (Mjd){(int32_t)(day + whole) + 1, 0};
    return (Mjd){(int32_t)(day + whole), rest};
}

Mjd mjd_from_days(double days)
{
    return mjd_normalised(0, days);
}

double mjd_to_days(Mjd date)
{
    return date.day + date.fraction;
}

Mjd mjd_add_seconds(Mjd date, double seconds)
{
    return mjd_normalised(date.day, date.fraction + seconds / SECONDS_PER_DAY);
}

double mjd_seconds_between(Mjd earlier, Mjd later)
{
    return ((later.day - earlier.day) + (later.fraction - earlier.fraction)) * SECONDS_PER_DAY;
}

double sexagesimal_pack(double angle)
{
    /* Rounded first, so that 59.9999999 seconds carries into the minutes. */
    const double seconds = round(fabs(angle) * 3600e6) / 1e6;
    const double units = floor(seconds / 3600), minutes = floor(fmod(seconds, 3600) / 60);
    return copysign(units * 1e4 + minutes * 100 + fmod(seconds, 60), angle);
}

bool sexagesimal_parse(double *angle, const char *text)
{
    text += strspn(text, " ");
    const double sign = *text == '-' ? -1 : 1; /* From the text, since -00 is 0. */
    if (*text == '-' || *text == '+')
        text++;
    double sum = 0, unit = 1;
    for (int part = 0; part < 3; part++) {
        const char *end;
        const double value = parse_leading_real(text, &end);
        if (end == text || !(value >= 0 && value <= 360))
            return false;
        sum += value * unit;
        unit /= 60;
        if (*end == '\0') {
            *angle = sign * sum;
            return true;
        }
        if (*end != ':')
            return false;
        text = end + 1;
    }
    return false;
}

void sexagesimal_format(char text[SEXAGESIMAL_SIZE], double angle)
{
    enum { TICKS_PER_SECOND = 10000 };
    const uint64_t ticks = (uint64_t)llround(fabs(angle) * 3600 * TICKS_PER_SECOND);
    const unsigned seconds = (unsigned)(ticks / TICKS_PER_SECOND);
    snprintf(text, SEXAGESIMAL_SIZE, "%s%02u:%02u:%02u.%04u", angle < 0 ? "-" : "", seconds / 3600,
             seconds / 60 % 60, seconds % 60, (unsigned)(ticks % TICKS_PER_SECOND));
}

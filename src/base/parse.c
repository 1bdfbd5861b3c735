#include "base/parse.h"

#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

double parse_leading_real(const char *text, const char **end)
{
    char *rest;
    PlainLocale locale = plain_locale_begin();
    const double number = strtod(text, &rest);
    plain_locale_end(&locale);
    if (end)
        *end = rest;
    return number;
}

const char *parse_colon_list(double *values, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && *text++ != ':')
            return NULL;
        const char *start = text;
        values[i] = parse_leading_real(start, &text);
        if (text == start)
            return NULL;
    }
    return text;
}

Status parse_real(double *value, const char *text, const char *name, double low, double high,
                  Error *err)
{
    const char *end;
    const double number = parse_leading_real(text, &end);
    if (end == text || *end != '\0' || !isfinite(number))
        return fail(err, STATUS_BAD_VALUE, "%s: '%s' is not a number", name, text);
    if (number < low || number > high)
        return fail(err, STATUS_BAD_VALUE, "%s: %s is outside the range %.10g to %.10g", name, text,
                    low, high);
    *value = number;
    return STATUS_OK;
}

Status parse_count(uint32_t *value, const char *text, const char *name, uint32_t low, uint32_t high,
                   Error *err)
{
    double number;
    TRY(parse_real(&number, text, name, low, high, err));
    if (number != floor(number))
        return fail(err, STATUS_BAD_VALUE, "%s: %s is not a whole number", name, text);
    *value = (uint32_t)number;
    return STATUS_OK;
}

double sexagesimal_unpack(double packed)
{
    const double size = fabs(packed);
    const double units = floor(size / 1e4), minutes = floor(fmod(size, 1e4) / 100);
    return copysign(units + minutes / 60 + fmod(size, 100) / 3600, packed);
}

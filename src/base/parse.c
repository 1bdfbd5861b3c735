#include "base/parse.h"

#include <math.h>
#include <stdlib.h>

Status parse_real(double *value, const char *text, const char *name, double low, double high,
                  Error *err)
{
    char *end;
    const double number = strtod(text, &end);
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

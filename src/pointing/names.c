#include "pointing/names.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SOURCE_BYTES = 32 };

void name_from_text(char *name, size_t size, const char *text)
{
    size_t length = 0;
    for (; *text && length + 1 < size; text++) {
        const bool is_safe = is_letter_or_digit(*text) || (length > 0 && strchr(".+-", *text));
        if (is_safe)
            name[length++] = *text;
        else if (length > 0 && name[length - 1] != '_')
            name[length++] = '_';
    }
    while (length > 0 && !is_letter_or_digit(name[length - 1]))
        length--;
    name[length] = '\0';
}

/* Whole numbers are printed, since they have no decimal point for a locale to change. */
void name_from_header(char name[BEAM_NAME_BYTES], const Observation *facts)
{
    char source[SOURCE_BYTES], date[32] = "", position[64] = "", number[16] = "";
    name_from_text(source, sizeof source, facts->source);
    if (facts->start.day != 0)
        snprintf(date, sizeof date, "_%d.%05d", facts->start.day,
                 (int)fmin(facts->start.fraction * 1e5 + 1e-3, 99999));
    const long ra = lround(fmod(facts->ra_deg + 360, 360) * 24000);
    const long dec = lround(fabs(facts->dec_deg) * 3600);
    if (facts->ra_deg != 0 || facts->dec_deg != 0)
        snprintf(position, sizeof position, "_%02ld%02ld%02ld.%02ld%c%02ld%02ld%02ld", ra / 360000,
                 ra / 6000 % 60, ra / 100 % 60, ra % 100, facts->dec_deg < 0 ? '-' : '+',
                 dec / 3600, dec / 60 % 60, dec % 60);
    if (facts->beam >= 0)
        snprintf(number, sizeof number, "_b%d", facts->beam);
    snprintf(name, BEAM_NAME_BYTES, "%s%.16s%.24s%s", *source ? source : "beam", date, position,
             number);
}

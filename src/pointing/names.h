#ifndef PERIASTRON_POINTING_NAMES_H
#define PERIASTRON_POINTING_NAMES_H

#include "telescope/observation.h"

/* Names that are safe as a folder's on any system, and in a shell, a URL and a spreadsheet. */

enum { BEAM_NAME_BYTES = 128 };
/* Begins the name of a beam whose header cannot be read. */
#define DAMAGED_NAME "damaged"

/* In ASCII, whatever the locale. */
static inline bool is_letter_or_digit(char c)
{
    return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

/* Starts and ends with a letter or digit, unless it is empty. What is not safe becomes `_`. */
void name_from_text(char *name, size_t size, const char *text);

/* Its source, start, position and beam number, as far as they are known. */
void name_from_header(char name[BEAM_NAME_BYTES], const Observation *facts);

#endif

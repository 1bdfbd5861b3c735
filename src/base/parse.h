#ifndef PERIASTRON_BASE_PARSE_H
#define PERIASTRON_BASE_PARSE_H

#include "base/status.h"

/* All of these take a decimal point, whatever locale the calling program has chosen. */

/* As strtod(), so *end is `text` if no number starts there. `end` may be NULL. */
double parse_leading_real(const char *text, const char **end);

/* Reads `count` numbers with colons between them. Returns what follows, or NULL if one is missing.
 */
const char *parse_colon_list(double *values, size_t count, const char *text);

/* Read the value of a flag or setting, which `name` names in the message. The whole text must be
 * one number within the inclusive limits; anything else is STATUS_BAD_VALUE. */
Status parse_real(double *value, const char *text, const char *name, double low, double high,
                  Error *err);
Status parse_count(uint32_t *value, const char *text, const char *name, uint32_t low, uint32_t high,
                   Error *err);

/* The angle that a number spells as ddmmss.s or hhmmss.s, the way headers store positions. */
double sexagesimal_unpack(double packed);

#endif

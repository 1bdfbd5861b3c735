#ifndef PERIASTRON_BASE_PARSE_H
#define PERIASTRON_BASE_PARSE_H

#include "base/status.h"

#include <stdint.h>

/* Read the value of a flag or setting, which `name` names in the message. The whole text must be
 * one number within the inclusive limits; anything else is STATUS_BAD_VALUE. */
Status parse_real(double *value, const char *text, const char *name, double low, double high,
                  Error *err);
Status parse_count(uint32_t *value, const char *text, const char *name, uint32_t low, uint32_t high,
                   Error *err);

#endif

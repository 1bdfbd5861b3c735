#ifndef PERIASTRON_TELESCOPE_DESCRIBE_H
#define PERIASTRON_TELESCOPE_DESCRIBE_H

#include "telescope/reader.h"

/* The facts that every format has. Scripts rely on the keys. */
void describe_observation(DetailList *list, const Reader *reader);

/* Adds nothing for a position that is unknown. */
void describe_position(DetailList *list, double ra_deg, double dec_deg);

#endif

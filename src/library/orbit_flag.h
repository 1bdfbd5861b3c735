#ifndef PERIASTRON_LIBRARY_ORBIT_FLAG_H
#define PERIASTRON_LIBRARY_ORBIT_FLAG_H

#include "base/status.h"
#include "model/delay.h"

#define ORBIT_FLAG_HELP                                                                            \
    "in seconds, light-seconds and radians, as in a bank; add :ECCENTRICITY:PERIASTRON for an "    \
    "eccentric one (none)"

/* Reads the value of --orbit: a circle's three parameters, or an eccentric orbit's five. */
Status parse_orbit_flag(DelayKind *kind, double values[MAX_ORBIT_PARAMETERS], const char *text,
                        Error *err);

#endif

#ifndef PERIASTRON_TELESCOPE_EARTH_SITE_H
#define PERIASTRON_TELESCOPE_EARTH_SITE_H

#include "base/status.h"

typedef struct {
    const char *name; /* As timing programs know it; NULL for one given by its coordinates. */
    double itrf_m[3];
    double dish_m; /* The width of one antenna; 0 if there is no such thing, or it is unknown. */
} Site;

/* Takes a telescope's name as headers spell it, X:Y:Z in metres from the Earth's centre, or
 * LATITUDE:LONGITUDE:HEIGHT in degrees north and east and metres. False for anything else. */
bool site_find(Site *site, const char *telescope);

#endif

#ifndef PERIASTRON_TELESCOPE_EARTH_BARYCENTRE_H
#define PERIASTRON_TELESCOPE_EARTH_BARYCENTRE_H

#include "telescope/earth/site.h"
#include "telescope/observation.h"

/* From a telescope's clock to that of the solar system's barycentre. See docs/timing.md. */

#define LIGHT_M_PER_S 299792458.0
/* No telescope's speed and acceleration pass these, in units of c. */
#define MAX_EARTH_SPEED 1.03e-4
#define MAX_SITE_SPEED 1.6e-6
#define MAX_SITE_ACCELERATION_PER_S 1.4e-10

/* From where an observation looked where, and when. */
typedef struct {
    Site site;
    double direction[3]; /* A unit vector in the ICRS. */
    Mjd start;           /* UTC; or TDB if: */
    bool is_barycentred;
} Sightline;

typedef enum { LACKS_SITE = 1, LACKS_POSITION = 2, LACKS_DATE = 4 } SightlineLack;

/* Returns SightlineLack bits, of which barycentred data have none. With only the site lacking, the
 * line starts at the Earth's centre. */
unsigned sightline_make(Sightline *line, const Observation *observation);

/* Such as "the telescope's site is unknown (give --site)". */
enum { LACKS_TEXT_BYTES = 160 };
const char *sightline_lacks_format(char text[LACKS_TEXT_BYTES], unsigned lacks);

void direction_make(double direction[3], double ra_deg, double dec_deg);

/* What the telescope records time_s after the start passes the barycentre at the TDB date
 * start + time_s + this. Dispersion is not included. */
double barycentre_delay_s(const Sightline *line, double time_s);

/* The UTC date time_s after the start, less any leap second between. */
Mjd sightline_date(const Sightline *line, double time_s);

/* How many seconds pass at the barycentre in one of the telescope's, on average over the first
 * duration_s. Frequencies are divided by this. */
double barycentre_rate(const Sightline *line, double duration_s);

/* The delay at even steps, for when it is needed often. */
typedef struct {
    double *delays_s; /* n_steps + 1 of them. Released with free(). */
    size_t n_steps;
    double step_s;
} DelayTable;

Status delay_table_make(DelayTable *table, const Sightline *line, double duration_s, Error *err);
double delay_table_at(const DelayTable *table, double time_s);

/* The rate, as above. */
double delay_table_rate(const DelayTable *table);

#endif

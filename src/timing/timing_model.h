#ifndef PERIASTRON_TIMING_TIMING_MODEL_H
#define PERIASTRON_TIMING_TIMING_MODEL_H

#include "base/status.h"

/* A pulsar as timing programs describe it. Dates are MJDs, and long double, since a pulsar turns
 * 10^11 times in a decade. Terms that an ephemeris leaves out are 0. */

enum { N_SPIN_TERMS = 13, N_ORBIT_RATE_TERMS = 13, N_DM_TERMS = 4, PULSAR_NAME_BYTES = 32 };

#define DAY_S 86400.0
#define YEAR_DAYS 365.25

/* ELL1's terms, and those of BT and DD: an ephemeris gives either set. */
typedef struct {
    long double rates[N_ORBIT_RATE_TERMS]; /* Orbits a second, and its derivatives. */
    long double period_rate, radius_lt_s, radius_rate;
    long double node_mjd, eps1, eps2, eps1_rate, eps2_rate;
    long double periastron_mjd, eccentricity, eccentricity_rate, omega_deg, omega_deg_per_year;
    long double gamma_s, companion_suns, sin_inclination;
    bool omega_follows_time; /* As in BT. In DD it follows the true anomaly. */
} TimingOrbit;

typedef struct {
    char name[PULSAR_NAME_BYTES]; /* Only letters, digits and + - . _; may be empty. */
    bool has_position, is_ecliptic;
    long double longitude_deg, latitude_deg, position_mjd;
    long double eastward_mas_per_year, northward_mas_per_year;
    long double spin[N_SPIN_TERMS], spin_mjd; /* In Hz, and its derivatives. */
    bool has_dm;
    long double dm[N_DM_TERMS], dm_mjd; /* Derivatives are by the year. */
    TimingOrbit orbit;
    bool is_tcb;         /* Otherwise its times are TDB. */
    bool is_topocentric; /* One of our own that holds at the telescope. */
    /* A pulse that defines phase 0, if the date is not 0. */
    long double zero_mjd, zero_mhz;
    char zero_site[PULSAR_NAME_BYTES];
} TimingModel;

void timing_direction(double direction[3], const TimingModel *model, double mjd);
double timing_dm(const TimingModel *model, double mjd);

/* The phase of what reaches the barycentre, at infinite frequency, at this date of the model's own
 * time scale. */
long double timing_turns(const TimingModel *model, long double mjd);

/* That date for one in TDB. */
long double timing_date(const TimingModel *model, long double tdb_mjd);

double timing_orbit_eccentricity(const TimingOrbit *orbit);

/* The largest speed and acceleration along the line of sight, in units of c. */
double timing_orbit_speed(const TimingOrbit *orbit);
double timing_orbit_acceleration_per_s(const TimingOrbit *orbit);

#endif

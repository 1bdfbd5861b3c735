#include "timing/timing_model.h"

#include "model/eccentric.h"

#include <erfa.h>
#include <erfam.h>
#include <math.h>

static const double SUN_MASS_S = 4.925490947e-6, OBLIQUITY_RAD = 84381.406 * ERFA_DAS2R;

/* The sum of terms[k] x^k / k!, integrated from 0 to x if is_integral. */
static long double taylor_sum(const long double *terms, size_t count, long double x,
                              bool is_integral)
{
    long double sum = 0;
    for (size_t k = count; k-- > 0;)
        sum = terms[k] + sum * x / (long double)(k + 1 + is_integral);
    return is_integral ? sum * x : sum;
}

void timing_direction(double direction[3], const TimingModel *model, double mjd)
{
    const long double since = model->position_mjd != 0 ? model->position_mjd : model->spin_mjd;
    const double years = since != 0 ? (double)(mjd - since) / YEAR_DAYS : 0;
    const double latitude = (double)model->latitude_deg * ERFA_DD2R;
    const double east = (double)model->eastward_mas_per_year * years * ERFA_DMAS2R,
                 north = (double)model->northward_mas_per_year * years * ERFA_DMAS2R;
    double own[3], rotation[3][3];
    eraS2c((double)model->longitude_deg * ERFA_DD2R + east / cos(latitude), latitude + north, own);
    eraIr(rotation);
    eraRx(model->is_ecliptic ? -OBLIQUITY_RAD : 0, rotation);
    eraRxp(rotation, own, direction);
}

double timing_dm(const TimingModel *model, double mjd)
{
    const long double since = model->dm_mjd != 0 ? model->dm_mjd : model->spin_mjd;
    return (double)taylor_sum(model->dm, N_DM_TERMS, (mjd - since) / YEAR_DAYS, false);
}

long double timing_date(const TimingModel *model, long double tdb_mjd)
{
    if (!model->is_tcb)
        return tdb_mjd;
    const long double origin_mjd = ERFA_DJM77 + ERFA_TTMTAI / DAY_S;
    return origin_mjd + (tdb_mjd - origin_mjd - ERFA_TDB0 / DAY_S) / (1 - (long double)ERFA_ELB);
}

/* How much later a pulse arrives that leaves time_s after the orbit's epoch. */
static double orbit_delay_s(const TimingOrbit *orbit, long double time_s)
{
    const long double rate = orbit->rates[0];
    long double n_orbits = taylor_sum(orbit->rates, N_ORBIT_RATE_TERMS, time_s, true) -
                           orbit->period_rate * rate * rate * time_s * time_s / 2;
    const double radius = (double)(orbit->radius_lt_s + orbit->radius_rate * time_s);
    double e = (double)(orbit->eccentricity + orbit->eccentricity_rate * time_s);
    double omega = (double)orbit->omega_deg * ERFA_DD2R, offset_s = 0;
    double omega_per_s = (double)orbit->omega_deg_per_year * ERFA_DD2R / (YEAR_DAYS * DAY_S);
    if (orbit->node_mjd != 0) {
        const double eps1 = (double)(orbit->eps1 + orbit->eps1_rate * time_s),
                     eps2 = (double)(orbit->eps2 + orbit->eps2_rate * time_s);
        e = hypot(eps1, eps2);
        omega = atan2(eps1, eps2) + omega_per_s * (double)time_s;
        omega_per_s = 0;
        n_orbits -= omega / (2 * PI);
        offset_s = 1.5 * radius * e * sin(omega); /* A constant that ELL1 leaves out. */
    }
    e = fmin(fmax(e, 0), MAX_ECCENTRICITY);
    const long double whole = roundl(n_orbits);
    const Anomaly anomaly = eccentric_anomaly(2 * PI * (double)(n_orbits - whole), e);
    const double along = anomaly.cosine - e, across = sqrt(1 - e * e) * anomaly.sine;
    omega += omega_per_s * (double)(orbit->omega_follows_time
                                        ? time_s
                                        : (whole + atan2(across, along) / (2 * PI)) / rate);
    const double depth = sin(omega) * along + cos(omega) * across;
    const double clearance = 1 - e * anomaly.cosine - (double)orbit->sin_inclination * depth;
    return radius * depth + offset_s + (double)orbit->gamma_s * anomaly.sine -
           2 * SUN_MASS_S * (double)orbit->companion_suns * log(fmax(clearance, 1e-9));
}

long double timing_turns(const TimingModel *model, long double mjd)
{
    const TimingOrbit *orbit = &model->orbit;
    const long double arrival_s =
        (mjd - (orbit->node_mjd != 0 ? orbit->node_mjd : orbit->periastron_mjd)) * DAY_S;
    double delay_s = 0, change_s = orbit->radius_lt_s != 0;
    for (int i = 0; i < 20 && fabs(change_s) > 1e-9; i++) {
        change_s = orbit_delay_s(orbit, arrival_s - delay_s) - delay_s;
        delay_s += change_s;
    }
    return taylor_sum(model->spin, N_SPIN_TERMS, (mjd - model->spin_mjd) * DAY_S - delay_s, true);
}

double timing_orbit_eccentricity(const TimingOrbit *orbit)
{
    return (double)fmaxl(orbit->eccentricity, hypotl(orbit->eps1, orbit->eps2));
}

double timing_orbit_speed(const TimingOrbit *orbit)
{
    const double e = timing_orbit_eccentricity(orbit);
    return 2 * PI * (double)fabsl(orbit->rates[0] * orbit->radius_lt_s) * sqrt((1 + e) / (1 - e));
}

double timing_orbit_acceleration_per_s(const TimingOrbit *orbit)
{
    const double omega = 2 * PI * (double)orbit->rates[0] / (1 - timing_orbit_eccentricity(orbit));
    return omega * omega * (double)fabsl(orbit->radius_lt_s);
}

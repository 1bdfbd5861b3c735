#include "telescope/earth/barycentre.h"

#include "base/memory.h"

#include <erfa.h>
#include <erfam.h>
#include <math.h>
#include <stdio.h>

/* UTC began in 1960, and ERFA's Earth holds until 2100. */
enum { FIRST_MJD = 36934, LAST_MJD = 88069, MAX_TABLE_STEPS = 1 << 13 };
/* A straight line between points so far apart is off by 0.25 µs at most. */
static const double TABLE_STEP_S = 120;

void direction_make(double direction[3], double ra_deg, double dec_deg)
{
    eraS2c(ra_deg * ERFA_DD2R, dec_deg * ERFA_DD2R, direction);
}

unsigned sightline_make(Sightline *line, const Observation *observation)
{
    *line = (Sightline){.start = observation->start, .is_barycentred = observation->barycentred};
    const double ra_deg = observation->ra_deg, dec_deg = observation->dec_deg;
    const bool has_position =
        (ra_deg != 0 || dec_deg != 0) && fabs(ra_deg) <= 360 && fabs(dec_deg) <= 90;
    if (has_position)
        direction_make(line->direction, ra_deg, dec_deg);
    const bool has_site = site_find(&line->site, observation->telescope);
    if (!has_site)
        line->site = (Site){0};
    if (line->is_barycentred)
        return 0;
    const double end_mjd = line->start.day + observation_duration_s(observation) / ERFA_DAYSEC;
    const bool has_date = line->start.day >= FIRST_MJD && end_mjd < LAST_MJD;
    return (has_site ? 0U : LACKS_SITE) | (has_position ? 0U : LACKS_POSITION) |
           (has_date ? 0U : LACKS_DATE);
}

const char *sightline_lacks_format(char text[LACKS_TEXT_BYTES], unsigned lacks)
{
    static const char *const causes[] = {"the telescope's site is unknown (give --site)",
                                         "the position on the sky is missing",
                                         "the date is missing or outside 1960 to 2099"};
    size_t length = 0;
    text[0] = '\0';
    for (size_t bit = 0; bit < COUNT_OF(causes); bit++)
        if (lacks >> bit & 1)
            length += (size_t)snprintf(text + length, LACKS_TEXT_BYTES - length, "%s%s",
                                       length ? ", and " : "", causes[bit]);
    return text;
}

static double tai_less_utc_s(Mjd date)
{
    int year, month, day;
    double fraction, seconds = 0;
    if (eraJd2cal(ERFA_DJM0 + date.day, date.fraction, &year, &month, &day, &fraction) == 0)
        eraDat(year, month, day, fraction, &seconds);
    return seconds;
}

Mjd sightline_date(const Sightline *line, double time_s)
{
    const Mjd date = mjd_add_seconds(line->start, time_s);
    return line->is_barycentred
               ? date
               : mjd_add_seconds(date, tai_less_utc_s(line->start) - tai_less_utc_s(date));
}

/* UT1 is taken for UTC, and the pole for fixed, which moves a site by 1.4 light-µs at most. */
static void place_site(double position_m[3], Site site, double day_jd, double tt, double utc)
{
    double rotation[3][3];
    eraC2t00b(day_jd, tt, day_jd, utc, 0, 0, rotation);
    eraTrxp(rotation, site.itrf_m, position_m);
}

static double shapiro_delay_s(double from_sun_au[3], double direction[3])
{
    /* The floor is the Sun's limb. */
    const double path_au = fmax(eraPm(from_sun_au) + eraPdp(from_sun_au, direction), 1e-5);
    return -ERFA_SRS * ERFA_AULT * log(path_au);
}

double barycentre_delay_s(const Sightline *line, double time_s)
{
    if (line->is_barycentred)
        return 0;
    const double day_jd = ERFA_DJM0 + line->start.day;
    const double utc = line->start.fraction + time_s / ERFA_DAYSEC;
    const double tt_less_utc_s = tai_less_utc_s(line->start) + ERFA_TTMTAI;
    const double tt = utc + tt_less_utc_s / ERFA_DAYSEC;
    const double *site = line->site.itrf_m;
    const double tdb_less_tt_s = eraDtdb(day_jd, tt, utc - floor(utc), atan2(site[1], site[0]),
                                         hypot(site[0], site[1]) / 1e3, site[2] / 1e3);

    double from_sun[2][3], from_barycentre[2][3], site_m[3];
    double direction[3] = {line->direction[0], line->direction[1], line->direction[2]};
    eraEpv00(day_jd, tt + tdb_less_tt_s / ERFA_DAYSEC, from_sun, from_barycentre);
    place_site(site_m, line->site, day_jd, tt, utc);
    const double light_time_s = eraPdp(from_barycentre[0], direction) * ERFA_AULT +
                                eraPdp(site_m, direction) / LIGHT_M_PER_S;
    return tt_less_utc_s + tdb_less_tt_s + light_time_s - shapiro_delay_s(from_sun[0], direction);
}

double barycentre_rate(const Sightline *line, double duration_s)
{
    const double span_s = fmax(duration_s, 1); /* Rounding would spoil a shorter one. */
    return 1 + (barycentre_delay_s(line, span_s) - barycentre_delay_s(line, 0)) / span_s;
}

Status delay_table_make(DelayTable *table, const Sightline *line, double duration_s, Error *err)
{
    const double span_s = fmax(duration_s, 1);
    table->n_steps = (size_t)fmin(ceil(span_s / TABLE_STEP_S), MAX_TABLE_STEPS);
    table->step_s = span_s / (double)table->n_steps;
    if (!(table->delays_s = allocate(table->n_steps + 1, sizeof(double), err)))
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i <= table->n_steps; i++)
        table->delays_s[i] = barycentre_delay_s(line, (double)i * table->step_s);
    return STATUS_OK;
}

double delay_table_at(const DelayTable *table, double time_s)
{
    const double place = time_s / table->step_s;
    const size_t step = (size_t)fmax(fmin(place, (double)table->n_steps - 1), 0);
    const double *ends = table->delays_s + step;
    return ends[0] + (place - (double)step) * (ends[1] - ends[0]);
}

double delay_table_rate(const DelayTable *table)
{
    return 1 + (table->delays_s[table->n_steps] - table->delays_s[0]) /
                   ((double)table->n_steps * table->step_s);
}

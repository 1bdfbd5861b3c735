#ifndef PERIASTRON_TELESCOPE_OBSERVATION_H
#define PERIASTRON_TELESCOPE_OBSERVATION_H

#include "base/parse.h"

enum { MAX_CHANNELS = 1 << 16, OBSERVATION_TEXT_SIZE = 81 };

typedef enum {
    FORMAT_UNKNOWN,
    FORMAT_WAPP,
    FORMAT_SIGPROC,
    FORMAT_PRESTO,
    FORMAT_PSRFITS,
    FORMAT_WORKUNIT,
    FORMAT_MEMORY,
} DataFormat;

/* A date in two parts, since one double is too coarse for sample times. Day 0 means unknown. */
typedef struct {
    int32_t day;
    double fraction; /* From 0 up to, but not including, 1. */
} Mjd;

/* What the headers say. Texts are empty if unknown, and may hold any byte but NUL. */
typedef struct {
    DataFormat format;
    char source[OBSERVATION_TEXT_SIZE], telescope[OBSERVATION_TEXT_SIZE],
        instrument[OBSERVATION_TEXT_SIZE];
    double ra_deg, dec_deg; /* J2000; both 0 if unknown. */
    Mjd start;              /* Of the first sample. */
    bool barycentred;
    bool is_steadied;     /* Its times are those of CLOCK_STEADY. */
    double sample_time_s; /* Positive and finite. */
    uint64_t n_samples;   /* Per channel; at least 1 if there are data. */

    /* Channel centres, always from the highest down. A series has one channel: the frequency that
     * its delays refer to, or 0 if unknown. With more channels, all are positive. */
    uint32_t n_channels;
    const double *channel_mhz;
    double channel_width_mhz; /* Positive, or 0 if a series does not say. */
    double bandwidth_mhz;     /* From edge to edge, gaps included, also for a series; or 0. */

    bool is_series;    /* The same as n_channels == 1. */
    double dm;         /* Already removed between channels, in pc/cm^3; 0 for raw data. */
    double channel_dm; /* Already removed within each channel, as by coherent dedispersion. */
    uint32_t unnamed_telescope_id; /* SIGPROC's, if we have no name for it; or 0. */
    int beam;                      /* Of a multibeam receiver, or -1. */
} Observation;

static inline double observation_duration_s(const Observation *observation)
{
    return (double)observation->n_samples * observation->sample_time_s;
}

/* Such as "raw WAPP". */
const char *data_format_name(DataFormat format);

Mjd mjd_from_days(double days);
double mjd_to_days(Mjd date);
Mjd mjd_add_seconds(Mjd date, double seconds);
double mjd_seconds_between(Mjd earlier, Mjd later);

/* Undoes sexagesimal_unpack(). Right ascension goes through hours, which are 15 degrees each. */
double sexagesimal_pack(double angle);

/* Reads [-]dd[:mm[:ss.s]]. */
bool sexagesimal_parse(double *angle, const char *text);

/* Writes [-]dd:mm:ss.ssss, for an angle below 1000 in size. */
enum { SEXAGESIMAL_SIZE = 32 };
void sexagesimal_format(char text[SEXAGESIMAL_SIZE], double angle);

#endif

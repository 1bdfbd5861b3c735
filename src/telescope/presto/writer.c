#include "telescope/presto/writer.h"

#include "base/memory.h"
#include "model/dispersion.h"
#include "os/path.h"
#include "telescope/equipment.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* PRESTO reads each text into a field of a fixed size, of which this is the smallest. */
enum { SHORTEST_FIELD = 40 };

typedef struct {
    char text[200];
} Value;

/* Readers go by the line's number and its equals sign, so a value may hold neither kind. */
static Value safe_value(const char *text, size_t length)
{
    Value value = {"Unknown"};
    if (length > 0 && text[0])
        snprintf(value.text, sizeof value.text, "%.*s", (int)length, text);
    for (char *c = value.text; *c; c++) {
        if (*c < ' ' || *c > '~' || *c == '=')
            *c = '_';
    }
    return value;
}

char *presto_inf_path(const char *dat_path, Error *err)
{
    return format_text(err, "%.*s.inf", (int)(strrchr(dat_path, '.') - dat_path), dat_path);
}

/* PRESTO dates a barycentred series at infinite frequency. */
static Mjd epoch_of(const Observation *origin, double dm)
{
    const double top_mhz = origin->channel_mhz[0];
    if (!origin->barycentred || origin->format == FORMAT_PRESTO || top_mhz == 0)
        return origin->start;
    return mjd_add_seconds(origin->start, -dispersion_delay_s(dm, top_mhz, INFINITY));
}

char *presto_inf_text(const char *dat_path, const Observation *origin, double dm, Error *err)
{
    const char *name = path_base_name(dat_path), *dot = strrchr(name, '.');
    char ra[SEXAGESIMAL_SIZE], dec[SEXAGESIMAL_SIZE];
    sexagesimal_format(ra, origin->ra_deg / 15);
    sexagesimal_format(dec, origin->dec_deg);
    const Mjd epoch = epoch_of(origin, dm);
    const double width_mhz = origin->channel_width_mhz;
    double n_channels = origin->n_channels, low_mhz = origin->channel_mhz[origin->n_channels - 1];
    /* An .inf knows no gap in the band, so that counts as channels. */
    if (width_mhz > 0 && origin->bandwidth_mhz > (n_channels + 0.25) * width_mhz) {
        n_channels = round(origin->bandwidth_mhz / width_mhz);
        low_mhz = fmax(origin->channel_mhz[0] - (n_channels - 1) * width_mhz, 0);
    }
    return format_text(err,
                       " Data file name without suffix          =  %s\n"
                       " Telescope used                         =  %s\n"
                       " Instrument used                        =  %s\n"
                       " Object being observed                  =  %s\n"
                       " J2000 Right Ascension (hh:mm:ss.ssss)  =  %s\n"
                       " J2000 Declination     (dd:mm:ss.ssss)  =  %s\n"
                       " Data observed by                       =  Unknown\n"
                       " Epoch of observation (MJD)             =  %d.%015.0f\n"
                       " Barycentered?           (1 yes, 0 no)  =  %d\n"
                       " Number of bins in the time series      =  %" PRIu64 "\n"
                       " Width of each time series bin (sec)    =  %.15g\n"
                       " Any breaks in the data? (1 yes, 0 no)  =  0\n"
                       " Type of observation (EM band)          =  Radio\n"
                       " Beam diameter (arcsec)                 =  0\n"
                       " Dispersion measure (cm-3 pc)           =  %.12g\n"
                       " Central freq of low channel (MHz)      =  %.12g\n"
                       " Total bandwidth (MHz)                  =  %.12g\n"
                       " Number of channels                     =  %.0f\n"
                       " Channel bandwidth (MHz)                =  %.12g\n"
                       " Data analyzed by                       =  Periastron\n"
                       " Any additional notes:\n\n",
                       safe_value(name, dot ? (size_t)(dot - name) : strlen(name)).text,
                       safe_value(presto_telescope_name(origin), SHORTEST_FIELD - 1).text,
                       safe_value(origin->instrument, OBSERVATION_TEXT_SIZE).text,
                       safe_value(origin->source, OBSERVATION_TEXT_SIZE).text, ra, dec, epoch.day,
                       floor(epoch.fraction * 1e15), origin->barycentred, origin->n_samples,
                       origin->sample_time_s, dm, low_mhz, origin->bandwidth_mhz, n_channels,
                       width_mhz);
}

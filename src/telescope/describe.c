#include "telescope/describe.h"

#include <math.h>

void describe_position(DetailList *list, double ra_deg, double dec_deg)
{
    if ((ra_deg == 0 && dec_deg == 0) || !(fabs(ra_deg) <= 360 && fabs(dec_deg) <= 90))
        return;
    char text[SEXAGESIMAL_SIZE];
    sexagesimal_format(text, ra_deg / 15);
    detail_text(list, "ra", "Right ascension (J2000)", text);
    sexagesimal_format(text, dec_deg);
    detail_text(list, "dec", "Declination (J2000)", text);
    detail_number(list, "ra_deg", "Right ascension (degrees)", ra_deg);
    detail_number(list, "dec_deg", "Declination (degrees)", dec_deg);
}

static void describe_band(DetailList *list, const Observation *facts)
{
    detail_number(list, "channels", "Channels", facts->n_channels);
    if (!facts->is_series) {
        detail_number(list, "highest_mhz", "Highest channel (MHz)", facts->channel_mhz[0]);
        detail_number(list, "lowest_mhz", "Lowest channel (MHz)",
                      facts->channel_mhz[facts->n_channels - 1]);
    } else {
        detail_number(list, "dm", "DM (pc/cm^3)", facts->dm);
        if (facts->channel_mhz[0] > 0)
            detail_number(list, "frequency_mhz", "Frequency (MHz)", facts->channel_mhz[0]);
    }
    if (facts->channel_width_mhz > 0)
        detail_number(list, "channel_width_mhz", "Channel width (MHz)", facts->channel_width_mhz);
    if (facts->bandwidth_mhz > 0)
        detail_number(list, "bandwidth_mhz", "Bandwidth (MHz)", facts->bandwidth_mhz);
}

void describe_observation(DetailList *list, const Reader *reader)
{
    const Observation *facts = reader_observation(reader);
    detail_text(list, "kind", "Kind", facts->is_series ? "time series" : "spectra");
    detail_text(list, "format", "Format", data_format_name(facts->format));
    detail_flag(list, "has_data", "Samples are present", reader_has_data(reader));
    detail_text(list, "source", "Source", facts->source);
    detail_text(list, "telescope", "Telescope", facts->telescope);
    detail_text(list, "instrument", "Instrument", facts->instrument);
    if (facts->beam >= 0)
        detail_number(list, "beam", "Beam", facts->beam);
    describe_position(list, facts->ra_deg, facts->dec_deg);
    if (facts->start.day != 0) {
        detail_number(list, "start_mjd", "Start (MJD)", mjd_to_days(facts->start));
        detail_number(list, "start_second", "Start (second of the day)",
                      facts->start.fraction * 86400);
    }
    detail_flag(list, "barycentred", "Barycentred", facts->barycentred);
    detail_number(list, "samples", "Samples", (double)facts->n_samples);
    detail_number(list, "sample_time_s", "Sample time (s)", facts->sample_time_s);
    detail_number(list, "duration_s", "Duration (s)", observation_duration_s(facts));
    describe_band(list, facts);
}

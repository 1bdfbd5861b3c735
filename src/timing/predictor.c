#include "timing/predictor.h"

#include "model/dispersion.h"

#include <erfa.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static double dispersion_s(double dm_pc_cm3, double mhz)
{
    return mhz > 0 ? dispersion_delay_s(dm_pc_cm3, mhz, INFINITY) : 0;
}

/* TEMPO names a site by one character. */
static const char *site_name(const char *code)
{
    static const char *const names[] = {
        "1gbt",  "3arecibo", "4hobart",     "6vla",  "7parkes", "8jodrell", "agb140",
        "emost", "fnancay",  "geffelsberg", "iwsrt", "kfast",   "mmeerkat", "rgmrt",
        "sshao", "tlofar",   "umwa",        "xlwa1", "ychime",  "zsrt"};
    for (size_t i = 0; i < COUNT_OF(names) && strlen(code) == 1; i++)
        if (strncasecmp(code, names[i], 1) == 0)
            return names[i] + 1;
    return code;
}

/* The phase of the pulse that the model calls 0. `line` gives the direction if the model does not.
 */
static long double zero_turns(const TimingModel *model, Sightline line, const Caller *caller)
{
    if (model->zero_mjd == 0)
        return 0;
    const double mjd = (double)model->zero_mjd;
    const double delay_s = dispersion_s(timing_dm(model, mjd), (double)model->zero_mhz);
    const char *site = model->zero_site;
    if (!*site || strcmp(site, "@") == 0 || strcasecmp(site, "bat") == 0 ||
        strcasecmp(site, "ssb") == 0)
        return timing_turns(model, model->zero_mjd - delay_s / DAY_S);
    if (!site_find(&line.site, site_name(site))) {
        log_line(caller, LOG_WARN, "TZRSITE %s is unknown and ignored, which moves phase 0", site);
        line.site = (Site){0};
    }
    if (model->has_position)
        timing_direction(line.direction, model, mjd);
    line.start = mjd_from_days(mjd);
    line.is_barycentred = false;
    const double rate = barycentre_rate(&line, 1);
    const double travel_s = barycentre_delay_s(&line, 0) - delay_s * rate * rate;
    return timing_turns(model, timing_date(model, model->zero_mjd + travel_s / DAY_S));
}

static long double turns_at(const Predictor *predictor, double time_s)
{
    const double after_s =
        time_s + delay_table_at(&predictor->delays, time_s) - predictor->dispersion_s;
    return timing_turns(predictor->model,
                        timing_date(predictor->model, predictor->start_mjd + after_s / DAY_S));
}

/* Says why a fold at a sound ephemeris may show nothing. */
static void warn_of_mismatch(const TimingModel *model, const Observation *observation,
                             double top_mhz, const Caller *caller)
{
    static const double FARTHEST_DEG = 1, MOST_SMEAR_TURNS = 0.02;
    const double mjd = mjd_to_days(observation->start);
    if (model->has_position && (model->longitude_deg != 0 || model->latitude_deg != 0) &&
        (observation->ra_deg != 0 || observation->dec_deg != 0)) {
        double pulsar[3], pointing[3];
        timing_direction(pulsar, model, mjd);
        direction_make(pointing, observation->ra_deg, observation->dec_deg);
        const double apart_deg = eraSepp(pulsar, pointing) * 180 / PI;
        if (apart_deg > FARTHEST_DEG)
            log_line(caller, LOG_WARN,
                     "The ephemeris' position is %.1f degrees from where the telescope pointed",
                     apart_deg);
    }
    const double bottom_mhz = top_mhz - fabs(observation->bandwidth_mhz),
                 dm_pc_cm3 = timing_dm(model, mjd), dm_error = fabs(dm_pc_cm3 - observation->dm);
    const bool is_smeared =
        bottom_mhz > 0 &&
        model->spin[0] * dispersion_delay_s(dm_error, bottom_mhz, top_mhz) > MOST_SMEAR_TURNS;
    /* A series' header need not give its band. */
    if (observation->is_series && (is_smeared || dm_error > 0.1 * dm_pc_cm3 + 1))
        log_line(caller, LOG_WARN,
                 "The series is at DM %g and the ephemeris at %g, which may smear the pulse",
                 observation->dm, dm_pc_cm3);
}

Status predictor_make(Predictor *predictor, const TimingModel *model,
                      const Observation *observation, double top_mhz, const Caller *caller,
                      Error *err)
{
    *predictor = (Predictor){model, .start_mjd = (long double)observation->start.day +
                                                 observation->start.fraction};
    const double mjd = (double)predictor->start_mjd,
                 duration_s = observation_duration_s(observation);
    Sightline line;
    unsigned lacks = sightline_make(&line, observation);
    if (model->has_position) {
        timing_direction(line.direction, model, mjd);
        lacks &= ~(unsigned)LACKS_POSITION;
    }
    if (model->is_topocentric && observation->barycentred)
        return fail(err, STATUS_BAD_VALUE, "is barycentred, but the ephemeris is topocentric");
    if (model->is_topocentric) {
        line.is_barycentred = true;
        lacks = 0;
    }
    lacks |= observation->start.day == 0 ? LACKS_DATE : 0U;
    char text[LACKS_TEXT_BYTES];
    if (lacks)
        return fail(err, STATUS_BAD_VALUE, "cannot be folded at an ephemeris: %s",
                    sightline_lacks_format(text, lacks));
    warn_of_mismatch(model, observation, top_mhz, caller);
    TRY(delay_table_make(&predictor->delays, &line, duration_s, err));
    const double rate = delay_table_rate(&predictor->delays), dm_pc_cm3 = timing_dm(model, mjd);
    predictor->dispersion_s = dispersion_s(dm_pc_cm3, top_mhz / rate);
    predictor->dm_pc_cm3 = dm_pc_cm3 * rate;
    predictor->acceleration_per_s = timing_orbit_acceleration_per_s(&model->orbit) +
                                    (double)fabsl(model->spin[1] / model->spin[0]) +
                                    MAX_SITE_ACCELERATION_PER_S;
    const long double zero = zero_turns(model, line, caller);
    predictor->turns_at_zero = zero + floorl(turns_at(predictor, 0) - zero);
    if (!(fabsl(predictor->turns_at_zero) < 1e16))
        return fail(err, STATUS_BAD_VALUE, "lies too far from the ephemeris' epoch to count turns");
    return STATUS_OK;
}

double predictor_turns(const Predictor *predictor, double time_s)
{
    return (double)(turns_at(predictor, time_s) - predictor->turns_at_zero);
}

void predictor_free(Predictor *predictor)
{
    free(predictor->delays.delays_s);
    *predictor = (Predictor){0};
}

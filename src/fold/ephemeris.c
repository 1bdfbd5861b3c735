#include "fold/ephemeris.h"

#include "model/dispersion.h"
#include "model/eccentric.h"
#include "os/file.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const double DAY_S = 86400;
/* For data without a date, since timing programs need one. */
static const Mjd STAND_IN_START = {.day = 50000};

const char *time_frame_name(const Observation *observation)
{
    return observation->barycentred ? "barycentric" : "topocentric";
}

/* A header's text as one word, which can start neither a line nor a comment. */
static void write_word(FILE *stream, const char *text, const char *if_empty)
{
    for (const char *at = *text ? text : if_empty; *at; at++)
        fputc(isalnum((unsigned char)*at) || strchr("+-.", *at) ? *at : '_', stream);
}

static void write_date(FILE *stream, const char *name, Mjd start, double after_s)
{
    const long long units_per_day = 1000000000000000;
    const Mjd date = mjd_add_seconds(start, after_s);
    const long long units = llround(date.fraction * (double)units_per_day);
    fprintf(stream, "%-8s %lld.%015lld\n", name, date.day + units / units_per_day,
            units % units_per_day);
}

static void write_comments(FILE *stream, const FoldJob *job)
{
    const Observation *observation = &job->observation;
    fprintf(stream, "# Folded by Periastron: S/N %.1f. It holds from START to FINISH.\n",
            job->fit.signal_to_noise);
    if (observation->barycentred) {
        fputs("# BARYCENTRIC: the data had been moved to the solar system's barycentre.\n", stream);
    } else {
        fputs("# TOPOCENTRIC: times and frequencies are as seen at the telescope (", stream);
        write_word(stream, observation->telescope, "unknown");
        fputs(").\n# Give arrival times the site @, so that no program corrects them again.\n",
              stream);
    }
    if (observation->start.day == 0)
        fprintf(stream, "# The data have no date: their first sample is put at MJD %d.\n",
                STAND_IN_START.day);
    if (job->top_mhz == 0)
        fputs("# The data's times are taken to hold at infinite radio frequency.\n", stream);
    if (job->fit.orbit_is_open)
        fputs("# The data do not fix the orbit: this is one of many that fit them.\n", stream);
}

static void write_position(FILE *stream, const Observation *observation)
{
    char ra[SEXAGESIMAL_SIZE], dec[SEXAGESIMAL_SIZE];
    sexagesimal_format(ra, observation->ra_deg / 15);
    sexagesimal_format(dec, observation->dec_deg);
    fputs("PSR      ", stream);
    write_word(stream, observation->source, "candidate");
    fprintf(stream, "\nRAJ      %s\nDECJ     %s\n", ra, dec);
}

/* A timing model delays a pulse by A1 sin(omega (emission - TASC)), and then by its dispersion. So
 * TASC is where our lead, radius sin(omega E + phase), falls through zero, less that dispersion.
 * T0 is a periastron, less the same. */
static void write_orbit(FILE *stream, const FoldJob *job, Mjd start, double middle_s)
{
    const SpinModel *model = &job->fit.model;
    const Circle circle = circle_of(&model->orbit);
    const Ellipse ellipse = ellipse_of(&model->orbit);
    const bool is_eccentric = model->orbit.kind == DELAY_ECCENTRIC;
    const double node_s = (PI + ellipse.periastron_rad - circle.phase_rad) / circle.omega_rad_per_s;
    const double nearest_node_s = middle_s + remainder(node_s - middle_s, circle.period_s);
    const double dispersion_s =
        job->top_mhz > 0 ? dispersion_delay_s(model->dm_pc_cm3, job->top_mhz, INFINITY) : 0;
    fprintf(stream, "BINARY   %s\nPB       %.15f\nA1       %.12f\n", is_eccentric ? "DD" : "ELL1",
            circle.period_s / DAY_S, circle.radius_lt_s);
    write_date(stream, is_eccentric ? "T0" : "TASC", start, nearest_node_s - dispersion_s);
    if (is_eccentric)
        fprintf(stream, "ECC      %.12f\nOM       %.10f\n", ellipse.eccentricity,
                ellipse.periastron_rad * 180 / PI);
    else
        fputs("EPS1     0.0\nEPS2     0.0\n", stream);
}

Status ephemeris_write(const char *path, const FoldJob *job, Error *err)
{
    const Observation *observation = &job->observation;
    const SpinModel *model = &job->fit.model;
    const Mjd start = observation->start.day != 0 ? observation->start : STAND_IN_START;
    const double duration_s = observation_duration_s(observation);
    const double pulse_s =
        spin_model_arrival_s(model, round(spin_model_turns(model, duration_s / 2)));

    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    FILE *stream = file.stream;
    write_comments(stream, job);
    write_position(stream, observation);
    fprintf(stream, "F0       %.12f\nF1       0.0\n", model->frequency_hz);
    write_date(stream, "PEPOCH", start, duration_s / 2);
    fprintf(stream, "DM       %.8f\n", model->dm_pc_cm3);
    if (spin_model_has_orbit(model))
        write_orbit(stream, job, start, duration_s / 2);
    write_date(stream, "START", start, 0);
    write_date(stream, "FINISH", start, duration_s);
    write_date(stream, "TZRMJD", start, pulse_s);
    fprintf(stream, "TZRFRQ   %.8f\nTZRSITE  @\nUNITS    TDB\n", job->top_mhz);
    return atomic_file_commit(&file, err);
}

#include "fold/ephemeris.h"

#include "model/dispersion.h"
#include "model/eccentric.h"

#include <ctype.h>
#include <gsl/gsl_poly.h>
#include <math.h>
#include <string.h>

/* For data without a date, since timing programs need one. */
static const Mjd STAND_IN_START = {.day = 50000};

const char *time_frame_name(const Observation *observation)
{
    return observation->barycentred ? "barycentric" : "topocentric";
}

Mjd fold_start(const FoldJob *job)
{
    return job->observation.start.day != 0 ? job->observation.start : STAND_IN_START;
}

unsigned barycentric_frame_make(BarycentricFrame *frame, const Observation *observation)
{
    Sightline line;
    const unsigned lacks = sightline_make(&line, observation);
    if (lacks)
        return lacks;
    const double duration_s = observation_duration_s(observation);
    const double rate = barycentre_rate(&line, duration_s);
    double delay_s = barycentre_delay_s(&line, 0);
    /* On average, a parabola lies two thirds as far from its chord as its middle does. */
    if (!observation->is_steadied)
        delay_s +=
            2.0 / 3 *
            (barycentre_delay_s(&line, duration_s / 2) - delay_s - (rate - 1) * duration_s / 2);
    *frame = (BarycentricFrame){
        mjd_add_seconds(line.start.day != 0 ? line.start : STAND_IN_START, delay_s), rate};
    return 0;
}

const char *header_word(char word[OBSERVATION_TEXT_SIZE], const char *text, const char *if_empty)
{
    snprintf(word, OBSERVATION_TEXT_SIZE, "%s", *text ? text : if_empty);
    for (char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("+-.", *at))
            *at = '_';
    return word;
}

const char *fold_source_word(char word[OBSERVATION_TEXT_SIZE], const FoldJob *job)
{
    const bool has_name = job->predictor && *job->predictor->model->name;
    return header_word(word, has_name ? job->predictor->model->name : job->observation.source,
                       "candidate");
}

const char *mjd_format(char text[MJD_TEXT_BYTES], Mjd date)
{
    const long long units_per_day = 1000000000000000;
    const long long units = llround(date.fraction * (double)units_per_day);
    snprintf(text, MJD_TEXT_BYTES, "%lld.%015lld", date.day + units / units_per_day,
             units % units_per_day);
    return text;
}

static void write_date(FILE *stream, const char *name, BarycentricFrame frame, double after_s)
{
    char text[MJD_TEXT_BYTES];
    fprintf(stream, "%-8s %s\n", name,
            mjd_format(text, mjd_add_seconds(frame.start, frame.rate * after_s)));
}

static void write_comments(FILE *stream, const FoldJob *job, bool is_barycentric)
{
    char telescope[OBSERVATION_TEXT_SIZE];
    header_word(telescope, job->observation.telescope, "unknown");
    const Observation *observation = &job->observation;
    fprintf(stream, "# Folded by Periastron: S/N %.1f. It holds from START to FINISH.\n",
            job->fit.signal_to_noise);
    if (observation->barycentred) {
        fputs("# BARYCENTRIC: the data had been moved to the solar system's barycentre.\n", stream);
    } else if (is_barycentric) {
        fprintf(
            stream,
            "# BARYCENTRIC: the motion of the telescope (%s) is taken out, for this position.\n",
            telescope);
    } else {
        fprintf(stream,
                "# TOPOCENTRIC: times and frequencies are as seen at the telescope (%s).\n"
                "# Give arrival times the site @, so that no program corrects them again.\n",
                telescope);
    }
    if (observation->start.day == 0)
        fprintf(stream, "# The data have no date: their first sample is put at MJD %d.\n",
                STAND_IN_START.day);
    if (job->top_mhz == 0)
        fputs("# The data's times are taken to hold at infinite radio frequency.\n", stream);
    const ArcFacts *arc = &job->fit.arc;
    if (job->fit.pulses_stray)
        fputs("# The data do not fix the orbit: the pulses stray from this one, so no error below "
              "holds.\n",
              stream);
    else if (spin_model_has_orbit(&job->fit.model) && !arc->orbit_is_fixed)
        fputs("# The data do not fix the orbit: this is one of many that fit them.\n", stream);
    fprintf(stream,
            "# Seen in the middle of the data, in the %s frame, with 1-sigma errors:\n"
            "#   frequency    %.12g +- %.2g Hz\n#   acceleration %.9g +- %.2g m/s^2\n"
            "#   jerk         %.9g +- %.2g m/s^3\n",
            observation->barycentred ? "barycentre's" : "telescope's", arc->frequency_hz.value,
            arc->frequency_hz.error, arc->acceleration_m_s2.value, arc->acceleration_m_s2.error,
            arc->jerk_m_s3.value, arc->jerk_m_s3.error);
}

static void write_position(FILE *stream, const FoldJob *job)
{
    const Observation *observation = &job->observation;
    char name[OBSERVATION_TEXT_SIZE], ra[SEXAGESIMAL_SIZE], dec[SEXAGESIMAL_SIZE];
    sexagesimal_format(ra, observation->ra_deg / 15);
    sexagesimal_format(dec, observation->dec_deg);
    fprintf(stream, "PSR      %s\nRAJ      %s\nDECJ     %s\n", fold_source_word(name, job), ra,
            dec);
}

/* A timing model delays a pulse by A1 sin(omega (emission - TASC)), and then by its dispersion. So
 * TASC is where our lead, radius sin(omega E + phase), falls through zero, less that dispersion.
 * T0 is a periastron, less the same. */
static void write_orbit(FILE *stream, const FoldJob *job, BarycentricFrame frame, double middle_s)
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
            frame.rate * circle.period_s / DAY_S, frame.rate * circle.radius_lt_s);
    write_date(stream, is_eccentric ? "T0" : "TASC", frame, nearest_node_s - dispersion_s);
    if (is_eccentric)
        fprintf(stream, "ECC      %.12f\nOM       %.10f\n", ellipse.eccentricity,
                ellipse.periastron_rad * 180 / PI);
    else
        fputs("EPS1     0.0\nEPS2     0.0\n", stream);
}

/* Steadied data lack the bend that the Earth's turning gives to the phase at the telescope. This is
 * the lead that puts it back, as a Taylor series about the middle. */
enum { N_BEND_TERMS = 6 };
static void find_bend(double terms_s[N_BEND_TERMS], const Observation *observation)
{
    Sightline line;
    sightline_make(&line, observation);
    const double duration_s = observation_duration_s(observation);
    const double rate = barycentre_rate(&line, duration_s), first_s = barycentre_delay_s(&line, 0);
    double times_s[N_BEND_TERMS], leads_s[N_BEND_TERMS], differences[N_BEND_TERMS],
        scratch[N_BEND_TERMS];
    for (int i = 0; i < N_BEND_TERMS; i++) {
        times_s[i] = duration_s / 2 * (1 + cos(PI * (i + 0.5) / N_BEND_TERMS));
        leads_s[i] =
            (barycentre_delay_s(&line, times_s[i]) - first_s - (rate - 1) * times_s[i]) / rate;
    }
    gsl_poly_dd_init(differences, times_s, leads_s, N_BEND_TERMS);
    gsl_poly_dd_taylor(terms_s, duration_s / 2, differences, times_s, N_BEND_TERMS, scratch);
}

static void write_spin(FILE *stream, double frequency_hz, const double bend_s[N_BEND_TERMS])
{
    fprintf(stream, "F0       %.12f\n", frequency_hz * (1 + bend_s[1]));
    if (bend_s[2] == 0)
        fputs("F1       0.0\n", stream);
    for (int k = 2, factorial = 2; k < N_BEND_TERMS && bend_s[2] != 0; factorial *= ++k)
        fprintf(stream, "F%d       %.9e\n", k - 1, frequency_hz * factorial * bend_s[k]);
}

void ephemeris_write(FILE *stream, const FoldJob *job, const BarycentricFrame *barycentric)
{
    const Observation *observation = &job->observation;
    const SpinModel *model = &job->fit.model;
    const BarycentricFrame frame =
        barycentric ? *barycentric : (BarycentricFrame){fold_start(job), 1};
    const double duration_s = observation_duration_s(observation);
    const double pulse_s =
        spin_model_arrival_s(model, round(spin_model_turns(model, duration_s / 2)));
    double bend_s[N_BEND_TERMS] = {0};
    if (!barycentric && observation->is_steadied)
        find_bend(bend_s, observation);

    write_comments(stream, job, barycentric);
    write_position(stream, job);
    write_spin(stream, model->frequency_hz / frame.rate, bend_s);
    write_date(stream, "PEPOCH", frame, duration_s / 2);
    fprintf(stream, "DM       %.8f\n",
            model->dm_pc_cm3 / (observation->is_series ? 1 : frame.rate));
    if (spin_model_has_orbit(model))
        write_orbit(stream, job, frame, duration_s / 2);
    write_date(stream, "START", frame, 0);
    write_date(stream, "FINISH", frame, duration_s);
    write_date(stream, "TZRMJD", frame, pulse_s - bend_s[0]);
    fprintf(stream, "TZRFRQ   %.8f\nTZRSITE  @\nUNITS    TDB\n", job->top_mhz / frame.rate);
}

#include "sift/history.h"

#include <math.h>

double detection_mjd(const Detection *detection, const SiftInput *inputs)
{
    const ResultFacts *facts = &inputs[detection->input].result.facts;
    return facts->start_mjd > 0 ? facts->start_mjd + facts->duration_s / 2 / DAY_S : 0;
}

double detection_barycentric_hz(const Detection *detection, const SourceList *list)
{
    return source_list_barycentre(list, detection->input, detection->observed_frequency_hz);
}

/* Sums of u^k and of u^k a^2, where u is a detection's offset from centre_hz. */
typedef struct {
    double powers[5], products[3];
} Moments;

static Moments moments_of(const Source *source, const SourceList *list, double centre_hz)
{
    Moments sums = {0};
    for (size_t i = 0; i < source->n_detections; i++) {
        const Detection *detection = &source->detections[i];
        const double offset_hz = detection_barycentric_hz(detection, list) - centre_hz;
        for (int k = 0; k < 5 && !isnan(offset_hz); k++) {
            sums.powers[k] += pow(offset_hz, k);
            if (k < 3)
                sums.products[k] += pow(offset_hz, k) * pow(detection->acceleration_m_s2, 2);
        }
    }
    return sums;
}

/* The square of the acceleration is a parabola in the frequency, which least squares can fit. */
bool source_guess_orbit(OrbitGuess *guess, const Source *source, const SourceList *list)
{
    const Moments rough = moments_of(source, list, source->observed_frequency_hz);
    const double n = rough.powers[0];
    if (n < 3 || source->n_dates < 3)
        return false;
    const double mean_hz = source->observed_frequency_hz + rough.powers[1] / n;
    const Moments sums = moments_of(source, list, mean_hz);
    const double *u = sums.powers, *y = sums.products;
    const double unexplained = u[4] - u[2] * u[2] / n - u[3] * u[3] / u[2];
    const double bend = (y[2] - y[0] * u[2] / n - y[1] * u[3] / u[2]) / unexplained;
    const double slope = (y[1] - bend * u[3]) / u[2], level = (y[0] - bend * u[2]) / n;
    if (!(bend < 0 && unexplained > 1e-9 * u[4]))
        return false;
    guess->spin_hz = mean_hz - slope / (2 * bend);
    guess->acceleration_m_s2 = sqrt(level - slope * slope / (4 * bend));
    guess->spin_swing_hz = guess->acceleration_m_s2 / sqrt(-bend);
    const double speed = guess->spin_swing_hz / guess->spin_hz;
    const double omega_rad_per_s = guess->acceleration_m_s2 / (LIGHT_M_PER_S * speed);
    guess->period_s = 2 * PI / omega_rad_per_s;
    guess->radius_lt_s = speed / omega_rad_per_s;
    return speed > 0 && speed < 0.01;
}

void source_csv_write_history(FILE *stream, const SourceList *list, const SiftInput *inputs)
{
    fputs("rank,mjd,barycentric_frequency_hz,observed_frequency_hz,acceleration_m_s2,dm,"
          "single_trial_significance,result\n",
          stream);
    for (size_t i = 0; i < list->n_detections; i++) {
        const Detection *detection = &list->detections[i];
        const SiftInput *input = &inputs[detection->input];
        const double mjd = detection_mjd(detection, inputs);
        fprintf(stream, "%zu", detection->source + 1);
        csv_write_number(stream, mjd > 0 ? mjd : NAN);
        csv_write_number(stream, detection_barycentric_hz(detection, list));
        fprintf(stream, ",%.10g,%.6g", detection->observed_frequency_hz,
                detection->acceleration_m_s2);
        csv_write_number(stream, input->result.facts.present ? input->result.facts.dm_pc_cm3 : NAN);
        fprintf(stream, ",%.6g,", detection->single_trial_significance);
        csv_write_name(stream, input->name);
        fputc('\n', stream);
    }
}

static void write_source(FILE *stream, size_t index, const SourceList *list,
                         const SiftInput *inputs)
{
    const Source *source = &list->sources[index];
    fprintf(stream, "\nSource %zu, on %zu dates\n%14s %21s %21s\n", index + 1, source->n_dates,
            "MJD", "barycentric spin (Hz)", "acceleration (m/s^2)");
    for (size_t i = 0; i < source->n_detections; i++) {
        const Detection *detection = &source->detections[i];
        const double spin_hz = detection_barycentric_hz(detection, list);
        const double mjd = detection_mjd(detection, inputs);
        if (mjd > 0)
            fprintf(stream, "%14.5f ", mjd);
        else
            fprintf(stream, "%14s ", "-");
        if (isnan(spin_hz))
            fprintf(stream, "%21s", "-");
        else
            fprintf(stream, "%21.6f", spin_hz);
        fprintf(stream, " %21.2f\n", detection->acceleration_m_s2);
    }
    OrbitGuess guess;
    if (source_guess_orbit(&guess, source, list))
        fprintf(stream, "A first guess at its orbit: %.3g hours and %.3g lt-s, around %.6f Hz\n",
                guess.period_s / 3600, guess.radius_lt_s, guess.spin_hz);
}

void source_history_write(FILE *stream, const SourceList *list, const SiftInput *inputs,
                          size_t max_shown)
{
    for (size_t i = 0; i < MIN(list->count, max_shown); i++)
        if (source_has_history(&list->sources[i]))
            write_source(stream, i, list, inputs);
}

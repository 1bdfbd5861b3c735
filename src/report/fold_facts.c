#include "report/fold_facts.h"

#include "fold/ephemeris.h"
#include "model/eccentric.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 3, 4))) static void set_fact(Fact *fact, const char *name,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fact->name = name;
    vsnprintf(fact->value, sizeof fact->value, format, arguments);
    va_end(arguments);
}

/* As many as give the uncertainty two digits. */
static int decimals_for(double error)
{
    return error > 0 ? (int)fmin(fmax(1 - floor(log10(error)), 0), 12) : 4;
}

static void set_apparent(Fact *fact, const char *name, Measure measure, const char *unit)
{
    const int decimals = decimals_for(measure.error);
    set_fact(fact, name, "%.*f ± %.*f %s (1σ)", decimals, measure.value, decimals, measure.error,
             unit);
}

/* A lopsided range is written out. */
static void set_measure(Fact *fact, const char *name, double value, Range range, const char *unit,
                        bool is_open)
{
    const double below = value - range.low, above = range.high - value;
    const double error = fmax(below, above);
    const int decimals = decimals_for(error);
    if (is_open)
        set_fact(fact, name, "%.*f %s (not fixed)", decimals, value, unit);
    else if (error == 0)
        set_fact(fact, name, "%.*f %s", decimals, value, unit);
    else if (fmin(below, above) > 0.6 * error)
        set_fact(fact, name, "%.*f ± %.*f %s", decimals, value, decimals, error, unit);
    else
        set_fact(fact, name, "%.*f %s (%.*f to %.*f)", decimals, value, unit, decimals, range.low,
                 decimals, range.high);
}

size_t fold_facts_list(Fact facts[MAX_FOLD_FACTS], const FoldJob *job)
{
    const FoldFit *fit = &job->fit;
    const SpinModel *model = &fit->model;
    Fact *fact = facts;
    set_measure(fact++, "Spin frequency", model->frequency_hz, fit->frequency_hz, "Hz",
                fit->orbit_is_open);
    set_fact(fact++, "Spin period", "%.6f ms, %s", 1e3 / model->frequency_hz,
             time_frame_name(&job->observation));
    set_measure(fact++, "DM", model->dm_pc_cm3, fit->dm_pc_cm3, "pc/cm³", false);
    set_fact(fact++, "S/N",
             fit->signal_to_noise < 1e4 ? "%.1f in %u harmonic%s" : "%.3g in %u harmonic%s",
             fit->signal_to_noise, fit->n_harmonics, fit->n_harmonics == 1 ? "" : "s");
    set_fact(fact++, "Pulse width", "%.1f%% at half height", 100 * fit->width_turns);
    if (job->predictor) {
        set_fact(fact++, "Ephemeris", "%s, as given", job->predictor->model->name);
        set_fact(fact++, "Peak", "at phase %.4f", remainder(fit->peak_turns, 1));
        return (size_t)(fact - facts);
    }
    BarycentricFrame frame;
    if (!job->observation.barycentred && barycentric_frame_make(&frame, &job->observation) == 0)
        set_measure(
            fact++, "Barycentric spin", model->frequency_hz / frame.rate,
            (Range){fit->frequency_hz.low / frame.rate, fit->frequency_hz.high / frame.rate}, "Hz",
            fit->orbit_is_open);
    if (spin_model_has_orbit(model)) {
        const Circle circle = circle_of(&model->orbit);
        set_measure(fact++, "Orbital period", circle.period_s, fit->orbit_period_s, "s",
                    fit->orbit_is_open);
        set_measure(fact++, "Projected radius", circle.radius_lt_s, fit->radius_lt_s, "lt-s",
                    fit->orbit_is_open);
        set_fact(fact++, "Orbital phase", "%.4f rad at the start", circle.phase_rad);
        if (model->orbit.kind == DELAY_ECCENTRIC) {
            const Ellipse ellipse = ellipse_of(&model->orbit);
            set_measure(fact++, "Eccentricity", ellipse.eccentricity, fit->eccentricity, "",
                        fit->orbit_is_open);
            set_fact(fact++, "Periastron", "%.4f rad", ellipse.periastron_rad);
        }
    } else {
        set_fact(fact++, "Orbit", "none needed");
    }
    set_fact(fact++, "Gain from an orbit", "%.6g in χ² (%g is significant)",
             round(10 * fit->orbit_gain) / 10, ORBIT_GAIN_NEEDED);
    if (spin_model_has_orbit(model))
        set_fact(fact++, "Orbit",
                 fit->arc.orbit_is_fixed ? "fixed by the data"
                 : fit->pulses_stray     ? "not fixed: the pulses stray from it"
                                         : "not fixed: one of many that fit the data");
    set_apparent(fact++, "Apparent spin", fit->arc.frequency_hz, "Hz");
    set_apparent(fact++, "Acceleration", fit->arc.acceleration_m_s2, "m/s²");
    set_apparent(fact++, "Jerk", fit->arc.jerk_m_s3, "m/s³");
    return (size_t)(fact - facts);
}

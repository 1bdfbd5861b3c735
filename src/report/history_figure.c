#include "report/history_figure.h"

#include "base/memory.h"
#include "report/plot.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 1240, ROW_HEIGHT = 290, HEADING_HEIGHT = 36, N_COLUMNS = 3, N_CORNERS = 97 };

typedef struct {
    double *days, *offsets_mhz, *accelerations;
    size_t count;
} Points;

static Plot plot_at(FILE *stream, int column, double top, const char *title, Axis x, Axis y)
{
    const double pitch = (WIDTH - 16.0) / N_COLUMNS;
    return (Plot){stream,
                  column * pitch + PLOT_MARGIN_LEFT + 4,
                  top + HEADING_HEIGHT + PLOT_MARGIN_TOP,
                  pitch - PLOT_MARGIN_LEFT - 8,
                  ROW_HEIGHT - HEADING_HEIGHT - PLOT_MARGIN_TOP - PLOT_MARGIN_BOTTOM,
                  title,
                  x,
                  y};
}

static void draw_dots(Plot plot, const double *x, const double *y, size_t count)
{
    plot_begin(&plot);
    plot_dots(&plot, x, y, count, PLOT_BLUE);
    plot_end(&plot);
}

static Axis widened(Axis axis, const double *values, size_t count)
{
    const Axis other = axis_around(values, count, values[0], axis.label);
    return (Axis){fmin(axis.low, other.low), fmax(axis.high, other.high), .label = axis.label};
}

static void draw_ellipse(Plot plot, const Points *points, const OrbitGuess *guess, double centre_hz)
{
    double x[N_CORNERS], y[N_CORNERS];
    for (size_t i = 0; guess && i < N_CORNERS; i++) {
        const double angle = 2 * PI * (double)i / (N_CORNERS - 1);
        x[i] = 1e3 * (guess->spin_hz - centre_hz + guess->spin_swing_hz * cos(angle));
        y[i] = guess->acceleration_m_s2 * sin(angle);
    }
    if (guess) {
        plot.x = widened(plot.x, x, N_CORNERS);
        plot.y = widened(plot.y, y, N_CORNERS);
    }
    plot_begin(&plot);
    if (guess)
        plot_line(&plot, x, y, N_CORNERS, PLOT_ORANGE);
    plot_dots(&plot, points->offsets_mhz, points->accelerations, points->count, PLOT_BLUE);
    plot_end(&plot);
}

static void draw_source(FILE *stream, double top, size_t index, const SourceList *list,
                        const SiftInput *inputs, Points points)
{
    const Source *source = &list->sources[index];
    const double centre_hz = round(1e3 * source->observed_frequency_hz) / 1e3;
    double first_day = 0;
    for (size_t i = 0; i < source->n_detections; i++) {
        const Detection *detection = &source->detections[i];
        const double mjd = detection_mjd(detection, inputs);
        if (mjd == 0)
            continue;
        first_day = first_day > 0 ? first_day : floor(mjd);
        points.days[points.count] = mjd - first_day;
        points.offsets_mhz[points.count] =
            1e3 * (detection_barycentric_hz(detection, list) - centre_hz);
        points.accelerations[points.count] = detection->acceleration_m_s2;
        if (!isnan(points.offsets_mhz[points.count]))
            points.count++;
    }
    OrbitGuess guess;
    const bool has_guess = source_guess_orbit(&guess, source, list);
    char heading[256], orbit[96] = "", date_label[64], spin_label[64];
    if (has_guess)
        snprintf(orbit, sizeof orbit, " · perhaps an orbit of %.3g hours and %.3g lt-s",
                 guess.period_s / 3600, guess.radius_lt_s);
    snprintf(heading, sizeof heading, "Source %zu · %s%s%zu dates%s%s", index + 1,
             source->known ? source->known->name : "", source->known ? " · " : "", source->n_dates,
             orbit,
             points.count < source->n_detections
                 ? " · those that cannot be barycentred are left out"
                 : "");
    snprintf(date_label, sizeof date_label, "Days after MJD %.0f", first_day);
    snprintf(spin_label, sizeof spin_label, "mHz above %.3f Hz", centre_hz);
    figure_text(stream, 18, top + 28, "font-size='16' font-weight='600'", heading);
    if (points.count == 0)
        return;
    const Axis date = axis_around(points.days, points.count, points.days[0], date_label),
               spin =
                   axis_around(points.offsets_mhz, points.count, points.offsets_mhz[0], spin_label),
               acceleration =
                   axis_around(points.accelerations, points.count, 0, "Acceleration (m/s²)");
    draw_dots(plot_at(stream, 0, top, "Barycentric spin against date", date, spin), points.days,
              points.offsets_mhz, points.count);
    draw_dots(plot_at(stream, 1, top, "Acceleration against date", date, acceleration), points.days,
              points.accelerations, points.count);
    draw_ellipse(plot_at(stream, 2, top, "Acceleration against spin", spin, acceleration), &points,
                 has_guess ? &guess : NULL, centre_hz);
}

Status history_figure_write(FILE *stream, const SourceList *list, const SiftInput *inputs,
                            size_t max_shown, Error *err)
{
    const size_t n_sources = MIN(list->count, max_shown), room = list->n_detections;
    double *values = allocate(3 * room, sizeof *values, err);
    if (!values)
        return STATUS_NO_MEMORY;
    size_t n_rows = 0;
    for (size_t i = 0; i < n_sources; i++)
        n_rows += source_has_history(&list->sources[i]);
    figure_begin(stream, WIDTH, fmax((double)n_rows * ROW_HEIGHT, 48), "Sources against date");
    if (n_rows == 0)
        figure_text(stream, 18, 28, "font-size='16'", "No source was seen on more than one date.");
    for (size_t i = 0, row = 0; i < n_sources; i++)
        if (source_has_history(&list->sources[i]))
            draw_source(stream, (double)row++ * ROW_HEIGHT, i, list, inputs,
                        (Points){values, values + room, values + 2 * room, 0});
    figure_end(stream);
    free(values);
    return STATUS_OK;
}

#ifndef PERIASTRON_REPORT_PLOT_H
#define PERIASTRON_REPORT_PLOT_H

#include "base/status.h"

#include <stdio.h>

/* Plots as SVG that needs no style sheet, so it looks the same in a page and as a file. */

#define PLOT_INK "#1c2733"
#define PLOT_GREY "#66727f"
#define PLOT_BLUE "#1f5fa8"
#define PLOT_ORANGE "#c8551b"

typedef struct {
    double low, high; /* Finite. An empty range is widened. */
    const char *label;
    bool is_logarithmic;
} Axis;

/* The frame around the data, in pixels from the top left. Ticks and labels lie outside it. */
typedef struct {
    FILE *stream;
    double left, top, width, height;
    const char *title;
    Axis x, y;
} Plot;

/* The room that labels need around a frame. */
enum { PLOT_MARGIN_LEFT = 62, PLOT_MARGIN_TOP = 28, PLOT_MARGIN_BOTTOM = 44 };

/* Starts and ends an <svg> element. `description` is for screen readers. */
void figure_begin(FILE *stream, double width, double height, const char *description);
void figure_end(FILE *stream);

/* Writes a <text> element with further attributes, such as "font-size='16'". */
void figure_text(FILE *stream, double x, double y, const char *attributes, const char *text);

/* A linear axis that holds the values, and `also`, with a little room to spare. */
Axis axis_around(const double *values, size_t count, double also, const char *label);

/* Draw between these two; the second adds the frame, ticks and labels. */
void plot_begin(Plot *plot);
void plot_end(const Plot *plot);

/* From data to pixels, kept within the frame. */
double plot_x(const Plot *plot, double x);
double plot_y(const Plot *plot, double y);

void plot_line(const Plot *plot, const double *x, const double *y, size_t count,
               const char *colour);
void plot_dots(const Plot *plot, const double *x, const double *y, size_t count,
               const char *colour);
void plot_mark_x(const Plot *plot, double x);

/* Fills the frame with values[row * n_columns + column], row 0 at the bottom, shaded from white at
 * `low` to dark at `high`. A key with the unit's name goes above the frame. */
Status plot_shades(const Plot *plot, const double *values, uint32_t n_columns, uint32_t n_rows,
                   double low, double high, const char *unit, Error *err);

#endif

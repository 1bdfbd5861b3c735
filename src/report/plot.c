#include "report/plot.h"

#include "base/memory.h"
#include "report/markup.h"

#include <math.h>
#include <stdlib.h>

enum { TICK_LENGTH = 4, MAX_TICKS = 24, N_SHADES = 64 };

void figure_begin(FILE *stream, double width, double height, const char *description)
{
    fprintf(stream,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%.0f' height='%.0f' "
            "viewBox='0 0 %.0f %.0f' font-family='system-ui, Helvetica, Arial, sans-serif' "
            "font-size='12' fill='" PLOT_INK "' role='img' aria-label='",
            width, height, width, height);
    markup_write_text(stream, description);
    fputs("'>\n<rect width='100%' height='100%' fill='#fff'/>\n", stream);
}

void figure_end(FILE *stream)
{
    fputs("</svg>\n", stream);
}

void figure_text(FILE *stream, double x, double y, const char *attributes, const char *text)
{
    fprintf(stream, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    markup_write_text(stream, text);
    fputs("</text>\n", stream);
}

Axis axis_around(const double *values, size_t count, double also, const char *label)
{
    double low = also, high = also;
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    const double spare = 0.06 * (high - low);
    return (Axis){.low = low == 0 ? 0 : low - spare, .high = high + spare, .label = label};
}

static double share_of_axis(const Axis *axis, double value)
{
    const double share = axis->is_logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                                              : (value - axis->low) / (axis->high - axis->low);
    return fmin(fmax(share, 0), 1);
}

double plot_x(const Plot *plot, double x)
{
    return plot->left + plot->width * share_of_axis(&plot->x, x);
}

double plot_y(const Plot *plot, double y)
{
    return plot->top + plot->height * (1 - share_of_axis(&plot->y, y));
}

static void widen_if_empty(Axis *axis)
{
    if (axis->high - axis->low > 1e-9 * fabs(axis->high))
        return;
    const double spare = fmax(1, 0.01 * fabs(axis->high));
    axis->low -= axis->low >= spare && !axis->is_logarithmic ? spare : 0;
    axis->high += spare;
}

void plot_begin(Plot *plot)
{
    widen_if_empty(&plot->x);
    widen_if_empty(&plot->y);
    fputs("<g class='plot'>\n", plot->stream);
    figure_text(plot->stream, plot->left, plot->top - 8, "class='title' font-weight='600'",
                plot->title);
}

/* Round values about spacing_px apart or more. Returns how many. */
static size_t find_ticks(double ticks[MAX_TICKS], const Axis *axis, double length_px,
                         double spacing_px)
{
    const double low = axis->is_logarithmic ? log10(axis->low) : axis->low;
    const double high = axis->is_logarithmic ? log10(axis->high) : axis->high;
    const double least = fmax((high - low) * spacing_px / length_px, axis->is_logarithmic);
    const double decade = pow(10, floor(log10(least))), digit = least / decade;
    const double step = decade * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
    const double first = ceil(low / step - 1e-9);
    size_t count = 0;
    for (; count < MAX_TICKS && first + (double)count <= high / step + 1e-9; count++) {
        const double tick = (first + (double)count) * step;
        ticks[count] = axis->is_logarithmic ? pow(10, tick) : tick;
    }
    return count;
}

static void draw_tick(const Plot *plot, double value, bool is_x)
{
    char text[32];
    snprintf(text, sizeof text, fabs(value) < 1e6 ? "%.7g" : "%.3g", value);
    const double x = is_x ? plot_x(plot, value) : plot->left;
    const double y = is_x ? plot->top + plot->height : plot_y(plot, value);
    fprintf(plot->stream, "<path d='M%.1f %.1f%s%d' stroke='" PLOT_GREY "'/>", x, y,
            is_x ? "v" : "h-", TICK_LENGTH);
    figure_text(plot->stream, is_x ? x : x - TICK_LENGTH - 3, is_x ? y + 17 : y + 4,
                is_x ? "text-anchor='middle'" : "text-anchor='end'", text);
}

void plot_end(const Plot *plot)
{
    FILE *stream = plot->stream;
    fprintf(stream,
            "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='none' stroke='" PLOT_GREY
            "'/>\n<g font-size='11' fill='" PLOT_GREY "'>\n",
            plot->left, plot->top, plot->width, plot->height);
    double ticks[MAX_TICKS];
    for (size_t i = 0, count = find_ticks(ticks, &plot->x, plot->width, 40); i < count; i++)
        draw_tick(plot, ticks[i], true);
    for (size_t i = 0, count = find_ticks(ticks, &plot->y, plot->height, 22); i < count; i++)
        draw_tick(plot, ticks[i], false);
    fputs("</g>\n", stream);
    figure_text(stream, plot->left + plot->width / 2, plot->top + plot->height + 34,
                "class='x-label' text-anchor='middle'", plot->x.label);
    figure_text(stream, -(plot->top + plot->height / 2), plot->left - 44,
                "class='y-label' text-anchor='middle' transform='rotate(-90)'", plot->y.label);
    fputs("</g>\n", stream);
}

void plot_line(const Plot *plot, const double *x, const double *y, size_t count, const char *colour)
{
    fprintf(plot->stream,
            "<polyline fill='none' stroke='%s' stroke-width='1.4' stroke-linejoin='round' points='",
            colour);
    for (size_t i = 0; i < count; i++)
        fprintf(plot->stream, "%.1f,%.1f ", plot_x(plot, x[i]), plot_y(plot, y[i]));
    fputs("'/>\n", plot->stream);
}

void plot_dots(const Plot *plot, const double *x, const double *y, size_t count, const char *colour)
{
    fprintf(plot->stream, "<path stroke='%s' stroke-width='5' stroke-linecap='round' d='", colour);
    for (size_t i = 0; i < count; i++)
        fprintf(plot->stream, "M%.1f %.1fh0", plot_x(plot, x[i]), plot_y(plot, y[i]));
    fputs("'/>\n", plot->stream);
}

void plot_mark_x(const Plot *plot, double x)
{
    fprintf(plot->stream,
            "<path d='M%.1f %.1fv%.1f' stroke='" PLOT_GREY "' stroke-dasharray='3 3'/>\n",
            plot_x(plot, x), plot->top, plot->height);
}

/* From white through blue to nearly black, darker all the way, so that it also prints in grey. */
static void make_palette(uint8_t palette[3 * N_SHADES])
{
    static const double stops[][3] = {
        {255, 255, 255}, {206, 226, 240}, {104, 165, 208}, {31, 95, 168}, {10, 24, 66}};
    const size_t n_gaps = COUNT_OF(stops) - 1;
    for (size_t shade = 0; shade < N_SHADES; shade++) {
        const double place = (double)(shade * n_gaps) / (N_SHADES - 1);
        const size_t stop = MIN((size_t)place, n_gaps - 1);
        for (size_t part = 0; part < 3; part++)
            palette[3 * shade + part] = (uint8_t)lround(
                stops[stop][part] +
                (place - (double)stop) * (stops[stop + 1][part] - stops[stop][part]));
    }
}

static Status draw_picture(FILE *stream, const Picture *picture, double left, double top,
                           double width, double height, Error *err)
{
    fprintf(stream,
            "<image x='%.1f' y='%.1f' width='%.1f' height='%.1f' preserveAspectRatio='none' "
            "image-rendering='optimizeSpeed' style='image-rendering:pixelated' href='",
            left, top, width, height);
    TRY(markup_write_picture(stream, picture, err));
    fputs("'/>\n", stream);
    return STATUS_OK;
}

static Status draw_key(const Plot *plot, const uint8_t *palette, double low, double high,
                       const char *unit, Error *err)
{
    enum { KEY_WIDTH = 28, ROOM_FOR_HIGH = 30 };
    uint8_t ramp[N_SHADES];
    for (size_t shade = 0; shade < N_SHADES; shade++)
        ramp[shade] = (uint8_t)shade;
    const double left = plot->left + plot->width - ROOM_FOR_HIGH - KEY_WIDTH, y = plot->top - 8;
    char text[48];
    snprintf(text, sizeof text, "%.3g", round(low) + 0.0);
    figure_text(plot->stream, left - 2, y, "font-size='10' text-anchor='end'", text);
    snprintf(text, sizeof text, "%.3g %s", round(high) + 0.0, unit);
    figure_text(plot->stream, left + KEY_WIDTH + 3, y, "font-size='10'", text);
    const Picture key = {ramp, N_SHADES, 1, palette, N_SHADES};
    return draw_picture(plot->stream, &key, left, y - 8, KEY_WIDTH, 8, err);
}

Status plot_shades(const Plot *plot, const double *values, uint32_t n_columns, uint32_t n_rows,
                   double low, double high, const char *unit, Error *err)
{
    uint8_t palette[3 * N_SHADES], *pixels = allocate(n_rows, n_columns, err);
    if (!pixels)
        return STATUS_NO_MEMORY;
    make_palette(palette);
    const Axis shades = {.low = low, .high = high};
    for (size_t row = 0; row < n_rows; row++)
        for (size_t column = 0; column < n_columns; column++)
            pixels[(n_rows - 1 - row) * n_columns + column] = (uint8_t)lround(
                (N_SHADES - 1) * share_of_axis(&shades, values[row * n_columns + column]));
    const Picture picture = {pixels, n_columns, n_rows, palette, N_SHADES};
    const Status status =
        draw_picture(plot->stream, &picture, plot->left, plot->top, plot->width, plot->height, err);
    free(pixels);
    TRY(status);
    return draw_key(plot, palette, low, high, unit, err);
}

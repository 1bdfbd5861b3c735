#include "base/memory.h"
#include "report/plot.h"
#include "report/survey_report.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 1240, FRAME_HEIGHT = 190, RIGHT_MARGIN = 20 };

static Plot frame(FILE *stream, unsigned column, const char *title)
{
    return (Plot){stream,          PLOT_MARGIN_LEFT + 4 + column * WIDTH / 2.0,
                  PLOT_MARGIN_TOP, WIDTH / 2.0 - PLOT_MARGIN_LEFT - RIGHT_MARGIN,
                  FRAME_HEIGHT,    .title = title};
}

/* By frequency, so that a gap in the band stays empty. */
static uint32_t row_at(const MaskMap *map, const Observation *observation, double mhz)
{
    size_t c = 0;
    while (c + 1 < observation->n_channels &&
           mhz < (observation->channel_mhz[c] + observation->channel_mhz[c + 1]) / 2)
        c++;
    const double reach_mhz = fmax(observation->channel_width_mhz, 1e-6 * mhz);
    if (fabs(observation->channel_mhz[c] - mhz) > reach_mhz)
        return map->n_rows;
    return (uint32_t)(((c + 1) * map->n_rows - 1) / observation->n_channels);
}

static Status draw_mask(FILE *stream, const MaskMap *map, const Observation *observation,
                        Error *err)
{
    enum { N_PIXEL_ROWS = 3 * MASK_MAP_ROWS };
    double *percents = allocate(N_PIXEL_ROWS, map->n_columns * sizeof *percents, err);
    if (!percents)
        return STATUS_NO_MEMORY;
    const double half_mhz = observation->channel_width_mhz / 2;
    const Axis band = {observation->channel_mhz[observation->n_channels - 1] - half_mhz,
                       observation->channel_mhz[0] + half_mhz, "Frequency (MHz)", false};
    double n_masked = 0, n_samples = 0, most = 1;
    for (size_t y = 0; y < N_PIXEL_ROWS; y++) {
        const uint32_t row = row_at(
            map, observation, band.low + (band.high - band.low) * ((double)y + 0.5) / N_PIXEL_ROWS);
        for (size_t x = 0; row < map->n_rows && x < map->n_columns; x++) {
            percents[y * map->n_columns + x] = 100 * map->n_masked[row][x] / map->n_samples[row][x];
            most = fmax(most, percents[y * map->n_columns + x]);
        }
    }
    for (size_t row = 0; row < map->n_rows; row++) {
        for (size_t x = 0; x < map->n_columns; x++) {
            n_masked += map->n_masked[row][x];
            n_samples += map->n_samples[row][x];
        }
    }
    char title[64];
    snprintf(title, sizeof title, "Masked: %.3g%% of the samples", 100 * n_masked / n_samples);
    Plot plot = frame(stream, 0, title);
    plot.x = (Axis){0, observation_duration_s(observation), "Time (s)", false};
    plot.y = band;
    plot_begin(&plot);
    const Status status =
        plot_shades(&plot, percents, map->n_columns, N_PIXEL_ROWS, 0, ceil(most), "%", err);
    plot_end(&plot);
    free(percents);
    return status;
}

static void draw_lines(FILE *stream, const Lines *lines)
{
    char title[96];
    snprintf(title, sizeof title, "Periodic signals at DM 0. Orange: zapped, %.3g Hz in all",
             lines->width_hz);
    Plot plot = frame(stream, 1, title);
    plot.x = (Axis){lines->hz[0], lines->hz[lines->n_points - 1], "Frequency (Hz)", true};
    plot.y = axis_around(lines->power_db, lines->n_points, 0, "Power over the noise (dB)");
    plot_begin(&plot);
    if (lines->ranges.count > 0)
        plot_line(&plot, lines->hz, lines->power_db, lines->n_points, PLOT_ORANGE);
    plot_line(&plot, lines->hz, lines->power_left_db, lines->n_points, PLOT_BLUE);
    plot_end(&plot);
}

Status interference_figure_write(FILE *stream, const Findings *findings,
                                 const Observation *observation, Error *err)
{
    figure_begin(stream, WIDTH, FRAME_HEIGHT + PLOT_MARGIN_TOP + PLOT_MARGIN_BOTTOM,
                 "What was masked, by time and frequency, and the lines that were zapped");
    TRY(draw_mask(stream, &findings->mask, observation, err));
    if (findings->lines.n_points > 1)
        draw_lines(stream, &findings->lines);
    figure_end(stream);
    return STATUS_OK;
}

#include "cli/progress.h"

#include "base/log.h"
#include "os/clock.h"

#include <math.h>
#include <stdio.h>

enum { BAR_WIDTH = 30 };
static const double REDRAW_PERIOD_S = 0.1;

void progress_update(ProgressBar *bar, double fraction)
{
    const double now_s = clock_monotonic_s();
    /* The rate counts from the last moment before anything moved, so set-up does not skew it. */
    if (bar->first_time_s == 0 || fraction <= bar->first_fraction) {
        bar->first_time_s = now_s;
        bar->first_fraction = fraction;
    }
    if (now_s - bar->last_drawn_s < REDRAW_PERIOD_S)
        return;
    bar->last_drawn_s = now_s;

    char filled[BAR_WIDTH + 1] = "", left[32] = "", line[160];
    for (int i = 0; i < BAR_WIDTH; i++)
        filled[i] = i < (int)(fraction * BAR_WIDTH) ? '#' : '.';
    if (fraction > bar->first_fraction) {
        const double rate = (fraction - bar->first_fraction) / (now_s - bar->first_time_s);
        const long left_s = lround(fmin((1 - fraction) / rate, 1e9));
        snprintf(left, sizeof left, "%ld:%02ld:%02ld left", left_s / 3600, left_s / 60 % 60,
                 left_s % 60);
    }
    snprintf(line, sizeof line, "%s [%s] %3.0f%%  %s", bar->label, filled, 100 * fraction, left);
    log_status(line);
}

void progress_finish(ProgressBar *bar)
{
    *bar = (ProgressBar){.label = bar->label};
    log_status("");
}

#ifndef PERIASTRON_CLI_PROGRESS_H
#define PERIASTRON_CLI_PROGRESS_H

/* A progress bar with time left, shown on a terminal only. Start from {.label = "..."}. */
typedef struct {
    const char *label;
    double first_fraction, first_time_s, last_drawn_s;
} ProgressBar;

/* Cheap enough to call often. `fraction` runs from 0 to 1, and need not start at 0. */
void progress_update(ProgressBar *bar, double fraction);
void progress_finish(ProgressBar *bar);

#endif

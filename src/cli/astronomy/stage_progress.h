#ifndef PERIASTRON_CLI_ASTRONOMY_STAGE_PROGRESS_H
#define PERIASTRON_CLI_ASTRONOMY_STAGE_PROGRESS_H

#include "cli/progress.h"

#include <stdbool.h>

/* Shows the progress of work in named stages: a bar on a terminal, and elsewhere a log line now and
 * then. Start from zeros. */
typedef struct {
    ProgressBar bar;
    double logged_s;
} StageProgress;

/* `progress` is a StageProgress, and `stage` a constant text. Returns false after Ctrl-C. */
bool stage_progress_update(void *progress, const char *stage, double fraction_done);

#endif

#include "cli/astronomy/stage_progress.h"

#include "base/log.h"
#include "os/clock.h"
#include "os/process.h"

static const double LOG_PERIOD_S = 30;

bool stage_progress_update(void *context, const char *stage, double fraction_done)
{
    StageProgress *progress = context;
    const double now_s = clock_monotonic_s();
    const bool is_new = progress->bar.label != stage;
    if (is_new)
        progress->bar = (ProgressBar){.label = stage};
    if (is_new || now_s >= progress->logged_s + LOG_PERIOD_S) {
        progress->logged_s = now_s;
        if (!stream_is_terminal(stderr))
            log_line(LOG_INFO, "%s: %.0f%%", stage, 100 * fraction_done);
    }
    progress_update(&progress->bar, fraction_done);
    return !process_was_interrupted();
}

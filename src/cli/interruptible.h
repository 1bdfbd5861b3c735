#ifndef PERIASTRON_CLI_INTERRUPTIBLE_H
#define PERIASTRON_CLI_INTERRUPTIBLE_H

#include "cli/progress.h"
#include "os/process.h"

/* A keep_going callback whose context is a ProgressBar. It ends the work at Ctrl-C, once
 * process_catch_interrupts() has been called. */
static inline bool progress_until_interrupted(void *bar, double fraction_done)
{
    progress_update(bar, fraction_done);
    return !process_was_interrupted();
}

#endif

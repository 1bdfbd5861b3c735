#ifndef PERIASTRON_BASE_INTERRUPTIBLE_H
#define PERIASTRON_BASE_INTERRUPTIBLE_H

#include "base/progress.h"
#include "os/process.h"

/* A keep_going callback whose context is a ProgressBar. It ends the work at Ctrl-C, once
 * process_catch_interrupts() has been called. */
static inline bool progress_until_interrupted(void *bar, double fraction_done)
{
    progress_update(bar, fraction_done);
    return !process_was_interrupted();
}

#endif

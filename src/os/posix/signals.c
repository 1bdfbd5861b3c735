#include "os/signals.h"

#include <signal.h>
#include <stddef.h>

static const int outside_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                      SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
enum { N_OUTSIDE_SIGNALS = sizeof outside_signals / sizeof *outside_signals };

void call_keeping_signal_handlers(void (*run)(void *argument), void *argument)
{
    /* sigaction() fails only for a signal that does not exist or cannot be caught. */
    struct sigaction before[N_OUTSIDE_SIGNALS], after;
    for (size_t s = 0; s < N_OUTSIDE_SIGNALS; s++)
        sigaction(outside_signals[s], NULL, &before[s]);
    run(argument);
    for (size_t s = 0; s < N_OUTSIDE_SIGNALS; s++) {
        sigaction(outside_signals[s], NULL, &after);
        /* The default is what a handler for one use leaves, such as ours for Ctrl-C. */
        if (after.sa_handler != before[s].sa_handler && after.sa_handler != SIG_DFL)
            sigaction(outside_signals[s], &before[s], NULL);
    }
}

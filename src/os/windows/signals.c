#include "os/signals.h"

/* Here a library's handler of Ctrl-C joins a list, and replaces nobody's. */
void call_keeping_signal_handlers(void (*run)(void *argument), void *argument)
{
    run(argument);
}

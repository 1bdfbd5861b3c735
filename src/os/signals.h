#ifndef PERIASTRON_OS_SIGNALS_H
#define PERIASTRON_OS_SIGNALS_H

/* Calls run(), which starts another's library, and then puts back the process's handling of the
 * signals that come from outside, wherever that has changed. Those of faults, such as SIGFPE, stay
 * as the library set them. One thread at a time. */
void call_keeping_signal_handlers(void (*run)(void *argument), void *argument);

#endif

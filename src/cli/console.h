#ifndef PERIASTRON_CLI_CONSOLE_H
#define PERIASTRON_CLI_CONSOLE_H

#include "base/caller.h"

/* This program as the caller of all that lies below the commands. Its log goes to stderr as
 * `[16:19:29][7944][INFO ] text`. Its progress is a bar on a terminal, and ends the work at Ctrl-C
 * once process_catch_interrupts() has been called. A command may change it before work starts. */
extern Caller console;

/* Sets up the process and its libraries, before any thread starts. The console gets all cores, and
 * the vectors that PERIASTRON_VECTORS allows. */
Status console_open(Error *err);

/* Entries less urgent than `level` are dropped. The default is LOG_INFO. */
void console_set_level(LogLevel level);
/* From now on, progress that no terminal can show is logged now and then. */
void console_log_progress(void);
/* Removes the bar, as before printing a result. */
void console_clear_bar(void);

/* Further lines of a text start with `------> `, and what else is not printable becomes `?`, so
 * that no file name can pose as an entry. What does not fit is dropped. */
void console_tidy(char *entry, size_t size, const char *text);

#endif

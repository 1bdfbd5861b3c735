#ifndef PERIASTRON_OS_PROCESS_H
#define PERIASTRON_OS_PROCESS_H

#include <stdbool.h>
#include <stdio.h>

long process_id(void);
bool stream_is_terminal(FILE *stream);

/* From now on Ctrl-C and SIGTERM (on Windows, Ctrl-Break) only set a flag; a second Ctrl-C ends the
 * process. */
void process_catch_interrupts(void);
bool process_was_interrupted(void);

/* Call first. On Linux, a write past the file size limit then fails like any other, instead of
 * ending the process. On Windows, streams are not translated, and the console shows UTF-8. */
void process_set_up(void);

/* Flushes the standard streams and ends the process without running any library's teardown, which
 * a sick driver could hold up. */
_Noreturn void process_exit_now(int exit_code);

/* Settings of the whole process, so only for a program's main(), before any thread starts. */

/* Sets a variable for the libraries in this process, unless the user has. For preferences only: if
 * there is no room for it, nothing is said. */
void environment_suggest(const char *name, const char *value);

/* Makes free_large() give big blocks back to the system at once. */
void heap_return_big_blocks(void);

/* For a command that takes and frees the same arrays thousands of times: from now on the process
 * keeps some of what it frees, which the system would else have to clear again. */
void heap_keep_freed(void);

#endif

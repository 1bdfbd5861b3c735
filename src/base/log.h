#ifndef PERIASTRON_BASE_LOG_H
#define PERIASTRON_BASE_LOG_H

#include <stdbool.h>

typedef enum { LOG_ERROR, LOG_WARN, LOG_INFO, LOG_DEBUG } LogLevel;

/* Writes `[16:19:29][7944][INFO ] text` to stderr, from any thread. Further lines of the text
 * start with `------> `, and other control characters become `?`, so that no file name can pose
 * as an entry. */
void log_line(LogLevel level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Hands each entry's text to a listener, which must not log, in place of stderr. NULL ends that. */
typedef void (*LogListener)(void *context, LogLevel level, const char *text);
void log_divert(LogListener listener, void *context);

/* Entries less urgent than `level` are dropped. The default is LOG_INFO. */
void log_set_level(LogLevel level);

/* Shows one unfinished line, such as a progress bar, on a terminal; the next call or log entry
 * replaces it, and "" removes it. Does nothing unless stderr is a terminal. */
void log_status(const char *text);

#endif

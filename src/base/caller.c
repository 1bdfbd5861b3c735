#include "base/caller.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

Caller caller_default(void)
{
    return (Caller){.n_threads = 1, .vectors = processor_vectors()};
}

Caller caller_with_at_most(const Caller *caller, size_t n_threads)
{
    Caller fewer = *caller;
    fewer.n_threads = (unsigned)MAX(MIN(n_threads, caller->n_threads), 1);
    return fewer;
}

void log_line(const Caller *caller, LogLevel level, const char *format, ...)
{
    if (!caller->log.write)
        return;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    caller->log.write(caller->log.context, level, text);
}

Status report_progress(const Caller *caller, const char *stage, double fraction_done, Error *err)
{
    const Progress *progress = &caller->progress;
    if (!progress->keep_going || progress->keep_going(progress->context, stage, fraction_done))
        return STATUS_OK;
    return fail(err, STATUS_STOPPED, "stopped while %c%s", tolower(stage[0]), stage + 1);
}

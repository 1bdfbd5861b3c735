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

static bool report_step(void *context, const char *stage, double fraction_done)
{
    const ProgressSpan *span = context;
    return !span->whole.keep_going ||
           span->whole.keep_going(span->whole.context, stage,
                                  span->first + span->share * fraction_done);
}

Caller caller_for_step(const Caller *caller, ProgressSpan *span, double first, double share)
{
    *span = (ProgressSpan){caller->progress, first, share};
    Caller step = *caller;
    step.progress = (Progress){report_step, span};
    return step;
}

Status report_progress(const Caller *caller, const char *stage, double fraction_done, Error *err)
{
    const Progress *progress = &caller->progress;
    if (!progress->keep_going || progress->keep_going(progress->context, stage, fraction_done))
        return STATUS_OK;
    return fail(err, STATUS_STOPPED, "stopped while %c%s", tolower(stage[0]), stage + 1);
}

#ifndef PERIASTRON_BASE_CALLER_H
#define PERIASTRON_BASE_CALLER_H

#include "base/status.h"
#include "base/vectors.h"

typedef enum { LOG_ERROR, LOG_WARN, LOG_INFO, LOG_DEBUG } LogLevel;

typedef struct {
    /* Called from any thread. The text may have several lines, and users' names as they are. */
    void (*write)(void *context, LogLevel level, const char *text);
    void *context;
} Log;

typedef struct {
    /* Called on the thread that asked for the work, and `stage` is a constant such as "Folding".
     * False ends the work with STATUS_STOPPED. */
    bool (*keep_going)(void *context, const char *stage, double fraction_done);
    void *context;
} Progress;

enum { MAX_THREADS = 1024 };

/* What a program lends to the work that it asks for. Nothing below the commands has any other way
 * to reach the user, or any state of its own, so two callers never meet. Callbacks may be NULL, and
 * no result depends on any of this. */
typedef struct {
    unsigned n_threads;  /* 1 to MAX_THREADS, the caller's own included. */
    VectorLevel vectors; /* At most processor_vectors(). */
    Log log;
    Progress progress;
    /* Every worker calls this between tasks, so by sleeping it suspends all computing. */
    void (*pause)(void);
} Caller;

/* One thread, the widest vectors, and no callbacks. */
Caller caller_default(void);
/* For work that can use only so many threads. */
Caller caller_with_at_most(const Caller *caller, size_t n_threads);

void log_line(const Caller *caller, LogLevel level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For one step of some work, whose progress from 0 to 1 is `share` of the whole from `first` on.
 * The span must outlive the caller that is returned. */
typedef struct {
    Progress whole;
    double first, share;
} ProgressSpan;
Caller caller_for_step(const Caller *caller, ProgressSpan *span, double first, double share);

/* STATUS_STOPPED if the caller has had enough. */
Status report_progress(const Caller *caller, const char *stage, double fraction_done, Error *err);

#endif

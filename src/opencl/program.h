#ifndef PERIASTRON_OPENCL_PROGRAM_H
#define PERIASTRON_OPENCL_PROGRAM_H

#include "opencl/session.h"

enum { MAX_PROGRAM_TEXTS = 12, BUILD_OPTIONS_SIZE = 256 };

typedef struct {
    const char *texts[MAX_PROGRAM_TEXTS + 1]; /* Up to a NULL. */
    char options[BUILD_OPTIONS_SIZE];
} ProgramSource;

/* Changes whenever a release changes one of the texts. */
uint32_t program_checksum(const ProgramSource *source);

/* On the guard's thread: gives the program from the session, the cache or the source. It stays the
 * session's, and valid until the next call. A build that succeeds is silent. */
Status program_prepare(cl_program *program, Session *session, const ProgramSource *source,
                       Error *err);

/* Takes the program used last out of the cache, in case its binary is to blame for a failure. The
 * guard must be idle. */
void program_forget(const Session *session);
/* The same for the program of this source. */
void program_forget_source(const Session *session, const ProgramSource *source);

#endif

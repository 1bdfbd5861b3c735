#ifndef PERIASTRON_OPENCL_PROGRAM_H
#define PERIASTRON_OPENCL_PROGRAM_H

#include "opencl/session.h"
#include "screen/gpu/layout.h"

/* On the guard's thread: leaves the layout's program in session->program, from the last engine,
 * the cache or the source. A build that succeeds is silent. */
Status program_prepare(Session *session, const Layout *layout, Error *err);

/* Takes the last program out of the cache, in case its binary is to blame for a failure. The guard
 * must be idle. */
void program_forget(const Session *session);

#endif

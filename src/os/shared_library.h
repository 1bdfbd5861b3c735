#ifndef PERIASTRON_OS_SHARED_LIBRARY_H
#define PERIASTRON_OS_SHARED_LIBRARY_H

#include "base/status.h"

typedef struct {
    const char *name;
    size_t offset; /* Of its pointer in the caller's table. */
} LibraryFunction;

/* Opens a library that the program can do without, such as "OpenCL" of version 1, for good, and
 * fills a table of function pointers. STATUS_OTHER if it or one of the functions is missing. */
Status shared_library_load(void *table, const char *name, int version,
                           const LibraryFunction *functions, size_t n_functions, Error *err);

#endif

#ifndef PERIASTRON_OS_PAGES_H
#define PERIASTRON_OS_PAGES_H

#include <stddef.h>

/* The system side of allocate_large() and free_large(). */
void *pages_allocate(size_t bytes);
void pages_free(void *memory);

#endif

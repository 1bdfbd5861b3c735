#ifndef PERIASTRON_BASE_MEMORY_H
#define PERIASTRON_BASE_MEMORY_H

#include "base/status.h"

/* Each returns NULL and fills err when memory runs out; the caller returns STATUS_NO_MEMORY. */

/* A zeroed array, released with free(). A count of 0 is fine. */
void *allocate(size_t count, size_t size, Error *err);

/* An array that is not zeroed, aligned for any vector, and on huge pages if it is big enough.
 * Released with free_large(), which accepts NULL. */
void *allocate_large(size_t count, size_t size, Error *err);
void free_large(void *memory);
/* For allocate_large() alone. Each system supplies it, and free_large(). */
void *pages_allocate(size_t bytes);

/* Returns `array`, moved if need be, with room for `needed` items. Capacity at least doubles when
 * it grows. On failure the old array is still the caller's. */
void *grow_array(void *array, size_t *capacity, size_t needed, size_t size, Error *err);

/* A formatted string with decimal points, released with free(). */
char *format_text(Error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif

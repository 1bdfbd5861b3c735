#include "base/memory.h"

#include <malloc.h>

enum { VECTOR_BYTES = 64 };

/* Windows gives huge pages only to accounts with a special right. */
void *pages_allocate(size_t bytes)
{
    return _aligned_malloc(bytes, VECTOR_BYTES);
}

void free_large(void *memory)
{
    _aligned_free(memory);
}

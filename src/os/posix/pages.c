#include "base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { VECTOR_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20 };

void *pages_allocate(size_t bytes)
{
    const int huge = bytes >= HUGE_PAGE_BYTES;
    void *memory;
    if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : VECTOR_BYTES, bytes) != 0)
        return NULL;
    if (huge) /* Only advice: the memory works without it. */
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void free_large(void *memory)
{
    free(memory);
}

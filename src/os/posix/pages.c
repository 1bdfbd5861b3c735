#include "os/pages.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { VECTOR_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20 };

#ifdef M_MMAP_THRESHOLD
/* Left alone, glibc raises this threshold as big blocks are freed, and then keeps them. */
__attribute__((constructor)) static void return_big_blocks_to_system(void)
{
    mallopt(M_MMAP_THRESHOLD, HUGE_PAGE_BYTES);
}
#endif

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

void pages_free(void *memory)
{
    free(memory);
}

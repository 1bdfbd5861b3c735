#include "base/memory.h"

#include <malloc.h>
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

void pages_keep_freed(void)
{
#ifdef M_TOP_PAD
    /* Only advice. The first is the most that glibc takes, and the last a thread's whole heap. */
    (void)mallopt(M_MMAP_THRESHOLD, 32 << 20);
    (void)mallopt(M_TRIM_THRESHOLD, 1 << 30);
    (void)mallopt(M_TOP_PAD, 64 << 20);
#endif
}

void free_large(void *memory)
{
    free(memory);
}

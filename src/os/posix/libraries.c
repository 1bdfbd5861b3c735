#include "os/libraries.h"

#include <malloc.h>
#include <stdlib.h>

void environment_suggest(const char *name, const char *value)
{
    (void)setenv(name, value, 0);
}

void heap_return_big_blocks(void)
{
#ifdef M_MMAP_THRESHOLD
    /* Left alone, glibc raises this threshold as big blocks are freed, and then keeps them. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
#endif
}

#include "exact/roots.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

Amplitude unit_root(uint64_t k, uint64_t n)
{
    const uint64_t quarters = 4 * (k % n), quadrant = (quarters + n / 2) / n;
    const double angle_rad = PI / 2 * ((double)quarters - (double)(quadrant * n)) / (double)n;
    const double cosine = cos(angle_rad), sine = sin(angle_rad);
    const Amplitude turned[] = {{cosine, -sine}, {-sine, -cosine}, {-cosine, sine}, {sine, cosine}};
    return turned[quadrant % 4];
}

Status root_table_init(RootTable *table, uint32_t n, Error *err)
{
    const size_t n_fine = MIN(n, FINE_ROOTS), n_coarse = n / FINE_ROOTS + 1;
    table->fine = allocate(n_fine + n_coarse, sizeof *table->fine, err);
    if (!table->fine)
        return STATUS_NO_MEMORY;
    table->coarse = table->fine + n_fine;
    for (size_t k = 0; k < n_fine; k++)
        table->fine[k] = unit_root(k, n);
    for (uint32_t k = 0; k < n; k += FINE_ROOTS)
        table->coarse[k / FINE_ROOTS] = unit_root(k, n);
    return STATUS_OK;
}

void root_table_free(RootTable *table)
{
    free(table->fine);
    *table = (RootTable){0};
}

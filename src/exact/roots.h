#ifndef PERIASTRON_EXACT_ROOTS_H
#define PERIASTRON_EXACT_ROOTS_H

#include "base/status.h"
#include "model/flatten.h"

static inline Amplitude amplitude_product(Amplitude a, Amplitude b)
{
    return (Amplitude){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static inline Amplitude amplitude_conjugate(Amplitude a)
{
    return (Amplitude){a.re, -a.im};
}

static inline double amplitude_power(Amplitude a)
{
    return a.re * a.re + a.im * a.im;
}

/* exp(-2 pi i k / n). The angle is reduced in integers, so a large k costs no accuracy. */
Amplitude unit_root(uint64_t k, uint64_t n);

enum { FINE_ROOTS = 2048 };

/* The same for any k < n, as a product from two short tables. */
typedef struct {
    Amplitude *fine, *coarse;
} RootTable;

Status root_table_init(RootTable *table, uint32_t n, Error *err);
void root_table_free(RootTable *table); /* Accepts a zeroed table. */

static inline Amplitude root_table_at(const RootTable *table, size_t k)
{
    return amplitude_product(table->coarse[k / FINE_ROOTS], table->fine[k % FINE_ROOTS]);
}

#endif

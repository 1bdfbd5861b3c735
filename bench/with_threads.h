#ifndef PERIASTRON_BENCH_WITH_THREADS_H
#define PERIASTRON_BENCH_WITH_THREADS_H

#include "cli/console.h"

/* Gives the console this many threads, and returns it. */
static inline const Caller *with_threads(unsigned n_threads)
{
    console.n_threads = n_threads;
    return &console;
}

#endif

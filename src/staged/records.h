#ifndef PERIASTRON_STAGED_RECORDS_H
#define PERIASTRON_STAGED_RECORDS_H

#include "base/status.h"

#include "../../kernels/staged_records.cl"

/* A term in radians rms, for each of its units. */
#define TERM_UNIT_RAD (2 * PI / (1 << TERM_BITS))
/* What an error of one Fourier bin in frequency does to the phase, in radians rms. */
#define BIN_RAD 1.8137993642342178

/* The mean frequency, and then the terms: Legendre orders 1 to 8. */
enum { N_ORDERS = N_TERMS + 1 };

#endif

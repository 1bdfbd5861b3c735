#ifndef PERIASTRON_SIFT_REVISE_H
#define PERIASTRON_SIFT_REVISE_H

#include "sift/sift.h"

/* Corrections to a finished list, by a caller that knows more than the rows. */

/* Takes the spin with the source's orbit undone. One that agrees with its own changes nothing. */
void source_set_spin(Source *source, double spin_hz, const Result *result);

/* Makes each source i part of source joins[i], which is i to leave it. The others keep their order.
 * `joins` is overwritten. */
void source_list_join(SourceList *list, uint32_t *joins, const SiftInput *inputs, size_t n_inputs);

#endif

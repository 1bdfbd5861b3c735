#ifndef PERIASTRON_CLEAN_LINES_H
#define PERIASTRON_CLEAN_LINES_H

#include "clean/band_spectra.h"
#include "clean/findings.h"

/* Lists the lines that the spectra prove to be undispersed or narrow in band. Any other may be a
 * pulsar's, however strong. See docs/interference.md. The lines are to be freed even after a
 * failure. */
Status lines_find(Lines *lines, const BandSpectra *spectra, const Caller *caller, Error *err);

/* Accepts zeroed lines. */
void lines_free(Lines *lines);

#endif

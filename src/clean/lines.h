#ifndef PERIASTRON_CLEAN_LINES_H
#define PERIASTRON_CLEAN_LINES_H

#include "clean/band_spectra.h"
#include "clean/findings.h"

/* No pulsar is known below 2.3. */
#define NEAREST_PULSAR_DM 2.0

/* Lists the lines that the spectra prove to be undispersed or narrow in band. Any other may be a
 * pulsar's, however strong. See docs/interference.md. The lines are to be freed even after a
 * failure. */
Status lines_find(Lines *lines, const BandSpectra *spectra, const Caller *caller, Error *err);

/* Accepts zeroed lines. */
void lines_free(Lines *lines);

#endif

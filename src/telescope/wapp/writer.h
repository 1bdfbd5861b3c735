#ifndef PERIASTRON_TELESCOPE_WAPP_WRITER_H
#define PERIASTRON_TELESCOPE_WAPP_WRITER_H

#include "telescope/observation.h"

#include <stdio.h>

/* Works out what Arecibo's WAPP correlator would have recorded for given spectra: header version 4,
 * summed polarisations and an inverted band. */
typedef struct WappWriter WappWriter;

/* The observation needs evenly spaced channels and a start on a whole second, and must outlive the
 * writer. n_levels is 3 or 9. Close it whether or not this succeeds. */
Status wapp_writer_open(WappWriter **opened, const Observation *observation, unsigned n_levels,
                        Error *err);

/* Errors stay with the stream. */
void wapp_writer_put_header(const WappWriter *writer, FILE *stream);

size_t wapp_writer_dump_bytes(const WappWriter *writer);

/* Encodes spectra[count][n_channels], and overwrites them. A mean power of 1 is the optimum level,
 * and it saturates below 1/4 and above 4. Several threads may call it at once. */
void wapp_writer_encode(const WappWriter *writer, uint8_t *dumps, float *spectra, size_t count);

/* Accepts NULL. */
void wapp_writer_close(WappWriter *writer);

#endif

#ifndef PERIASTRON_SEARCH_DOWNLOAD_H
#define PERIASTRON_SEARCH_DOWNLOAD_H

#include "model/series.h"
#include "opencl/session.h"

/* Gives series->samples a copy of the series->n_samples floats that lie in a device's buffer. */
Status download_samples(Series *series, Session *session, cl_mem buffer, size_t first_sample,
                        Error *err);

#endif

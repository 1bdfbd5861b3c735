#ifndef PERIASTRON_TELESCOPE_POLARISATIONS_H
#define PERIASTRON_TELESCOPE_POLARISATIONS_H

#include "telescope/data_file.h"

/* What a PSRFITS POL_TYPE says of so many products, or POLARISATIONS_FROM_FILE if it does not. */
Polarisations polarisations_named(const char *type, size_t n_products);

/* For a file that is open and readable: decides which products add up to the total intensity. That
 * is as asked, else as the header says, else as the samples look, with a warning. */
Status polarisations_settle(DataFile *file, const ReaderOptions *options, Error *err);

#endif

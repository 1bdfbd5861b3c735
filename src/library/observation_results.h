#ifndef PERIASTRON_LIBRARY_OBSERVATION_RESULTS_H
#define PERIASTRON_LIBRARY_OBSERVATION_RESULTS_H

#include "formats/table.h"
#include "telescope/reader.h"

/* For the tasks that hand out an observation's facts and samples. */

/* One row. The table is to be freed even after a failure. */
Status header_table_make(Table *table, const Reader *reader, Error *err);

/* Refuses a result that would take more than limit_mib, or if that is 0, half the host's memory.
 * The system would grant it, and then end the caller's process. */
Status check_floats_fit(double n_floats, uint32_t limit_mib, const char *path, const char *remedy,
                        Error *err);

#endif

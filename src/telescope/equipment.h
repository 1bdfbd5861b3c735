#ifndef PERIASTRON_TELESCOPE_EQUIPMENT_H
#define PERIASTRON_TELESCOPE_EQUIPMENT_H

#include "telescope/observation.h"

/* How other programs name telescopes and instruments. SIGPROC's numbers are those that PRESTO
 * reads, and 0 stands for none. */

#define PRESTO_ARTIFICIAL "None (Artificial Data Set)"

/* "" for a number that we do not know. */
const char *sigproc_telescope_name(double id);
const char *sigproc_machine_name(double id);

uint32_t sigproc_telescope_id(const Observation *observation);
uint32_t sigproc_machine_id(const Observation *observation);

/* The one spelling that PRESTO can barycentre with, or else the observation's own. */
const char *presto_telescope_name(const Observation *observation);

#endif

#ifndef PERIASTRON_TELESCOPE_PRESTO_WRITER_H
#define PERIASTRON_TELESCOPE_PRESTO_WRITER_H

#include "telescope/observation.h"

/* The path with .inf in place of its extension, which it must have. Released with free(); NULL if
 * memory runs out. */
char *presto_inf_path(const char *dat_path, Error *err);

/* The .inf for the series at dat_path, which was made from `origin`, with or without channels.
 * Released with free(); NULL if memory runs out. */
char *presto_inf_text(const char *dat_path, const Observation *origin, double dm, Error *err);

#endif

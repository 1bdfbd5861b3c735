#ifndef PERIASTRON_BASE_VERSION_H
#define PERIASTRON_BASE_VERSION_H

extern const char program_version[];  /* Such as 1.0.0. */
extern const char program_revision[]; /* The git commit it was built from, or "unknown". */

#endif

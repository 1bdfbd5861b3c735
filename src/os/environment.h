#ifndef PERIASTRON_OS_ENVIRONMENT_H
#define PERIASTRON_OS_ENVIRONMENT_H

/* Sets a variable for the libraries in this process, unless the user has. Call it before any
 * thread starts. For preferences only: if there is no room for it, nothing is said. */
void environment_suggest(const char *name, const char *value);

#endif

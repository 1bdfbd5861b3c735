#ifndef PERIASTRON_OS_LIBRARIES_H
#define PERIASTRON_OS_LIBRARIES_H

/* Settings of the whole process, so only for a program's main(), before any thread starts. */

/* Sets a variable for the libraries in this process, unless the user has. For preferences only: if
 * there is no room for it, nothing is said. */
void environment_suggest(const char *name, const char *value);

/* Makes free_large() give big blocks back to the system at once. */
void heap_return_big_blocks(void);

#endif

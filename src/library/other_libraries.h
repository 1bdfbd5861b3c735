#ifndef PERIASTRON_LIBRARY_OTHER_LIBRARIES_H
#define PERIASTRON_LIBRARY_OTHER_LIBRARIES_H

/* Some libraries set themselves up at their first use, which two threads must not share. The first
 * call does that for them all, and any other waits for it. */
void other_libraries_prepare(void);

#endif

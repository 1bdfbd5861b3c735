#ifndef PERIASTRON_OS_PATH_H
#define PERIASTRON_OS_PATH_H

#include <stdbool.h>
#include <stddef.h>

/* The part after the last folder. */
const char *path_base_name(const char *path);

/* Whether two paths lead to one file, or would once it is made. */
bool paths_name_same_file(const char *first, const char *second);

/* Where this user's programs keep what they can make again, with `program` added. The folder need
 * not exist. Returns false if there is no such place, or if it does not fit. */
bool path_of_user_cache(char *folder, size_t size, const char *program);

#endif

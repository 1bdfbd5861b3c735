#ifndef PERIASTRON_OS_FOLDER_H
#define PERIASTRON_OS_FOLDER_H

#include "base/status.h"

#include <stdbool.h>

bool is_folder(const char *path);

/* Calls `visit` for every plain file in a folder and the folders below it, in the order of their
 * names, and stops at the first failure. Passes over hidden names, and links to folders. */
Status folder_walk(const char *path, Status (*visit)(void *context, const char *path, Error *err),
                   void *context, Error *err);

#endif

#ifndef PERIASTRON_OS_PATH_H
#define PERIASTRON_OS_PATH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The part after the last folder. */
const char *path_base_name(const char *path);

/* `extension` includes the dot. Ignores the case of letters. */
bool path_has_extension(const char *path, const char *extension);

/* What a path leads to, however it is spelt: a file, or a name in a folder if there is none yet. */
typedef struct {
    uint64_t device, inode;
    const char *new_name; /* Points into the path. Empty for a file that exists. */
} FileIdentity;

FileIdentity path_identity(const char *path);
bool is_same_file(FileIdentity a, FileIdentity b);

/* From the root, with / between the folders and without . or .. among them; released with free().
 * NULL if there is no such file, or no memory. */
char *path_resolve(const char *path);

/* Where this user's programs keep what they can make again, with `program` added. The folder need
 * not exist. Returns false if there is no such place, or if it does not fit. */
bool path_of_user_cache(char *folder, size_t size, const char *program);

#endif

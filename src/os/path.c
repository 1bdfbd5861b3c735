#include "os/path.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool exist_as_one(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void name_folder(char folder[PATH_MAX], const char *path)
{
    snprintf(folder, PATH_MAX, "%.*s.", (int)(path_base_name(path) - path), path);
}

bool paths_name_same_file(const char *first, const char *second)
{
    if (strcmp(path_base_name(first), path_base_name(second)) != 0)
        return exist_as_one(first, second);
    char first_folder[PATH_MAX], second_folder[PATH_MAX];
    name_folder(first_folder, first);
    name_folder(second_folder, second);
    return exist_as_one(first_folder, second_folder) || exist_as_one(first, second);
}

bool path_of_user_cache(char *folder, size_t size, const char *program)
{
    /* The XDG specification has a relative path ignored. */
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && cache[0] == '/')
        return (size_t)snprintf(folder, size, "%s/%s", cache, program) < size;
    if (home && home[0] == '/')
        return (size_t)snprintf(folder, size, "%s/.cache/%s", home, program) < size;
    return false;
}

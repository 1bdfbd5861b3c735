#include "os/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_resolve(const char *path)
{
    return realpath(path, NULL);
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

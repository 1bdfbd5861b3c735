#include "os/path.h"

#include "os/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *path_base_name(const char *path)
{
    const char *name = path[0] && path[1] == ':' ? path + 2 : path;
    for (const char *slash; (slash = strpbrk(name, "/\\"));)
        name = slash + 1;
    return name;
}

char *path_resolve(const char *path)
{
    FileFacts facts;
    char *whole = system_describe(&facts, path) ? _fullpath(NULL, path, 0) : NULL;
    for (char *c = whole; c && *c; c++)
        if (*c == '\\')
            *c = c[1] ? '/' : '\0';
    return whole;
}

bool path_of_user_cache(char *folder, size_t size, const char *program)
{
    const char *data = getenv("LOCALAPPDATA");
    return data && *data && (size_t)snprintf(folder, size, "%s\\%s", data, program) < size;
}

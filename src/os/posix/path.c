#include "os/path.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

FileIdentity path_identity(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0)
        return (FileIdentity){facts.st_dev, facts.st_ino, ""};
    const char *name = path_base_name(path);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    if (stat(folder, &facts) == 0)
        return (FileIdentity){facts.st_dev, facts.st_ino, name};
    return (FileIdentity){0, 0, path};
}

bool is_same_file(FileIdentity a, FileIdentity b)
{
    return a.device == b.device && a.inode == b.inode && strcmp(a.new_name, b.new_name) == 0;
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

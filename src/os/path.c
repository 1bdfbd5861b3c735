#include "os/path.h"

#include "os/system.h"

#include <string.h>
#include <strings.h>

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

FileIdentity path_identity(const char *path)
{
    FileFacts facts;
    if (system_describe(&facts, path))
        return (FileIdentity){facts.device, facts.inode, ""};
    const char *name = path_base_name(path);
    char folder[4096];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    if (system_describe(&facts, folder))
        return (FileIdentity){facts.device, facts.inode, name};
    return (FileIdentity){0, 0, path};
}

bool is_same_file(FileIdentity a, FileIdentity b)
{
    return a.device == b.device && a.inode == b.inode && system_same_name(a.new_name, b.new_name);
}

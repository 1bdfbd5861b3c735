#include "os/folder.h"

#include "base/log.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef Status (*Visit)(void *context, const char *path, Error *err);

bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static Status visit_entry(const char *path, Visit visit, void *context, Error *err)
{
    struct stat facts;
    if (lstat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
        return folder_walk(path, visit, context, err);
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode))
        return visit(context, path, err);
    log_line(LOG_WARN, "passing over %s, which is not a plain file", path);
    return STATUS_OK;
}

Status folder_walk(const char *path, Visit visit, void *context, Error *err)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_shown, alphasort);
    if (count < 0)
        return fail(err, STATUS_FILE, "%s: cannot list the folder: %s", path, strerror(errno));
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    Status status = STATUS_OK;
    for (int i = 0; i < count; i++) {
        if (status == STATUS_OK) {
            char *child = format_text(err, "%s%s%s", path, slash, entries[i]->d_name);
            status = child ? visit_entry(child, visit, context, err) : STATUS_NO_MEMORY;
            free(child);
        }
        free(entries[i]);
    }
    free(entries);
    return status;
}

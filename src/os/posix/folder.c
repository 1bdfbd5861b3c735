#include "os/folder.h"

#include "base/memory.h"
#include "os/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux has had these since 3.15, but C libraries from before then do not name them. */
#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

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

/* Not alphasort(), whose order is the locale's. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static Status visit_entry(const char *path, Visit visit, void *context, const Caller *caller,
                          Error *err)
{
    struct stat facts;
    if (lstat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
        return folder_walk(path, visit, context, caller, err);
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode))
        return visit(context, path, err);
    log_line(caller, LOG_WARN, "passing over %s, which is not a plain file", path);
    return STATUS_OK;
}

Status folder_walk(const char *path, Visit visit, void *context, const Caller *caller, Error *err)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_shown, by_name);
    if (count < 0)
        return fail(err, STATUS_FILE, "%s: cannot list the folder: %s", path, strerror(errno));
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    Status status = STATUS_OK;
    for (int i = 0; i < count; i++) {
        if (status == STATUS_OK) {
            char *child = format_text(err, "%s%s%s", path, slash, entries[i]->d_name);
            status = child ? visit_entry(child, visit, context, caller, err) : STATUS_NO_MEMORY;
            free(child);
        }
        free(entries[i]);
    }
    free(entries);
    return status;
}

Status folder_lock(FolderLock *lock, const char *path, Error *err)
{
    DIR *folder = lock->folder = opendir(path);
    if (!folder)
        return fail(err, STATUS_FILE, "%s: cannot open the folder: %s", path, strerror(errno));
    if (flock(dirfd(folder), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        folder_unlock(lock);
        return fail(err, STATUS_FILE, "%s: another run is using this folder", path);
    }
    return STATUS_OK;
}

/* A folder takes only shared locks on its bytes, so each process takes one and then looks for
 * others'. Two that do so at the same moment both step back, and try again at different times. */
bool folder_reserve(FolderLock *lock, const char *path, uint64_t first, uint64_t last)
{
    enum { N_TRIES = 4 };
    if (!lock->folder && !(lock->folder = opendir(path)))
        return true;
    const int folder = dirfd(lock->folder);
    struct flock own = {.l_start = (off_t)first, .l_len = (off_t)(last - first + 1)};
    for (int attempt = 1; attempt <= N_TRIES; attempt++) {
        struct flock other = own;
        own.l_type = F_RDLCK;
        other.l_type = F_WRLCK;
        if (fcntl(folder, F_OFD_SETLK, &own) != 0 || fcntl(folder, F_OFD_GETLK, &other) != 0 ||
            other.l_type == F_UNLCK)
            return true;
        own.l_type = F_UNLCK;
        fcntl(folder, F_OFD_SETLK, &own);
        clock_sleep_s(1e-3 * attempt * (1 + getpid() % 17));
    }
    return false;
}

void folder_unlock(FolderLock *lock)
{
    if (lock->folder)
        closedir(lock->folder);
    lock->folder = NULL;
}

Status folder_remove_matching(const char *path, const char *pattern, Error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? STATUS_OK
                               : fail(err, STATUS_FILE, "%s: cannot open the folder: %s", path,
                                      strerror(errno));
    Status status = STATUS_OK;
    for (const struct dirent *entry; status == STATUS_OK && (entry = readdir(folder));)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0 &&
            unlinkat(dirfd(folder), entry->d_name, 0) != 0 && errno != ENOENT)
            status = fail(err, STATUS_FILE, "%s/%s: cannot remove: %s", path, entry->d_name,
                          strerror(errno));
    closedir(folder);
    return status;
}

void folder_remove_if_empty(const char *path)
{
    rmdir(path);
}

#include "os/work_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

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

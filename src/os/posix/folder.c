#include "os/folder.h"

#include "base/memory.h"
#include "os/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Linux has had these since 3.15, but C libraries from before then do not name them. */
#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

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

#include "base/memory.h"
#include "os/folder.h"

#include <stdlib.h>
#include <windows.h>

/* A folder cannot be locked here, so a hidden file in it is. Its last user removes it, and the next
 * takes over one that a killed process left. */
typedef struct {
    HANDLE file;
    char *path;
} HiddenFile;

static const uint64_t WHOLE_FOLDER = (uint64_t)1 << 62;

static HiddenFile *open_lock_file(const char *folder)
{
    Error ignored;
    HiddenFile *lock = allocate(1, sizeof *lock, &ignored);
    if (!lock || !(lock->path = format_text(&ignored, "%s/.periastron-lock", folder))) {
        free(lock);
        return NULL;
    }
    lock->file =
        CreateFileA(lock->path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                    NULL, OPEN_ALWAYS, FILE_ATTRIBUTE_HIDDEN, NULL);
    if (lock->file != INVALID_HANDLE_VALUE)
        return lock;
    free(lock->path);
    free(lock);
    return NULL;
}

static bool is_granted(HANDLE file, DWORD kind, uint64_t first, uint64_t count)
{
    OVERLAPPED place = {.Offset = (DWORD)first, .OffsetHigh = (DWORD)(first >> 32)};
    return LockFileEx(file, kind | LOCKFILE_FAIL_IMMEDIATELY, 0, (DWORD)count, (DWORD)(count >> 32),
                      &place) ||
           GetLastError() != ERROR_LOCK_VIOLATION;
}

bool folder_reserve(FolderLock *lock, const char *path, uint64_t first, uint64_t last)
{
    if (!lock->folder && !(lock->folder = open_lock_file(path)))
        return true;
    const HiddenFile *held = lock->folder;
    /* A shared lock may lie over an exclusive one only if that is our own. */
    return is_granted(held->file, LOCKFILE_EXCLUSIVE_LOCK, first, last - first + 1) ||
           is_granted(held->file, 0, first, last - first + 1);
}

Status folder_lock(FolderLock *lock, const char *path, Error *err)
{
    *lock = (FolderLock){0};
    if (!is_folder(path))
        return fail(err, STATUS_FILE, "%s: cannot open the folder", path);
    if (folder_reserve(lock, path, WHOLE_FOLDER, WHOLE_FOLDER))
        return STATUS_OK;
    folder_unlock(lock);
    return fail(err, STATUS_FILE, "%s: another run is using this folder", path);
}

void folder_unlock(FolderLock *lock)
{
    HiddenFile *held = lock->folder;
    if (held) {
        CloseHandle(held->file);
        DeleteFileA(held->path); /* Fails while another process has it open. */
        free(held->path);
        free(held);
    }
    lock->folder = NULL;
}

#include "os/system.h"

#include "os/file.h"

#include <direct.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>
#include <windows.h>

/* The program's manifest makes UTF-8 the code page, for these calls and for every library's. */

static bool set_errno(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        errno = ENOENT;
        break;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_WRITE_PROTECT:
        errno = EACCES;
        break;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        errno = ENOSPC;
        break;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        errno = ENOMEM;
        break;
    case ERROR_FILENAME_EXCED_RANGE:
        errno = ENAMETOOLONG;
        break;
    default:
        errno = EIO;
    }
    return false;
}

static HANDLE handle_of(int descriptor)
{
    return (HANDLE)_get_osfhandle(descriptor); // NOLINT(performance-no-int-to-ptr)
}

/* Not stat(), which has no inodes here, and refuses a folder's name that ends in a slash. */
bool system_describe(FileFacts *facts, const char *path)
{
    HANDLE file = CreateFileA(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return set_errno();
    *facts = (FileFacts){.kind = FILE_OTHER};
    BY_HANDLE_FILE_INFORMATION about;
    if (GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &about))
        *facts = (FileFacts){.kind = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_FOLDER
                                                                                       : FILE_PLAIN,
                             .is_link = GetFileAttributesA(path) & FILE_ATTRIBUTE_REPARSE_POINT,
                             .size = (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
                             .device = about.dwVolumeSerialNumber,
                             .inode = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
                             .modified = (uint64_t)about.ftLastWriteTime.dwHighDateTime << 32 |
                                         about.ftLastWriteTime.dwLowDateTime};
    CloseHandle(file);
    return true;
}

bool system_make_folder(const char *path)
{
    return _mkdir(path) == 0;
}

/* A file cannot be replaced while it is open, and virus scanners open each new one for a moment. */
bool system_replace(const char *from, const char *to)
{
    enum { LONGEST_WAIT_MS = 2048 };
    for (DWORD wait_ms = 1; !MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING); wait_ms *= 2) {
        set_errno();
        if (errno != EACCES || wait_ms > LONGEST_WAIT_MS)
            return false;
        Sleep(wait_ms);
    }
    return true;
}

void system_start_sync(FILE *stream)
{
    (void)stream; /* Windows has no such hint. */
}

bool system_sync(FILE *stream)
{
    return FlushFileBuffers(handle_of(fileno(stream))) || set_errno();
}

int system_open_to_read(const char *path)
{
    return open(path, O_RDONLY | O_BINARY | O_NOINHERIT);
}

int64_t system_read_at(int descriptor, void *bytes, size_t n_bytes, uint64_t offset)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD got = 0;
    if (ReadFile(handle_of(descriptor), bytes, (DWORD)MIN(n_bytes, 1 << 24), &got, &place) ||
        GetLastError() == ERROR_HANDLE_EOF)
        return got;
    set_errno();
    return -1;
}

bool system_same_name(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

/* Moves *pattern past one character, ? or [set], and says whether that takes `letter`. */
static bool takes(const char **pattern, char letter)
{
    const char *first = (*pattern)++, *end = *first == '[' ? strchr(first, ']') : NULL;
    if (!end)
        return *first == '?' || *first == letter;
    *pattern = end + 1;
    for (const char *c = first + 1; c < end; c++) {
        const char least = *c;
        c += c[1] == '-' && c + 2 < end ? 2 : 0;
        if (letter >= least && letter <= *c)
            return true;
    }
    return false;
}

/* Windows' own patterns have no sets. */
bool system_name_matches(const char *name, const char *pattern)
{
    if (*pattern == '*')
        return system_name_matches(name, pattern + 1) ||
               (*name && system_name_matches(name + 1, pattern));
    if (!*pattern || !*name)
        return *pattern == *name;
    return takes(&pattern, *name) && system_name_matches(name + 1, pattern);
}

void *file_map(const char *path, size_t size)
{
    HANDLE file = CreateFileA(path, GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    HANDLE mapping =
        CreateFileMappingA(file, NULL, PAGE_READWRITE, (DWORD)(size >> 32), (DWORD)size, NULL);
    CloseHandle(file);
    if (!mapping)
        return NULL;
    void *memory = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size);
    CloseHandle(mapping);
    return memory;
}

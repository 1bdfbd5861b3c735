#include "os/system.h"

#include "os/file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool system_describe(FileFacts *facts, const char *path)
{
    struct stat about;
    if (lstat(path, &about) != 0)
        return false;
    const bool is_link = S_ISLNK(about.st_mode);
    if (is_link && stat(path, &about) != 0)
        return false;
    const FileKind kind = S_ISREG(about.st_mode)   ? FILE_PLAIN
                          : S_ISDIR(about.st_mode) ? FILE_FOLDER
                                                   : FILE_OTHER;
    *facts =
        (FileFacts){kind, is_link, (uint64_t)about.st_size, about.st_dev, .inode = about.st_ino};
    facts->modified = (uint64_t)about.st_mtim.tv_sec * 1000000000 + (uint64_t)about.st_mtim.tv_nsec;
    return true;
}

bool system_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0;
}

bool system_replace(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

void system_start_sync(FILE *stream)
{
    (void)sync_file_range(fileno(stream), 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool system_sync(FILE *stream)
{
    return fsync(fileno(stream)) == 0;
}

int system_open_to_read(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC);
}

int64_t system_read_at(int descriptor, void *bytes, size_t n_bytes, uint64_t offset)
{
    return pread(descriptor, bytes, n_bytes, (off_t)offset);
}

bool system_same_name(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool system_name_matches(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, 0) == 0;
}

void *file_map(const char *path, size_t size)
{
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0660);
    if (file < 0)
        return NULL;
    /* With its blocks in hand, a full disk cannot turn a later store into a crash. */
    void *memory = posix_fallocate(file, 0, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

/* A library (LD_PRELOAD) that makes memory and files fail.
 *   HOST_FAULT        "memory"; "own memory", which spares the libraries; "file"; or "kill" for a
 *                     SIGKILL in place of a file's failure
 *   HOST_FAULT_FIRST  at which allocation or file operation, from 1
 *   HOST_FAULT_COUNT  at how many in a row; 0 means all that follow
 *   HOST_FAULT_REPORT a file that gets, at the end: how many of those there were, and how many
 *                     blocks the program's own code has left allocated
 *   HOST_ROOT         a folder that stands for / in the paths of control groups' files
 * FFTW's allocations are spared, since it aborts by design when one fails. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

enum { MAX_RANGES = 64, MAX_BLOCKS = 512 };

typedef struct {
    uintptr_t start, size;
    bool is_program; /* Otherwise FFTW. */
} CodeRange;

static CodeRange ranges[MAX_RANGES];
static size_t n_ranges;
static const char *fault = "";
static long first, count;
static atomic_long n_chances;
static _Atomic(void *) own_blocks[MAX_BLOCKS];

static int note_code(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const bool is_program = object->dlpi_name[0] == '\0';
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_flags & PF_X && n_ranges < MAX_RANGES &&
            (is_program || strstr(object->dlpi_name, "libfftw")))
            ranges[n_ranges++] =
                (CodeRange){object->dlpi_addr + part->p_vaddr, part->p_memsz, is_program};
    return 0;
}

static long number(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void begin(void)
{
    dl_iterate_phdr(note_code, NULL);
    first = number("HOST_FAULT_FIRST");
    count = number("HOST_FAULT_COUNT");
    const char *kind = getenv("HOST_FAULT");
    fault = kind ? kind : "";
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("HOST_FAULT_REPORT");
    int n_blocks = 0;
    for (size_t b = 0; b < MAX_BLOCKS; b++)
        n_blocks += own_blocks[b] != NULL;
    const int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
    char text[64];
    const int length = snprintf(text, sizeof text, "%ld %d\n", (long)n_chances, n_blocks);
    if (file >= 0 && write(file, text, (size_t)length) != length)
        abort();
}

void _exit(int exit_code)
{
    report();
    for (;;)
        syscall(SYS_exit_group, exit_code);
}

static bool is_due(void)
{
    const long since = ++n_chances - first;
    return first > 0 && since >= 0 && (count == 0 || since < count);
}

static const CodeRange *range_of(const void *caller)
{
    for (const CodeRange *range = ranges; range < ranges + n_ranges; range++)
        if ((uintptr_t)caller - range->start < range->size)
            return range;
    return NULL;
}

static bool memory_fails(const void *caller)
{
    const CodeRange *range = range_of(caller);
    const bool is_open_to_it = range && range->is_program ? strstr(fault, "memory") != NULL
                                                          : !range && strcmp(fault, "memory") == 0;
    if (!is_open_to_it || !is_due())
        return false;
    errno = ENOMEM;
    return true;
}

static void replace_block(void *old, void *fresh)
{
    for (size_t b = 0; b < MAX_BLOCKS && old != fresh; b++) {
        void *expected = old;
        if (own_blocks[b] == old &&
            atomic_compare_exchange_strong(&own_blocks[b], &expected, fresh))
            return;
    }
}

static void *keep(void *block, const void *caller)
{
    const CodeRange *range = range_of(caller);
    if (range && range->is_program)
        replace_block(NULL, block);
    return block;
}

#define CALLER __builtin_return_address(0)

void *malloc(size_t size)
{
    return memory_fails(CALLER) ? NULL : keep(__libc_malloc(size), CALLER);
}

void *calloc(size_t n_items, size_t size)
{
    return memory_fails(CALLER) ? NULL : keep(__libc_calloc(n_items, size), CALLER);
}

void *realloc(void *block, size_t size)
{
    if (memory_fails(CALLER))
        return NULL;
    replace_block(block, NULL);
    return keep(__libc_realloc(block, size), CALLER);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = memory_fails(CALLER) ? NULL : keep(__libc_memalign(alignment, size), CALLER);
    return *block ? 0 : ENOMEM;
}

void free(void *block)
{
    replace_block(block, NULL);
    __libc_free(block);
}

static bool file_fails(void)
{
    const bool kills = strcmp(fault, "kill") == 0;
    if ((!kills && strcmp(fault, "file") != 0) || !is_due())
        return false;
    if (kills)
        kill(getpid(), SIGKILL);
    errno = ENOSPC;
    return true;
}

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

FILE *fopen64(const char *path, const char *mode)
{
    char moved[4096];
    if (getenv("HOST_ROOT") && strstr(path, "/cgroup")) {
        snprintf(moved, sizeof moved, "%s%s", getenv("HOST_ROOT"), path);
        path = moved;
    }
    return file_fails() ? NULL : NEXT(fopen64)(path, mode);
}

int fflush(FILE *stream)
{
    return stream != stdout && stream != stderr && file_fails() ? EOF : NEXT(fflush)(stream);
}

int fsync(int file)
{
    return file_fails() ? -1 : NEXT(fsync)(file);
}

int fclose(FILE *stream)
{
    const int result = NEXT(fclose)(stream);
    return file_fails() ? EOF : result;
}

int rename(const char *from, const char *to)
{
    return file_fails() ? -1 : NEXT(rename)(from, to);
}

int unlink(const char *path)
{
    return file_fails() ? -1 : NEXT(unlink)(path);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

#ifndef PERIASTRON_BASE_STATUS_H
#define PERIASTRON_BASE_STATUS_H

/* What nearly every file needs: the basic types, a few macros, and the way to fail. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b))) /* As qsort() wants it. */
#define PI 3.14159265358979323846

typedef enum {
    STATUS_OK,
    STATUS_NO_MEMORY,
    STATUS_UNKNOWN_INPUT, /* An input's type is unknown, or the zap list cannot be opened. */
    STATUS_FILE,          /* A file cannot be opened, read or written, or is damaged. */
    STATUS_BAD_VALUE,     /* A flag, or a value in a file, is malformed or out of range. */
    STATUS_OTHER,
    STATUS_DEVICE,        /* An OpenCL device failed, or cannot do the job. */
    STATUS_DEVICE_MEMORY, /* The same, for lack of device memory. */
    STATUS_WRONG_ANSWER,  /* An engine ran, but a check on its numbers failed. */
    STATUS_STOPPED,       /* The user or the BOINC client asked us to stop. */
    STATUS_REMAKE,        /* The input was lost with a device's memory: make it again, and retry. */
} Status;

/* What a command exits with, and the library returns. */
int status_exit_code(Status status);

/* One line for the user: the file, the place and the cause. */
typedef struct {
    char text[768];
} Error;

/* The arguments may include err->text, so a caller can add its own context. */
void error_set(Error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `return fail(err, STATUS_FILE, "%s: ...", path);` A macro, so that analysers see the status. */
#define fail(err, status, ...) (error_set((err), __VA_ARGS__), (Status)(status))

/* Returns a failed status to the caller. Only for functions that hold nothing to release. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const Status tried_ = (call);                                                              \
        if (tried_ != STATUS_OK)                                                                   \
            return tried_;                                                                         \
    } while (0)

#endif

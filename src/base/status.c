#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

enum { EXIT_INTERRUPTED = 130 };

void error_set(Error *err, const char *format, ...)
{
    Error next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    *err = next;
}

int status_exit_code(Status status)
{
    switch (status) {
    case STATUS_OK:
        return 0;
    case STATUS_NO_MEMORY:
    case STATUS_DEVICE_MEMORY:
        return 1;
    case STATUS_UNKNOWN_INPUT:
        return 2;
    case STATUS_FILE:
        return 3;
    case STATUS_BAD_VALUE:
        return 4;
    case STATUS_STOPPED:
        return EXIT_INTERRUPTED;
    default:
        return 5;
    }
}

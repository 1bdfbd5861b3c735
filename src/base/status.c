#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(Error *err, const char *format, ...)
{
    Error next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    *err = next;
}

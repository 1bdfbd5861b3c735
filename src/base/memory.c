#include "base/memory.h"

#include "os/thread.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void *checked(void *memory, size_t count, size_t size, Error *err)
{
    if (!memory)
        error_set(err, "out of memory: %.1f MiB wanted", (double)count * (double)size / 1048576);
    return memory;
}

static int overflows(size_t count, size_t size)
{
    return count > SIZE_MAX / 2 / size;
}

void *allocate(size_t count, size_t size, Error *err)
{
    return checked(overflows(count, size) ? NULL : calloc(MAX(count, 1), size), count, size, err);
}

void *allocate_large(size_t count, size_t size, Error *err)
{
    void *memory = overflows(count, size) ? NULL : pages_allocate(MAX(count, 1) * size);
    return checked(memory, count, size, err);
}

void *grow_array(void *array, size_t *capacity, size_t needed, size_t size, Error *err)
{
    if (array && needed <= *capacity)
        return array;
    const size_t count = MAX(MAX(needed, 16), 2 * *capacity);
    void *grown = overflows(count, size) ? NULL : realloc(array, count * size);
    if (grown)
        *capacity = count;
    return checked(grown, count, size, err);
}

char *format_text(Error *err, const char *format, ...)
{
    PlainLocale locale = plain_locale_begin();
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(size, 1, err);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    plain_locale_end(&locale);
    return text;
}

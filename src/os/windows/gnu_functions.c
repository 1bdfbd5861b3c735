#include "os/windows/gnu_functions.h"

#include <string.h>

char *strcasestr(const char *text, const char *word)
{
    for (const size_t length = strlen(word); strncasecmp(text, word, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

char *strsep(char **text, const char *separators)
{
    char *start = *text;
    if (start && (*text = strpbrk(start, separators)))
        *(*text)++ = '\0';
    return start;
}

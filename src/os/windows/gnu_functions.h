#ifndef PERIASTRON_OS_WINDOWS_GNU_FUNCTIONS_H
#define PERIASTRON_OS_WINDOWS_GNU_FUNCTIONS_H

/* Put before every source file, so that each finds here what it finds on Linux. */

char *strcasestr(const char *text, const char *word);
char *strsep(char **text, const char *separators);

#ifndef __clang__
/* We link MinGW's standard printf, but in this attribute GCC takes the word to mean Microsoft's. */
#define format(kind, ...) __format__(gnu_printf, __VA_ARGS__)
#endif

#endif

#include "os/shared_library.h"

#include <stdio.h>
#include <string.h>
#include <windows.h>

Status shared_library_load(void *table, const char *name, int version,
                           const LibraryFunction *functions, size_t n_functions, Error *err)
{
    (void)version;
    char file[128];
    snprintf(file, sizeof file, "%s.dll", name);
    /* Beside the program or in the system's folder, and never among the user's data. */
    HMODULE library = LoadLibraryExA(file, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (!library)
        return fail(err, STATUS_OTHER, "no %s library (%s cannot be loaded: error %lu)", name, file,
                    GetLastError());
    for (size_t f = 0; f < n_functions; f++) {
        const FARPROC address = GetProcAddress(library, functions[f].name);
        if (!address)
            return fail(err, STATUS_OTHER, "no usable %s library (%s lacks %s)", name, file,
                        functions[f].name);
        memcpy((char *)table + functions[f].offset, &address, sizeof address);
    }
    return STATUS_OK;
}

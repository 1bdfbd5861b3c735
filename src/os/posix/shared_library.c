#include "os/shared_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

Status shared_library_load(void *table, const char *name, int version,
                           const LibraryFunction *functions, size_t n_functions, Error *err)
{
    char file[128];
    snprintf(file, sizeof file, "lib%s.so.%d", name, version);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(err, STATUS_OTHER, "no %s library (%s)", name, dlerror());
    for (size_t f = 0; f < n_functions; f++) {
        void *address = dlsym(library, functions[f].name);
        if (!address)
            return fail(err, STATUS_OTHER, "no usable %s library (%s lacks %s)", name, file,
                        functions[f].name);
        memcpy((char *)table + functions[f].offset, &address, sizeof address);
    }
    return STATUS_OK;
}

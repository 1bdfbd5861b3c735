#include "os/machine.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

uint64_t machine_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

Machine machine_describe(void)
{
    Machine machine = {"unknown", "unknown model"};
    struct utsname names;
    if (uname(&names) == 0)
        snprintf(machine.system, sizeof machine.system, "%.64s %.64s %.64s", names.sysname,
                 names.release, names.machine);
    FILE *stream = fopen("/proc/cpuinfo", "r");
    if (!stream)
        return machine;
    for (char line[256]; fgets(line, sizeof line, stream);)
        if (sscanf(line, "model name : %127[^\n]", machine.processor) == 1)
            break;
    fclose(stream);
    return machine;
}

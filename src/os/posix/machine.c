#include "os/machine.h"

#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { GROUP_SIZE = 512 };

/* The least that this file says in a control group's folder and in those above it. Uses up `group`.
 */
static uint64_t group_limit_bytes(const char *root, char *group, const char *name)
{
    uint64_t least = UINT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[2 * GROUP_SIZE], number[32];
        snprintf(path, sizeof path, "%s%s/%s", root, group, name);
        FILE *stream = fopen(path, "r");
        if (!stream)
            continue;
        const uint64_t limit =
            fgets(number, sizeof number, stream) ? strtoull(number, NULL, 10) : 0;
        if (limit > 0) /* Else "max". */
            least = MIN(least, limit);
        fclose(stream);
    }
    return least;
}

uint64_t machine_memory_bytes(void)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0)
        bytes = MIN(bytes, addresses.rlim_cur);
    FILE *stream = fopen("/proc/self/cgroup", "r");
    if (!stream)
        return bytes;
    for (char line[GROUP_SIZE], group[GROUP_SIZE]; fgets(line, sizeof line, stream);) {
        uint64_t limit = UINT64_MAX;
        if (sscanf(line, "0::%511[^\n]", group) == 1)
            limit = group_limit_bytes("/sys/fs/cgroup", group, "memory.max");
        else if (sscanf(line, "%*[0-9]:memory:%511[^\n]", group) == 1)
            limit = group_limit_bytes("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
        bytes = MIN(bytes, limit);
    }
    fclose(stream);
    return bytes;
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

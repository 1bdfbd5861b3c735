#include "os/machine.h"

#include "base/status.h"

#include <stdio.h>
#include <string.h>
#include <windows.h>

uint64_t machine_memory_bytes(void)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    GlobalMemoryStatusEx(&memory);
    uint64_t bytes = memory.ullTotalPhys;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = {0};
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
        bytes = MIN(bytes, job.ProcessMemoryLimit);
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY)
        bytes = MIN(bytes, job.JobMemoryLimit);
    return bytes;
}

Machine machine_describe(void)
{
    Machine machine = {"unknown", "unknown model"};
    OSVERSIONINFOA version = {.dwOSVersionInfoSize = sizeof version};
    if (GetVersionExA(&version))
        snprintf(machine.system, sizeof machine.system, "Windows %lu.%lu.%lu x86_64",
                 version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber);
    char model[sizeof machine.processor];
    DWORD size = sizeof model;
    if (RegGetValueA(HKEY_LOCAL_MACHINE, "HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0",
                     "ProcessorNameString", RRF_RT_REG_SZ, NULL, model, &size) == ERROR_SUCCESS)
        memcpy(machine.processor, model, size);
    return machine;
}

#include "flags/engine_flags.h"

#include "base/parse.h"
#include "os/path.h"
#include "os/thread.h"

#include <stdlib.h>

enum { MAX_DEVICE_NUMBER = 1023, MAX_DEVICE_MEMORY_MIB = 1 << 30 };

const Flag thread_flags[] = {{"nthreads", 0, "N", "CPU threads (default: all cores)",
                              COUNT_AT(Caller, n_threads, 1, MAX_THREADS)},
                             {0}};

static Status parse_device(void *number, const char *text, Error *err)
{
    uint32_t count;
    TRY(parse_count(&count, text, "--device", 0, MAX_DEVICE_NUMBER, err));
    *(int *)number = (int)count;
    return STATUS_OK;
}

static Status parse_memory_limit(void *bytes, const char *text, Error *err)
{
    uint32_t mib;
    TRY(parse_count(&mib, text, "--device-memory-limit", 1, MAX_DEVICE_MEMORY_MIB, err));
    *(uint64_t *)bytes = (uint64_t)mib << 20;
    return STATUS_OK;
}

static const char *const engine_names[] = {
    [ENGINE_AUTO] = "auto", [ENGINE_OPENCL] = "opencl", [ENGINE_CPU] = "cpu"};

const Flag engine_flags[] = {
    {"engine", 0, "NAME", "auto (default): a GPU, else the CPU; opencl; cpu",
     CHOICE_AT(EngineOptions, engine, engine_names), .blames_value = true},
    {"device", 'D', "N", "the device, as `periastron devices` numbers it",
     PARSED_AT(EngineOptions, device_number, parse_device)},
    {"device-memory-limit", 0, "MIB", "use no more device memory than this",
     PARSED_AT(EngineOptions, device_memory_limit_bytes, parse_memory_limit)},
    {"no-fallback", 0, NULL, "fail instead of moving to the CPU",
     SWITCH_AT(EngineOptions, no_fallback)},
    {"kernels", 0, "NAME", "use this variant of the OpenCL kernels",
     TEXT_AT(EngineOptions, kernels)},
    {0}};

Status caller_take_machine(Caller *caller, Error *err)
{
    caller->n_threads = MIN(thread_count_available(), MAX_THREADS);
    const char *name = getenv("PERIASTRON_VECTORS");
    caller->vectors = processor_vectors();
    if (!name || !*name)
        return STATUS_OK;
    VectorLevel most;
    if (!vector_level_parse(&most, name))
        return fail(err, STATUS_BAD_VALUE,
                    "PERIASTRON_VECTORS: '%s' is not plain, avx2, avx512 or neon", name);
    caller->vectors = MIN(caller->vectors, most);
    return STATUS_OK;
}

void engine_options_use_cache(EngineOptions *options, char folder[CACHE_FOLDER_BYTES])
{
    if (path_of_user_cache(folder, CACHE_FOLDER_BYTES, "periastron"))
        options->cache_folder = folder;
}

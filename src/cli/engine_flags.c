#include "cli/engine_flags.h"

#include "base/parallel.h"
#include "base/parse.h"
#include "cli/console.h"
#include "os/path.h"

#include <string.h>

enum { MAX_DEVICE_NUMBER = 1023, MAX_DEVICE_MEMORY_MIB = 1 << 30 };

bool is_engine_flag(int flag)
{
    return flag == 'D' || (flag >= FLAG_ENGINE && flag <= FLAG_KERNELS);
}

static Status parse_engine(EngineChoice *engine, const char *value, Error *err)
{
    static const char *const names[] = {
        [ENGINE_AUTO] = "auto", [ENGINE_OPENCL] = "opencl", [ENGINE_CPU] = "cpu"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(value, names[i]) == 0) {
            *engine = (EngineChoice)i;
            return STATUS_OK;
        }
    }
    return fail(err, STATUS_BAD_VALUE, "--engine: '%s' is not auto, opencl or cpu", value);
}

Status engine_flag_parse(EngineOptions *options, int flag, const char *value, Error *err)
{
    uint32_t count;
    switch (flag) {
    case FLAG_ENGINE:
        return parse_engine(&options->engine, value, err);
    case 'D':
        TRY(parse_count(&count, value, "--device", 0, MAX_DEVICE_NUMBER, err));
        options->device_number = (int)count;
        break;
    case FLAG_NTHREADS:
        TRY(parse_count(&count, value, "--nthreads", 1, MAX_THREADS, err));
        console.n_threads = count;
        break;
    case FLAG_DEVICE_MEMORY_LIMIT:
        TRY(parse_count(&count, value, "--device-memory-limit", 1, MAX_DEVICE_MEMORY_MIB, err));
        options->device_memory_limit_bytes = (uint64_t)count << 20;
        break;
    case FLAG_NO_FALLBACK:
        options->no_fallback = true;
        break;
    default:
        options->kernels = value;
    }
    return STATUS_OK;
}

void engine_options_for_user(EngineOptions *options)
{
    static char cache_folder[4096];
    if (path_of_user_cache(cache_folder, sizeof cache_folder, "periastron"))
        options->cache_folder = cache_folder;
}

void engine_flags_print_help(FILE *stream)
{
    fputs("      --engine NAME            auto (default): a GPU, else the CPU; opencl; cpu\n"
          "  -D, --device N               the device, as `periastron devices` numbers it\n"
          "      --nthreads N             CPU threads (default: all cores)\n"
          "      --device-memory-limit MIB  use no more device memory than this\n"
          "      --no-fallback            fail instead of moving to the CPU\n"
          "      --kernels NAME           use this variant of the OpenCL kernels\n",
          stream);
}

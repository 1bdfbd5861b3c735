#include "opencl/program.h"

#include "base/memory.h"
#include "opencl/cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef struct {
    Session *session;
    BuiltProgram built;
    const char *options;
} Build;

uint32_t program_checksum(const ProgramSource *source)
{
    uLong checksum = 0;
    for (const char *const *text = source->texts; *text; text++)
        checksum = crc32_z(checksum, (const Bytef *)*text, strlen(*text));
    return (uint32_t)checksum;
}

/* Adds the compiler's first complaint to the message. */
static Status explain_failure(const Build *build, Status status, Error *err)
{
    const OpenclApi *cl = build->session->cl;
    cl_device_id id = build->session->device->id;
    cl_program program = build->built.program;
    Error ignored;
    size_t size = 0;
    if (cl->GetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) != CL_SUCCESS)
        return status;
    char *log = allocate(size + 1, 1, &ignored);
    if (log &&
        cl->GetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL) == CL_SUCCESS) {
        const char *complaint = strstr(log, "error");
        if (complaint)
            error_set(err, "%s: %.*s", err->text, (int)MIN(strcspn(complaint, "\r\n"), 200),
                      complaint);
    }
    free(log);
    return status;
}

static Status compile(const Build *build, Error *err)
{
    const Session *session = build->session;
    return CL(session->cl, err, BuildProgram, build->built.program, 1, &session->device->id,
              build->options, NULL, NULL);
}

static Status build_from_source(Build *build, const ProgramSource *source, Error *err)
{
    cl_uint n_texts = 0;
    while (source->texts[n_texts])
        n_texts++;
    cl_int code;
    build->built.program = build->session->cl->CreateProgramWithSource(
        build->session->context, n_texts, (const char **)source->texts, NULL, &code);
    TRY(opencl_status(code, "clCreateProgramWithSource", err));
    const Status status = compile(build, err);
    return status == STATUS_OK ? status : explain_failure(build, status, err);
}

static bool build_from_cache(Build *build)
{
    const Session *session = build->session;
    Bytes binary;
    if (!cache_load(&binary, session, build->built.key))
        return false;
    const unsigned char *data = binary.data;
    cl_int code;
    Error ignored;
    build->built.program = session->cl->CreateProgramWithBinary(
        session->context, 1, &session->device->id, &binary.size, &data, NULL, &code);
    const bool is_built = code == CL_SUCCESS && compile(build, &ignored) == STATUS_OK;
    if (!is_built)
        CL_RELEASE(session, Program, build->built.program);
    free(binary.data);
    return is_built;
}

static void store_in_cache(const Build *build)
{
    const OpenclApi *cl = build->session->cl;
    cl_program program = build->built.program;
    size_t size = 0;
    Error ignored;
    if (cl->GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) !=
            CL_SUCCESS ||
        size == 0)
        return;
    unsigned char *binary = allocate(size, 1, &ignored);
    if (binary && cl->GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) ==
                      CL_SUCCESS)
        cache_store(build->session, build->built.key, binary, size);
    free(binary);
}

static Status build_anew(Build *build, const ProgramSource *source, Error *err)
{
    /* PoCL has a cache of its own, and asking it for a binary builds every kernel a second time. */
    const bool uses_cache = build->session->cache_folder && !device_is_pocl(build->session->device);
    if (uses_cache && build_from_cache(build))
        return STATUS_OK;
    const Status status = build_from_source(build, source, err);
    if (status != STATUS_OK)
        CL_RELEASE(build->session, Program, build->built.program);
    else if (uses_cache)
        store_in_cache(build);
    return status;
}

static void write_key(char key[PROGRAM_KEY_SIZE], const ProgramSource *source, const Device *device)
{
    /* -w, because some drivers print their warnings into the task's log. The kernels are OpenCL C
     * 1.1, and were tuned as that on NVIDIA's cards. Intel's compiler refuses to be told so, and
     * every compiler takes its latest 1.x unasked. */
    snprintf(key, PROGRAM_KEY_SIZE, "%08x -w %s%s", program_checksum(source),
             device_is_gpu_of(device, "NVIDIA") ? "-cl-std=CL1.1 " : "", source->options);
}

Status program_prepare(cl_program *program, Session *session, const ProgramSource *source,
                       Error *err)
{
    Build build = {.session = session};
    write_key(build.built.key, source, session->device);
    build.options = strchr(build.built.key, '-');

    BuiltProgram *kept = session->programs;
    size_t place = 0;
    while (place + 1 < MAX_PROGRAMS && strcmp(kept[place].key, build.built.key) != 0)
        place++;
    if (kept[place].program && strcmp(kept[place].key, build.built.key) == 0) {
        build.built = kept[place];
    } else {
        TRY(build_anew(&build, source, err));
        CL_RELEASE(session, Program, kept[place].program);
    }
    memmove(kept + 1, kept, place * sizeof *kept);
    kept[0] = build.built;
    *program = build.built.program;
    return STATUS_OK;
}

void program_forget(const Session *session)
{
    if (session->programs->program)
        cache_remove(session, session->programs->key);
}

void program_forget_source(const Session *session, const ProgramSource *source)
{
    char key[PROGRAM_KEY_SIZE];
    write_key(key, source, session->device);
    cache_remove(session, key);
}

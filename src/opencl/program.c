#include "opencl/program.h"

#include "base/memory.h"
#include "opencl/cache.h"
#include "screen/gpu/program_source.h"

#include <stdlib.h>
#include <string.h>

static bool is_pocl(const Device *device)
{
    return strstr(device->version, "PoCL") != NULL;
}

static void write_options(char options[BUILD_OPTIONS_SIZE], const Layout *layout,
                          const Device *device)
{
    const Variant *variant = layout->variant;
    /* -w, because some drivers print their warnings into the task's log. */
    snprintf(options, BUILD_OPTIONS_SIZE,
             "-w -cl-std=CL1.1 -DCOARSE=%d -DLONG_SERIES=%d -DLIBRARY_FFT=%d -DLOG2_DEPTH=%u "
             "-DN_RESIDUES=%u -DEARLY_FOLDS=%u -DCOLUMNS_ARE_FULL=%d -DKEEP_SCREEN_LOOP=%d %s",
             layout->precision == PRECISION_COARSE,
             layout->geometry.n_samples > MAX_FLOAT_POSITION_SAMPLES, variant->uses_library_fft,
             layout->log2_depth, MAX(layout->n_residues, 1), layout->n_early_folds,
             layout->n_filled_rows == 32U << layout->log2_depth, is_pocl(device), variant->options);
}

/* Adds the compiler's first complaint to the message. */
static Status explain_failure(const Session *session, Status status, Error *err)
{
    Error ignored;
    size_t size = 0;
    cl_device_id id = session->device->id;
    if (cl.GetProgramBuildInfo(session->program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) !=
        CL_SUCCESS)
        return status;
    char *log = allocate(size + 1, 1, &ignored);
    if (log && cl.GetProgramBuildInfo(session->program, id, CL_PROGRAM_BUILD_LOG, size, log,
                                      NULL) == CL_SUCCESS) {
        const char *complaint = strstr(log, "error");
        if (complaint)
            error_set(err, "%s: %.*s", err->text, (int)MIN(strcspn(complaint, "\r\n"), 200),
                      complaint);
    }
    free(log);
    return status;
}

static Status build(const Session *session, const char *options, Error *err)
{
    return CL(err, BuildProgram, session->program, 1, &session->device->id, options, NULL, NULL);
}

static Status build_from_source(Session *session, const Layout *layout, const char *options,
                                Error *err)
{
    const char *texts[MAX_KERNEL_SOURCES];
    const size_t n_texts = kernel_sources(texts, layout->variant->uses_library_fft);
    cl_int code;
    session->program =
        cl.CreateProgramWithSource(session->context, (cl_uint)n_texts, texts, NULL, &code);
    TRY(opencl_status(code, "clCreateProgramWithSource", err));
    const Status status = build(session, options, err);
    return status == STATUS_OK ? status : explain_failure(session, status, err);
}

static bool build_from_cache(Session *session, const char *options)
{
    Bytes binary;
    if (!cache_load(&binary, session, options))
        return false;
    const unsigned char *data = binary.data;
    cl_int code;
    Error ignored;
    session->program = cl.CreateProgramWithBinary(session->context, 1, &session->device->id,
                                                  &binary.size, &data, NULL, &code);
    const bool is_built = code == CL_SUCCESS && build(session, options, &ignored) == STATUS_OK;
    if (!is_built)
        CL_RELEASE(Program, session->program);
    free(binary.data);
    return is_built;
}

static void store_in_cache(const Session *session, const char *options)
{
    size_t size = 0;
    Error ignored;
    if (cl.GetProgramInfo(session->program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) !=
            CL_SUCCESS ||
        size == 0)
        return;
    unsigned char *binary = allocate(size, 1, &ignored);
    if (binary && cl.GetProgramInfo(session->program, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                    NULL) == CL_SUCCESS)
        cache_store(session, options, binary, size);
    free(binary);
}

Status program_prepare(Session *session, const Layout *layout, Error *err)
{
    char options[BUILD_OPTIONS_SIZE];
    write_options(options, layout, session->device);
    if (session->program && strcmp(options, session->program_options) == 0)
        return STATUS_OK;
    CL_RELEASE(Program, session->program);
    session->program_options[0] = '\0';
    /* PoCL has a cache of its own, and asking it for a binary builds every kernel a second time. */
    const bool uses_cache = session->cache_folder && !is_pocl(session->device);
    if (!uses_cache || !build_from_cache(session, options)) {
        TRY(build_from_source(session, layout, options, err));
        if (uses_cache)
            store_in_cache(session, options);
    }
    memcpy(session->program_options, options, sizeof options);
    return STATUS_OK;
}

void program_forget(const Session *session)
{
    if (session->program_options[0])
        cache_remove(session, session->program_options);
}

#include "screen/gpu/library_fft.h"

#include "opencl/process_wide.h"
#include "os/shared_library.h"

/* clFFT's codes extend OpenCL's. */
#define CLFFT(err, name, ...) opencl_status((cl_int)fft->api.name(__VA_ARGS__), "clfft" #name, err)

static Status make_plan(LibraryFft *fft, const Session *session, uint32_t n_points, Error *err)
{
    const clfftSetupData setup = {clfftVersionMajor, clfftVersionMinor, clfftVersionPatch, 0};
    if (n_clfft_users == 0)
        TRY(CLFFT(err, Setup, &setup));
    n_clfft_users++;
    fft->is_set_up = true;
    /* The default plan is what we want: float32, interleaved, in place, and unscaled forwards. */
    const size_t length = n_points;
    TRY(CLFFT(err, CreateDefaultPlan, &fft->plan, session->context, CLFFT_1D, &length));
    fft->has_plan = true;
    cl_command_queue queue = session->queue;
    const Status status = CLFFT(err, BakePlan, fft->plan, 1, &queue, NULL, NULL);
    if (status != STATUS_OK) {
        /* Destroying a half-baked plan can corrupt the context, so it is left alone. */
        *fft = (LibraryFft){0};
        return status;
    }
    return CLFFT(err, GetTmpBufSize, fft->plan, &fft->scratch_bytes);
}

Status library_fft_open(LibraryFft *fft, const Session *session, uint32_t n_points, Error *err)
{
#define LIST_FUNCTION(name) {"clfft" #name, offsetof(LibraryFft, api.name)},
    static const LibraryFunction functions[] = {EACH_CLFFT_FUNCTION(LIST_FUNCTION)};
    *fft = (LibraryFft){0};
    if (shared_library_load(fft, "clFFT", 2, functions, COUNT_OF(functions), err) != STATUS_OK)
        return STATUS_DEVICE;
    mutex_lock(&clfft_lock);
    const Status status = make_plan(fft, session, n_points, err);
    mutex_unlock(&clfft_lock);
    return status;
}

Status library_fft_enqueue(const LibraryFft *fft, cl_command_queue queue, cl_mem points,
                           cl_mem scratch, Error *err)
{
    return CLFFT(err, EnqueueTransform, fft->plan, CLFFT_FORWARD, 1, &queue, 0, NULL, NULL, &points,
                 NULL, scratch);
}

void library_fft_close(LibraryFft *fft, const Session *session)
{
    if (!fft->is_set_up)
        return;
    mutex_lock(&clfft_lock);
    if (fft->has_plan)
        session_note_teardown(session, (cl_int)fft->api.DestroyPlan(&fft->plan),
                              "clfftDestroyPlan");
    if (--n_clfft_users == 0)
        session_note_teardown(session, (cl_int)fft->api.Teardown(), "clfftTeardown");
    mutex_unlock(&clfft_lock);
    *fft = (LibraryFft){0};
}

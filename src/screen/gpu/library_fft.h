#ifndef PERIASTRON_SCREEN_GPU_LIBRARY_FFT_H
#define PERIASTRON_SCREEN_GPU_LIBRARY_FFT_H

#include "opencl/session.h"

#include <clFFT.h>

#define EACH_CLFFT_FUNCTION(X)                                                                     \
    X(Setup)                                                                                       \
    X(Teardown) X(CreateDefaultPlan) X(BakePlan) X(GetTmpBufSize) X(EnqueueTransform) X(DestroyPlan)
#define DECLARE_CLFFT_FUNCTION(name) __typeof__(clfft##name) *(name);

/* clFFT's complex transform in place, for the lengths that our kernels do not take. The library is
 * opened at run time. All of this runs on the guard's thread. */
typedef struct {
    struct {
        EACH_CLFFT_FUNCTION(DECLARE_CLFFT_FUNCTION)
    } api;
    clfftPlanHandle plan;
    bool is_set_up, has_plan;
    size_t scratch_bytes;
} LibraryFft;

/* After a failure too, library_fft_close() must follow. */
Status library_fft_open(LibraryFft *fft, const Session *session, uint32_t n_points, Error *err);

/* `scratch` must hold scratch_bytes, or clFFT would make its own, outside our accounts. */
Status library_fft_enqueue(const LibraryFft *fft, cl_command_queue queue, cl_mem points,
                           cl_mem scratch, Error *err);

/* Accepts a zeroed one. */
void library_fft_close(LibraryFft *fft, const Session *session);

#endif

#ifndef PERIASTRON_SCREEN_GPU_VARIANT_H
#define PERIASTRON_SCREEN_GPU_VARIANT_H

#include "opencl/device.h"

/* One way to build the kernels. */
typedef struct {
    const char *name; /* As --kernels takes it. */
    const char *options;
    unsigned local_memory_bytes;
    bool uses_library_fft;
    bool is_lean; /* Our FFT with 16 points to a work item, and not 32. */
} Variant;

enum { VARIANT_PORTABLE, VARIANT_WIDE, VARIANT_LEAN, VARIANT_CLFFT, N_VARIANTS };
extern const Variant variants[N_VARIANTS];

/* STATUS_BAD_VALUE for an unknown name. */
Status variant_find(const Variant **variant, const char *name, Error *err);

/* STATUS_DEVICE with the unmet need. */
Status variant_check(const Variant *variant, const Device *device, Error *err);

/* The one to take where none can be timed. */
const Variant *variant_usual(const Device *device);

/* Whether it is worth timing there. */
bool variant_is_contender(const Variant *variant, const Device *device);

#endif

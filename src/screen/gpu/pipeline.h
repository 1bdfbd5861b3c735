#ifndef PERIASTRON_SCREEN_GPU_PIPELINE_H
#define PERIASTRON_SCREEN_GPU_PIPELINE_H

#include "opencl/kit.h"
#include "screen/gpu/layout.h"
#include "screen/gpu/library_fft.h"

enum { MAX_STAGES = 8 };

typedef struct {
    const char *name;
    cl_kernel kernel; /* NULL for clFFT's part. */
    size_t n_groups, group_size;
    bool takes_first_item; /* As argument 0. */
} Stage;

/* The buffers and the chain of kernels that turn templates into hits. All of this runs on the
 * guard's thread. */
typedef struct {
    Kit *kit;
    cl_program program;
    Layout layout;
    cl_mem items, tally, hits; /* The parts of a Transfer. */
    cl_mem series, moments, first, second, library_scratch;
    Stage stages[MAX_STAGES];
    size_t n_stages;
    LibraryFft library_fft;
    /* Zeroed until it is needed: what replaces the first stage for eccentric templates. */
    Stage eccentric_stage;
    cl_mem paths;
} Pipeline;

/* `series` holds N values in the layout's precision. After a failure too, close it. */
Status pipeline_open(Pipeline *pipeline, Kit *kit, const Layout *layout, const void *series,
                     Error *err);

/* Does nothing the second time. */
Status pipeline_allow_eccentric(Pipeline *pipeline, Error *err);

/* For up to launch_templates items that are already on the device. */
Status pipeline_enqueue_stage(const Pipeline *pipeline, const Stage *stage, uint32_t first_item,
                              uint32_t n_items, Error *err);

void pipeline_close(Pipeline *pipeline);

#endif

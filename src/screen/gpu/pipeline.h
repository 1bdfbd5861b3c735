#ifndef PERIASTRON_SCREEN_GPU_PIPELINE_H
#define PERIASTRON_SCREEN_GPU_PIPELINE_H

#include "screen/gpu/layout.h"
#include "screen/gpu/library_fft.h"

enum { MAX_STAGES = 8, MAX_PIPELINE_BUFFERS = 16 };

typedef struct {
    const char *name;
    cl_kernel kernel; /* NULL for clFFT's part. */
    size_t n_groups, group_size;
    bool takes_first_item; /* As argument 0. */
} Stage;

/* The buffers and the chain of kernels that turn templates into hits. All of this runs on the
 * guard's thread. */
typedef struct {
    Session *session;
    Layout layout;
    cl_mem items, tally, hits; /* The parts of a Transfer. */
    cl_mem first, second, library_scratch;
    cl_mem buffers[MAX_PIPELINE_BUFFERS]; /* Owns those, and the rest. */
    size_t n_buffers;
    Stage stages[MAX_STAGES];
    size_t n_stages;
    LibraryFft library_fft;
} Pipeline;

/* `series` holds N values in the layout's precision. After a failure too, close it. */
Status pipeline_open(Pipeline *pipeline, Session *session, const Layout *layout, const void *series,
                     Error *err);

/* A buffer that is released with the pipeline. `contents` may be NULL. */
Status pipeline_add_buffer(cl_mem *buffer, Pipeline *pipeline, cl_mem_flags flags, size_t size,
                           const void *contents, Error *err);

/* For up to launch_templates items that are already on the device. */
Status pipeline_enqueue_stage(const Pipeline *pipeline, const Stage *stage, uint32_t first_item,
                              uint32_t n_items, Error *err);

void pipeline_close(Pipeline *pipeline);

#endif

#include "screen/gpu/pipeline.h"

#include "base/memory.h"
#include "opencl/program.h"
#include "screen/gpu/twiddles.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    size_t size;
    const void *value;
} Argument;

#define BUFFER(buffer) ((Argument){sizeof(cl_mem), &(buffer)})
#define UINT(value) ((Argument){sizeof(cl_uint), &(cl_uint){value}})
#define FLOAT(value) ((Argument){sizeof(cl_float), &(cl_float){value}})
/* Set anew for each launch. */
#define FIRST_ITEM ((Argument){0, NULL})

#define ADD_STAGE(pipeline, name, n_groups, group_size, err, ...)                                  \
    add_stage(pipeline, name, n_groups, group_size, (const Argument[]){__VA_ARGS__},               \
              COUNT_OF(((const Argument[]){__VA_ARGS__})), err)

static Status add_stage(Pipeline *pipeline, const char *name, size_t n_groups, size_t group_size,
                        const Argument *arguments, size_t n_arguments, Error *err)
{
    assert(pipeline->n_stages < MAX_STAGES);
    cl_int code;
    cl_kernel kernel = cl.CreateKernel(pipeline->session->program, name, &code);
    TRY(opencl_status(code, "clCreateKernel", err));
    const bool takes_first_item = arguments[0].value == NULL;
    pipeline->stages[pipeline->n_stages++] =
        (Stage){name, kernel, n_groups, group_size, takes_first_item};
    for (cl_uint a = takes_first_item; a < n_arguments; a++)
        TRY(CL(err, SetKernelArg, kernel, a, arguments[a].size, arguments[a].value));
    return STATUS_OK;
}

Status pipeline_add_buffer(cl_mem *buffer, Pipeline *pipeline, cl_mem_flags flags, size_t size,
                           const void *contents, Error *err)
{
    assert(pipeline->n_buffers < MAX_PIPELINE_BUFFERS);
    cl_int code;
    *buffer = cl.CreateBuffer(pipeline->session->context, flags, size, NULL, &code);
    TRY(opencl_claim_status(code, "clCreateBuffer", err));
    pipeline->buffers[pipeline->n_buffers++] = *buffer;
    if (!contents)
        return STATUS_OK;
    code = cl.EnqueueWriteBuffer(pipeline->session->queue, *buffer, CL_TRUE, 0, size, contents, 0,
                                 NULL, NULL);
    return opencl_claim_status(code, "clEnqueueWriteBuffer", err);
}

static Status add_work_buffer(cl_mem *buffer, Pipeline *pipeline, size_t size, Error *err)
{
    return pipeline_add_buffer(buffer, pipeline, CL_MEM_READ_WRITE, size, NULL, err);
}

static Status add_twiddles(cl_mem *buffer, Pipeline *pipeline, TwiddleTable table, Error *err)
{
    const size_t count = twiddles_count(table, &pipeline->layout);
    Twiddle *twiddles = allocate(count, sizeof *twiddles, err);
    if (!twiddles)
        return STATUS_NO_MEMORY;
    twiddles_fill(twiddles, table, &pipeline->layout);
    const Status status = pipeline_add_buffer(buffer, pipeline, CL_MEM_READ_ONLY,
                                              count * sizeof *twiddles, twiddles, err);
    free(twiddles);
    return status;
}

static Status add_resampling(Pipeline *p, const void *values, Error *err)
{
    const Layout *layout = &p->layout;
    const uint32_t n_samples = layout->geometry.n_samples, n_groups = layout->n_resample_groups;
    const Resampler timing = resampler_make(&(Template){0}, &layout->geometry);
    cl_mem series, sines, moments;
    TRY(pipeline_add_buffer(&series, p, CL_MEM_READ_ONLY, n_samples * layout->value_bytes, values,
                            err));
    TRY(pipeline_add_buffer(&sines, p, CL_MEM_READ_ONLY, sizeof sine_table, sine_table, err));
    TRY(add_work_buffer(&moments, p, sizeof(cl_float2) * n_groups * layout->launch_templates, err));
    TRY(ADD_STAGE(p, "resample", n_groups, GROUP_SIZE, err, FIRST_ITEM, BUFFER(p->items),
                  BUFFER(p->first), UINT(layout->first_stride), BUFFER(moments), BUFFER(series),
                  UINT(n_samples - 1), FLOAT(timing.sample_time_s), FLOAT(timing.rate_hz),
                  BUFFER(sines)));
    return ADD_STAGE(p, "pad_with_mean", 1, GROUP_SIZE, err, FIRST_ITEM, BUFFER(p->items),
                     BUFFER(p->first), UINT(layout->first_stride), BUFFER(moments), UINT(n_groups));
}

/* Both FFTs double their input where they part real from imaginary. */
static float input_scale(const Layout *layout)
{
    return (float)(0.5 / sqrt(layout->geometry.padded_length));
}

static Status add_own_fft(Pipeline *p, Error *err)
{
    const Layout *layout = &p->layout;
    const uint32_t n_tiles = ROW_LENGTH / 2 / ((uint32_t)GROUP_SIZE >> layout->log2_depth);
    cl_mem columns, residues, rows, lanes;
    TRY(add_twiddles(&columns, p, TWIDDLES_COLUMNS, err));
    TRY(add_twiddles(&residues, p, TWIDDLES_RESIDUES, err));
    TRY(add_twiddles(&rows, p, TWIDDLES_ROWS, err));
    TRY(add_twiddles(&lanes, p, TWIDDLES_LANES, err));
    if (layout->n_early_folds > 0)
        TRY(ADD_STAGE(p, "fold_columns",
                      (32U << layout->log2_depth) * (ROW_LENGTH / 2 / GROUP_SIZE), GROUP_SIZE, err,
                      FIRST_ITEM, BUFFER(p->items), BUFFER(p->first), UINT(layout->first_stride),
                      BUFFER(p->second), UINT(layout->second_stride), UINT(layout->n_filled_rows),
                      BUFFER(residues)));
    TRY(ADD_STAGE(p, "fft_columns", n_tiles * layout->n_residues, GROUP_SIZE, err, FIRST_ITEM,
                  BUFFER(p->items), BUFFER(p->first), UINT(layout->first_stride), BUFFER(p->second),
                  UINT(layout->second_stride), UINT(layout->n_filled_rows),
                  FLOAT(input_scale(layout)), BUFFER(columns), BUFFER(residues)));
    return ADD_STAGE(p, "fft_rows", layout->n_rows / 2 + 1, ROW_GROUP_SIZE, err, BUFFER(p->second),
                     UINT(layout->second_stride), BUFFER(p->first), UINT(layout->first_stride),
                     BUFFER(rows), BUFFER(lanes));
}

static Status add_library_fft(Pipeline *p, Error *err)
{
    const Layout *layout = &p->layout;
    const Geometry *geometry = &layout->geometry;
    TRY(library_fft_open(&p->library_fft, p->session, layout->n_library_points, err));
    const size_t scratch_bytes = p->library_fft.scratch_bytes;
    if (scratch_bytes > layout->most_library_bytes)
        return fail(err, STATUS_DEVICE,
                    "clFFT needs %.1f MiB more device memory than the limits allow",
                    (double)(scratch_bytes - layout->most_library_bytes) / (1 << 20));
    if (scratch_bytes > 0)
        TRY(add_work_buffer(&p->library_scratch, p, scratch_bytes, err));
    cl_mem roots;
    TRY(add_twiddles(&roots, p, TWIDDLES_LIBRARY, err));
    TRY(ADD_STAGE(p, "pack_for_library", layout->n_library_points / GROUP_SIZE + 1, GROUP_SIZE, err,
                  FIRST_ITEM, BUFFER(p->items), BUFFER(p->first), UINT(geometry->n_samples),
                  BUFFER(p->second), UINT(geometry->padded_length), FLOAT(input_scale(layout))));
    p->stages[p->n_stages++] = (Stage){.name = "clFFT"};
    return ADD_STAGE(p, "powers_from_library", geometry->n_bins / GROUP_SIZE + 1, GROUP_SIZE, err,
                     BUFFER(p->second), UINT(geometry->padded_length), BUFFER(p->first),
                     BUFFER(roots));
}

static Status add_cells(Pipeline *p, Error *err)
{
    enum { TILE_ROWS = 128, TILES_ACROSS = 32 };
    const Layout *layout = &p->layout;
    const uint32_t length = layout->geometry.padded_length;
    const bool fills_tiles = !layout->variant->uses_library_fft && layout->stretch == 0 &&
                             layout->n_rows % TILE_ROWS == 0;
    if (fills_tiles && layout->n_checked_cells * BINS_PER_CELL <= length / 2)
        return ADD_STAGE(p, "transpose_cells", layout->n_rows / TILE_ROWS * TILES_ACROSS,
                         GROUP_SIZE, err, FIRST_ITEM, BUFFER(p->items), BUFFER(p->first),
                         UINT(layout->first_stride), BUFFER(p->second), UINT(layout->second_stride),
                         UINT(layout->n_checked_cells));
    return ADD_STAGE(p, "gather_cells", layout->n_cells / GROUP_SIZE, GROUP_SIZE, err, FIRST_ITEM,
                     BUFFER(p->items), BUFFER(p->first), UINT(layout->first_stride),
                     BUFFER(p->second), UINT(layout->second_stride), UINT(layout->n_checked_cells),
                     UINT(layout->stretch), UINT(length));
}

/* The least index whose spin bin at `level` is at least `spin`, but no more than `end`. */
static uint32_t first_index_of_spin(uint32_t spin, uint32_t level, uint32_t end)
{
    const uint64_t index = spin > 0 ? ((uint64_t)spin << level) - (1U << level) / 2 : 0;
    return (uint32_t)MIN(index, end);
}

static Status add_screen(Pipeline *p, Error *err)
{
    const Layout *layout = &p->layout;
    const Geometry *geometry = &layout->geometry;
    cl_uint limits[2 * N_LEVELS + 1] = {[2 * N_LEVELS] = geometry->n_bins - 1};
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        limits[2 * level] = first_index_of_spin(geometry->edge, level, geometry->end);
        limits[2 * level + 1] = first_index_of_spin(geometry->top, level, geometry->end);
    }
    cl_mem ranges;
    TRY(pipeline_add_buffer(&ranges, p, CL_MEM_READ_ONLY, sizeof limits, limits, err));
    return ADD_STAGE(p, "screen_sums", layout->n_screen_groups, GROUP_SIZE, err, FIRST_ITEM,
                     BUFFER(p->items), BUFFER(p->first), UINT(layout->first_stride),
                     BUFFER(p->second), UINT(layout->second_stride), UINT(layout->stretch),
                     BUFFER(ranges), BUFFER(p->tally), BUFFER(p->hits));
}

Status pipeline_open(Pipeline *pipeline, Session *session, const Layout *layout, const void *series,
                     Error *err)
{
    *pipeline = (Pipeline){.session = session, .layout = *layout};
    TRY(program_prepare(session, layout, err));
    const size_t stride_bytes = layout->value_bytes * layout->launch_templates;
    TRY(add_work_buffer(&pipeline->first, pipeline, layout->first_stride * stride_bytes, err));
    TRY(add_work_buffer(&pipeline->second, pipeline, layout->second_stride * stride_bytes, err));
    TRY(add_work_buffer(&pipeline->items, pipeline, MAX_BATCH_ITEMS * sizeof(DeviceItem), err));
    TRY(add_work_buffer(&pipeline->tally, pipeline, sizeof(DeviceTally), err));
    TRY(add_work_buffer(&pipeline->hits, pipeline, HIT_CAPACITY * sizeof(DeviceHit), err));
    TRY(add_resampling(pipeline, series, err));
    TRY(layout->variant->uses_library_fft ? add_library_fft(pipeline, err)
                                          : add_own_fft(pipeline, err));
    TRY(add_cells(pipeline, err));
    return add_screen(pipeline, err);
}

Status pipeline_enqueue_stage(const Pipeline *pipeline, const Stage *stage, uint32_t first_item,
                              uint32_t n_items, Error *err)
{
    cl_command_queue queue = pipeline->session->queue;
    if (!stage->kernel)
        return library_fft_enqueue(&pipeline->library_fft, queue, pipeline->second,
                                   pipeline->library_scratch, err);
    if (stage->takes_first_item)
        TRY(CL(err, SetKernelArg, stage->kernel, 0, sizeof first_item, &first_item));
    const size_t global[] = {stage->n_groups * stage->group_size, n_items};
    const size_t local[] = {stage->group_size, 1};
    return CL(err, EnqueueNDRangeKernel, queue, stage->kernel, 2, NULL, global, local, 0, NULL,
              NULL);
}

void pipeline_close(Pipeline *pipeline)
{
    library_fft_close(&pipeline->library_fft);
    for (size_t s = 0; s < pipeline->n_stages; s++)
        CL_RELEASE(Kernel, pipeline->stages[s].kernel);
    for (size_t b = 0; b < pipeline->n_buffers; b++)
        CL_RELEASE(MemObject, pipeline->buffers[b]);
    *pipeline = (Pipeline){0};
}

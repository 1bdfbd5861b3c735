#include "screen/gpu/pipeline.h"

#include "base/memory.h"
#include "screen/gpu/program_source.h"
#include "screen/gpu/twiddles.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* Set anew for each launch. */
#define FIRST_ITEM ((Argument){0, NULL})

#define ADD_STAGE(pipeline, name, n_groups, group_size, err, ...)                                  \
    add_stage(pipeline, name, n_groups, group_size, ARGUMENTS(__VA_ARGS__), err)

static Status add_stage(Pipeline *pipeline, const char *name, size_t n_groups, size_t group_size,
                        const Argument *arguments, size_t n_arguments, Error *err)
{
    assert(pipeline->n_stages < MAX_STAGES);
    Stage *stage = &pipeline->stages[pipeline->n_stages++];
    *stage = (Stage){name, NULL, n_groups, group_size, .takes_first_item = arguments->size == 0};
    TRY(kit_add_kernel(&stage->kernel, pipeline->kit, pipeline->program, name, err));
    return kit_bind(pipeline->kit, stage->kernel, arguments, n_arguments, err);
}

static Status add_work_buffer(cl_mem *buffer, Pipeline *pipeline, size_t size, Error *err)
{
    return kit_add_buffer(buffer, pipeline->kit, size, NULL, err);
}

static Status add_twiddles(cl_mem *buffer, Pipeline *pipeline, TwiddleTable table, Error *err)
{
    const size_t count = twiddles_count(table, &pipeline->layout);
    Twiddle *twiddles = allocate(count, sizeof *twiddles, err);
    if (!twiddles)
        return STATUS_NO_MEMORY;
    twiddles_fill(twiddles, table, &pipeline->layout);
    const Status status =
        kit_add_buffer(buffer, pipeline->kit, count * sizeof *twiddles, twiddles, err);
    free(twiddles);
    return status;
}

static Status add_series(Pipeline *p, const void *values, Error *err)
{
    const Layout *layout = &p->layout;
    const Session *session = p->kit->session;
    const size_t size = layout->geometry.n_samples * layout->value_bytes;
    if (!layout->guest_first)
        return kit_add_buffer(&p->series, p->kit, size, values, err);
    TRY(add_work_buffer(&p->series, p, layout_series_bytes(layout), err));
    const cl_int code = session->cl->EnqueueWriteBuffer(session->queue, p->series, CL_TRUE, 0, size,
                                                        values, 0, NULL, NULL);
    return opencl_claim_status(code, "clEnqueueWriteBuffer", err);
}

static Status add_resampling(Pipeline *p, const void *values, Error *err)
{
    const Layout *layout = &p->layout;
    const uint32_t n_samples = layout->geometry.n_samples, n_groups = layout->n_resample_groups;
    const Resampler timing = resampler_make(&(Template){0}, &layout->geometry);
    cl_mem sines;
    TRY(add_series(p, values, err));
    TRY(kit_add_buffer(&sines, p->kit, sizeof sine_table, sine_table, err));
    TRY(add_work_buffer(&p->moments, p, sizeof(cl_float2) * n_groups * layout->launch_templates,
                        err));
    TRY(ADD_STAGE(p, "resample", n_groups, GROUP_SIZE, err, FIRST_ITEM, BUFFER(p->items),
                  BUFFER(p->first), UINT(layout->first_stride), BUFFER(p->moments),
                  BUFFER(p->series), UINT(n_samples - 1), FLOAT(timing.sample_time_s),
                  FLOAT(timing.rate_hz), BUFFER(sines)));
    return ADD_STAGE(p, "pad_with_mean", 1, GROUP_SIZE, err, FIRST_ITEM, BUFFER(p->items),
                     BUFFER(p->first), UINT(layout->first_stride), BUFFER(p->moments),
                     UINT(n_groups));
}

/* Both FFTs double their input where they part real from imaginary. */
static float input_scale(const Layout *layout)
{
    return (float)(0.5 / sqrt(layout->geometry.padded_length));
}

static Status add_own_fft(Pipeline *p, Error *err)
{
    const Layout *layout = &p->layout;
    const bool is_lean = layout->variant->is_lean;
    const uint32_t n_tiles = (uint32_t)ROW_LENGTH / 2 / GROUP_SIZE
                             << (layout->log2_depth + is_lean);
    cl_mem columns, residues, rows, lanes;
    TRY(add_twiddles(&columns, p, is_lean ? TWIDDLES_HALF_CIRCLE : TWIDDLES_COLUMNS, err));
    TRY(add_twiddles(&residues, p, TWIDDLES_RESIDUES, err));
    TRY(add_twiddles(&rows, p, TWIDDLES_ROWS, err));
    TRY(add_twiddles(&lanes, p, TWIDDLES_LANES, err));
    if (layout->n_early_wraps > 0)
        TRY(ADD_STAGE(p, "wrap_columns",
                      (32U << layout->log2_depth) * (ROW_LENGTH / 2 / GROUP_SIZE), GROUP_SIZE, err,
                      FIRST_ITEM, BUFFER(p->items), BUFFER(p->first), UINT(layout->first_stride),
                      BUFFER(p->second), UINT(layout->second_stride), UINT(layout->n_filled_rows),
                      BUFFER(residues)));
    TRY(ADD_STAGE(p, "fft_columns", n_tiles * layout->n_residues, GROUP_SIZE, err, FIRST_ITEM,
                  BUFFER(p->items), BUFFER(p->first), UINT(layout->first_stride), BUFFER(p->second),
                  UINT(layout->second_stride), UINT(layout->n_filled_rows),
                  FLOAT(input_scale(layout)), BUFFER(columns), BUFFER(residues)));
    return ADD_STAGE(p, "fft_rows", layout->n_rows / 2 + 1, is_lean ? GROUP_SIZE : ROW_GROUP_SIZE,
                     err, BUFFER(p->second), UINT(layout->second_stride), BUFFER(p->first),
                     UINT(layout->first_stride), BUFFER(rows), BUFFER(lanes));
}

static Status add_library_fft(Pipeline *p, Error *err)
{
    const Layout *layout = &p->layout;
    const Geometry *geometry = &layout->geometry;
    TRY(library_fft_open(&p->library_fft, p->kit->session, layout->n_library_points, err));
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
    TRY(kit_add_buffer(&ranges, p->kit, sizeof limits, limits, err));
    return ADD_STAGE(p, "screen_sums", layout->n_screen_groups, GROUP_SIZE, err, FIRST_ITEM,
                     BUFFER(p->items), BUFFER(p->first), UINT(layout->first_stride),
                     BUFFER(p->second), UINT(layout->second_stride), UINT(layout->stretch),
                     BUFFER(ranges), BUFFER(p->tally), BUFFER(p->hits));
}

Status pipeline_open(Pipeline *pipeline, Kit *kit, const Layout *layout, const void *series,
                     Error *err)
{
    *pipeline = (Pipeline){.kit = kit, .layout = *layout};
    const ProgramSource source = screen_program_source(layout, kit->session->device);
    TRY(program_prepare(&pipeline->program, kit->session, &source, err));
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

Status pipeline_allow_eccentric(Pipeline *p, Error *err)
{
    _Static_assert(SAMPLES_PER_GROUP == 1 << LOG2_FARTHEST_KNOTS, "a group starts at a knot");
    if (p->eccentric_stage.kernel)
        return STATUS_OK;
    const ProgramSource source = eccentric_program_source(&p->layout, p->kit->session->device);
    cl_program program;
    TRY(program_prepare(&program, p->kit->session, &source, err));
    TRY(add_work_buffer(&p->paths, p, MAX_BATCH_ITEMS * sizeof(KeplerPath), err));
    Stage *stage = &p->eccentric_stage;
    *stage = p->stages[0];
    TRY(kit_add_kernel(&stage->kernel, p->kit, program, stage->name, err));
    return kit_bind(p->kit, stage->kernel,
                    ARGUMENTS(FIRST_ITEM, BUFFER(p->items), BUFFER(p->first),
                              UINT(p->layout.first_stride), BUFFER(p->moments), BUFFER(p->series),
                              UINT(p->layout.geometry.n_samples - 1), BUFFER(p->paths)),
                    err);
}

Status pipeline_enqueue_stage(const Pipeline *pipeline, const Stage *stage, uint32_t first_item,
                              uint32_t n_items, Error *err)
{
    if (!stage->kernel)
        return library_fft_enqueue(&pipeline->library_fft, pipeline->kit->session->queue,
                                   pipeline->second, pipeline->library_scratch, err);
    return kit_launch(pipeline->kit, stage->kernel,
                      (Launch){stage->group_size, stage->n_groups, n_items}, &UINT(first_item),
                      stage->takes_first_item, err);
}

void pipeline_close(Pipeline *pipeline)
{
    if (pipeline->kit)
        library_fft_close(&pipeline->library_fft, pipeline->kit->session);
}

#include "exact/grid_flatten.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/loops.h"
#include "exact/median.h"

#include <string.h>

/* Each task flattens a chunk of bins, and needs the powers of `edge` bins on either side as they
 * were before its neighbours changed them. Those at each border are therefore saved first. */
typedef struct {
    const Grid *grid;
    const ExactLoops *loops;
    size_t edge, end; /* The bins to flatten. */
    size_t chunk_bins, n_chunks;
    uint32_t box;
    double negligible_power;
    double *borders; /* 2 * edge powers, centred on each of the n_chunks + 1 borders. */
    double *scratch;
    size_t scratch_count; /* For one worker. */
} Flattening;

enum { LEAST_CHUNK_BINS = 1 << 15, LEAST_CHUNK_BOXES = 4 };

static size_t border_bin(const Flattening *job, size_t border)
{
    return MIN(job->edge + border * job->chunk_bins, job->end);
}

static void save_border(void *context, size_t border, unsigned worker)
{
    (void)worker;
    const Flattening *job = context;
    const size_t middle = border_bin(job, border);
    grid_powers(job->grid, job->borders + border * 2 * job->edge, middle - job->edge,
                middle + job->edge);
    if (border == 0)
        job->borders[0] = 0;
}

static void flatten_chunk(void *context, size_t chunk, unsigned worker)
{
    const Flattening *job = context;
    const size_t first = border_bin(job, chunk), end = border_bin(job, chunk + 1);
    const size_t count = end - first, edge = job->edge;
    double *levels = job->scratch + worker * job->scratch_count;
    memcpy(levels, job->borders + 2 * chunk * edge, edge * sizeof *levels);
    grid_powers(job->grid, levels + edge, first, end);
    memcpy(levels + edge + count, job->borders + (2 * chunk + 3) * edge, edge * sizeof *levels);
    if (job->box > 0)
        running_median(levels, count, job->box, levels + count + 2 * edge);
    else
        for (size_t i = 0; i < count; i++)
            levels[i] = levels[i] > job->negligible_power ? MEDIAN_NOISE_POWER : 0;
    const double negligible_level = job->box > 0 ? job->negligible_power : 0;
    for (size_t k = first; k < end;) {
        const BinStretch bins = grid_bins(job->grid, k, end);
        job->loops->flatten(bins, levels + (k - first), negligible_level);
        k += bins.end - bins.first;
    }
}

Status grid_flatten(const Grid *grid, uint32_t box, double negligible_power, Error *err)
{
    const size_t n_bins = grid->length / 2 + 1, edge = (box + 1) / 2;
    if (n_bins <= 2 * edge)
        return STATUS_OK;
    const size_t count = n_bins - 2 * edge;
    const size_t chunk_bins = MIN(count, MAX(LEAST_CHUNK_BINS, LEAST_CHUNK_BOXES * (size_t)box));
    Flattening job = {
        .grid = grid,
        .loops = exact_loops(grid->caller.vectors),
        .edge = edge,
        .end = n_bins - edge,
        .chunk_bins = chunk_bins,
        .n_chunks = (count + chunk_bins - 1) / chunk_bins,
        .box = box,
        .negligible_power = negligible_power,
        .scratch_count = chunk_bins + 2 * edge + box + 1,
    };
    const Caller workers = caller_with_at_most(&grid->caller, job.n_chunks);
    job.borders = allocate_large(2 * edge * (job.n_chunks + 1), sizeof(double), err);
    job.scratch = allocate_large(workers.n_threads * job.scratch_count, sizeof(double), err);
    const Status status = job.borders && job.scratch ? STATUS_OK : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        parallel_for(&workers, job.n_chunks + 1, save_border, &job);
        parallel_for(&workers, job.n_chunks, flatten_chunk, &job);
    }
    free_large(job.borders);
    free_large(job.scratch);
    return status;
}

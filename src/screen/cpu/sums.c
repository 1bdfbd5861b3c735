#include "screen/cpu/sums.h"

#include "base/parallel.h"
#include "base/vectors.h"
#include "screen/cpu/sieve.h"

#include <math.h>

enum { BLOCKS_PER_TASK = 1 << 15 };

typedef struct {
    HitSink *sink;
    uint32_t item;
    const Geometry *geometry;
    const Transform *transform;
    const Workspace *workspace;
    const float *floors;
    Sieve *sieve;
    unsigned limits[N_LEVELS];
    uint32_t first_blocks[N_LEVELS], end_blocks[N_LEVELS]; /* Around each level's searched sums. */
} Job;

/* The largest floor should just fit a byte. But where floors are far apart, that would leave the
 * least no more than rounding loses, and all its sums would pass: then the largest saturate. */
float steps_per_power_for(const float floors[N_LEVELS])
{
    const float least_useful_step = 0.25F; /* Below this, sums of mere noise saturate. */
    float largest = 1, resolving_step = INFINITY;
    for (unsigned level = 0; level < N_LEVELS; level++) {
        if (isfinite(floors[level]))
            largest = MAX(largest, floors[level]);
        resolving_step = MIN(resolving_step, floors[level] / (float)(4U << level));
    }
    return 1 / fminf(largest / MAX_STEPS, fmaxf(resolving_step, least_useful_step));
}

/* Each of h powers loses less than a step, so a sum above the floor reaches this limit. The small
 * factor covers the rounding of float32 sums and products. */
static unsigned limit_for(float floor_power, float steps_per_power, unsigned level)
{
    if (isinf(floor_power))
        return SIEVE_OFF;
    const double steps = (1 - 1e-5) * floor_power * steps_per_power;
    return (unsigned)fmin(fmax(0, floor(steps) - (1U << level) + 1), MAX_STEPS);
}

static bool has_overflowed(HitSink *sink)
{
    return atomic_load_explicit(&sink->n_found, memory_order_relaxed) > MAX_BATCH_HITS;
}

static void add_hit(HitSink *sink, Hit hit)
{
    const size_t place = atomic_fetch_add_explicit(&sink->n_found, 1, memory_order_relaxed);
    if (place < MAX_BATCH_HITS)
        sink->batch->hits[place] = hit;
}

/* Adds up the true powers for `count` indices, at most a block's worth. */
static void examine(const Job *job, uint32_t first, uint32_t count)
{
    float sums[SIEVE_BLOCK] = {0}, powers[SIEVE_BLOCK];
    for (uint32_t level = 0, term = 0; level < N_LEVELS; level++) {
        for (; term < 1U << level; term++) {
            const uint32_t l = harmonic_sixteenths[term], first_bin = harmonic_bin(first, l);
            job->transform->read(job->transform, job->workspace, first_bin,
                                 harmonic_bin(first + count - 1, l) - first_bin + 1, powers);
            for (uint32_t j = 0; j < count; j++)
                sums[j] += powers[harmonic_bin(first + j, l) - first_bin];
        }
        for (uint32_t j = 0; j < count; j++)
            if (sums[j] > job->floors[level] && sum_is_searched(job->geometry, first + j, level))
                add_hit(job->sink, (Hit){job->item, first + j, level, sums[j]});
    }
}

static void search_blocks(const Job *job, const unsigned limits[N_LEVELS], uint32_t block,
                          uint32_t end_block)
{
    for (; block < end_block && !has_overflowed(job->sink); block++) {
        uint32_t passed;
        block = job->sieve(job->workspace->steps, limits, block, end_block, &passed);
        if (block == end_block)
            return;
        const uint32_t start = block * SIEVE_BLOCK, first = start + (uint32_t)__builtin_ctz(passed);
        const uint32_t end =
            MIN(start + SIEVE_BLOCK - (uint32_t)__builtin_clz(passed), job->geometry->end);
        if (first < end)
            examine(job, first, end - first);
    }
}

/* Splits the task wherever a level begins or ceases to be searched. */
static void search_task(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Job *job = context;
    const uint32_t task_end = ((uint32_t)task + 1) * BLOCKS_PER_TASK;
    for (uint32_t block = task_end - BLOCKS_PER_TASK, end; block < task_end; block = end) {
        unsigned limits[N_LEVELS];
        bool any_level = false;
        end = task_end;
        for (unsigned level = 0; level < N_LEVELS; level++) {
            const uint32_t from = job->first_blocks[level], to = job->end_blocks[level];
            limits[level] = block >= from && block < to ? job->limits[level] : SIEVE_OFF;
            any_level |= limits[level] != SIEVE_OFF;
            if (block < to)
                end = MIN(end, block < from ? from : to);
        }
        if (any_level)
            search_blocks(job, limits, block, end);
    }
}

/* The least index whose spin bin is at least `spin`, if that is below the geometry's end. */
static uint32_t first_index_of(const Geometry *geometry, uint32_t spin, unsigned level)
{
    const uint64_t index = spin == 0 ? 0 : ((uint64_t)spin << level) - ((1U << level) >> 1);
    return (uint32_t)MIN(index, geometry->end);
}

void find_hits(HitSink *sink, uint32_t item, const Geometry *geometry, const Transform *transform,
               const Workspace *workspace)
{
    Job job = {.sink = sink,
               .item = item,
               .geometry = geometry,
               .transform = transform,
               .workspace = workspace,
               .floors = sink->batch->items[item].floors,
               .sieve =
                   FOR_VECTORS(workspace->caller.vectors,
                               PLAIN_OR_NEON(workspace->caller.vectors, sieve_plain, sieve_neon),
                               sieve_avx2, sieve_avx2)};
    const float steps_per_power = steps_per_power_for(job.floors);
    for (unsigned level = 0; level < N_LEVELS; level++) {
        job.limits[level] = limit_for(job.floors[level], steps_per_power, level);
        job.first_blocks[level] = first_index_of(geometry, geometry->edge, level) / SIEVE_BLOCK;
        job.end_blocks[level] =
            (first_index_of(geometry, geometry->top, level) + SIEVE_BLOCK - 1) / SIEVE_BLOCK;
    }
    parallel_for(&workspace->caller, geometry->end / SIEVE_BLOCK / BLOCKS_PER_TASK + 1, search_task,
                 &job);
}

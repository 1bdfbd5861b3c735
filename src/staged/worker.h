#ifndef PERIASTRON_STAGED_WORKER_H
#define PERIASTRON_STAGED_WORKER_H

#include "opencl/session.h"
#include "staged/plan.h"

/* What does the heavy work, for one plan. Every worker gives the same bits. */

typedef struct Worker Worker;
struct Worker {
    /* Begins a series. Its spectrum must stay until the next. */
    Status (*take)(Worker *self, const Phasor *spectrum, Error *err);
    /* TILE_LANES seeds for each of the stretch's jobs. */
    Status (*find_seeds)(Worker *self, Seed *seeds, const Stretch *stretch, const SeedJob *jobs,
                         Error *err);
    /* For each survivor, the key of its best offset. Survivors with the same offsets should lie
     * together. */
    Status (*try_offsets)(Worker *self, uint32_t *keys, const Step *step, const Survivor *survivors,
                          size_t count, Error *err);
    void (*close)(Worker *self);
};

/* The plan and the caller must outlive a worker. */
Status cpu_worker_open(Worker **worker, const StagedPlan *plan, const Caller *caller, Error *err);

/* It has `checker` do some of its work again, and gives STATUS_WRONG_ANSWER if the two differ.
 * Several, each on a thread of its own, may share a session, as opencl/relay.h says. */
Status gpu_worker_open(Worker **worker, const StagedPlan *plan, Session *session, Worker *checker,
                       Error *err);
/* Copies float32 samples from a buffer of the same session, to which nothing is being written. */
Status gpu_worker_download(Worker *worker, float *samples, size_t n_samples, cl_mem buffer,
                           size_t first_sample, Error *err);
/* They misbehaved, so the next start must not load them from the cache. */
void gpu_worker_forget_kernels(const Session *session);
/* If not, the device is too small, however idle it may be. */
bool gpu_worker_fits(const StagedPlan *plan, const Session *session);
bool gpu_worker_is_lost(const Worker *worker);
/* Of the device's memory, to run well. It makes do with up to 60 MiB less. */
uint64_t gpu_worker_bytes(const StagedPlan *plan);

/* Channels of n_points bins each, whose centres are lane_bins apart. */
typedef struct {
    int first_centre, lane_bins;
    uint32_t n_points, row_length;
} ChannelRun;

/* Those of a stretch that share a harmonic and a residue. */
static inline ChannelRun stretch_channels(const Stretch *stretch, uint32_t h, uint32_t residue)
{
    const SeedLayout *layout = &stretch->layout;
    const int hop_bins = (int)(layout->n_points / SEED_POINTS * ROW_HOP_BINS);
    const int first_lane = (int)(stretch->first_tile * TILE_LANES) - (int)layout->margin;
    return (ChannelRun){(first_lane * 2 * (int)h + (int)residue) * hop_bins, 2 * (int)h * hop_bins,
                        layout->n_points, layout->row_length};
}

static inline ChannelRun step_channels(const StepShape *shape)
{
    return (ChannelRun){0, (int)shape->n_points / 2, shape->n_points, shape->row_length};
}

#endif

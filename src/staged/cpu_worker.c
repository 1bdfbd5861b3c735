#include "base/memory.h"
#include "base/parallel.h"
#include "staged/loops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TASK_SURVIVORS = 64, FEW_SURVIVORS = 2 };

typedef struct {
    Worker worker;
    const StagedPlan *plan;
    const Phasor *spectrum;
    const Caller *caller;
    const StagedLoops *loops;
    float *scratch, *seed_rows, *step_rows;
    size_t seed_capacity;
    bool *is_made; /* For each group of step_rows' channels. */
    bool has_all_channels;
    /* For the call under way. */
    const Stretch *stretch;
    const SeedJob *jobs;
    Seed *seeds;
    const Step *step;
    const Survivor *survivors;
    uint32_t *keys;
    size_t n_survivors;
} CpuWorker;

static Bench bench_of(const CpuWorker *self, unsigned thread)
{
    return (Bench){self->plan, self->spectrum, self->scratch + (size_t)thread * SCRATCH_FLOATS};
}

static void make_seed_channels(void *context, size_t task, unsigned thread)
{
    const CpuWorker *self = context;
    const SeedLayout *layout = &self->stretch->layout;
    const Bench bench = bench_of(self, thread);
    float *rows = self->seed_rows;
    for (uint32_t h = 1; h <= layout->n_harmonics; h++)
        for (uint32_t residue = 0; residue < 2 * h; residue++) {
            const ChannelRun run = stretch_channels(self->stretch, h, residue);
            self->loops->make_channels(rows, &run, (uint32_t)task * CHANNEL_GROUP, &bench);
            rows += (size_t)2 * run.n_points * run.row_length;
        }
}

static void do_job(void *context, size_t task, unsigned thread)
{
    const CpuWorker *self = context;
    const Bench bench = bench_of(self, thread);
    self->loops->find_seeds(self->seeds + task * TILE_LANES, &self->jobs[task],
                            self->plan->sweeps[self->stretch->sweep].templates,
                            &self->stretch->layout, self->seed_rows, &bench);
}

static Status find_seeds(Worker *worker, Seed *seeds, const Stretch *stretch, const SeedJob *jobs,
                         Error *err)
{
    CpuWorker *self = (CpuWorker *)worker;
    const size_t n_floats = layout_floats(&stretch->layout);
    if (n_floats > self->seed_capacity) {
        free_large(self->seed_rows);
        self->seed_capacity = 0;
        if (!(self->seed_rows = allocate_large(n_floats, sizeof(float), err)))
            return STATUS_NO_MEMORY;
        self->seed_capacity = n_floats;
    }
    self->stretch = stretch;
    self->jobs = jobs;
    self->seeds = seeds;
    /* A spot check is over before threads could start. */
    const Caller makers = caller_with_at_most(self->caller, stretch->n_jobs);
    parallel_for(&makers, stretch->layout.row_length / CHANNEL_GROUP, make_seed_channels, self);
    parallel_for(self->caller, stretch->n_jobs, do_job, self);
    return STATUS_OK;
}

static void make_step_channels(void *context, size_t task, unsigned thread)
{
    const CpuWorker *self = context;
    const Bench bench = bench_of(self, thread);
    const ChannelRun run = step_channels(&self->plan->channels);
    if (!self->is_made[task])
        self->loops->make_channels(self->step_rows, &run, (uint32_t)task * CHANNEL_GROUP, &bench);
    self->is_made[task] = true;
}

/* A spot check of a device needs only the channels that one survivor can reach. */
static void make_channels_near(CpuWorker *self, const Survivor *survivor, const Step *step)
{
    const StepShape *shape = &step->shape;
    const double last = shape->n_channels - 1;
    double reach = 2;
    for (size_t n = 0; n < N_TERMS; n++)
        reach += fabs((double)survivor->terms[n] * step->effects[0].rates[n]);
    for (uint32_t h = 1; h <= shape->n_harmonics; h++) {
        const double scale = h * (double)shape->channels_per_bin;
        const size_t low = (size_t)fmin(fmax((survivor->bin - reach) * scale - 2, 0), last);
        const size_t high = (size_t)fmin((survivor->bin + reach) * scale + 2, last);
        for (size_t group = low / CHANNEL_GROUP; group <= high / CHANNEL_GROUP; group++)
            make_step_channels(self, group, 0);
    }
    make_step_channels(self, (size_t)last / CHANNEL_GROUP, 0);
}

static Status take(Worker *worker, const Phasor *spectrum, Error *err)
{
    (void)err;
    CpuWorker *self = (CpuWorker *)worker;
    self->spectrum = spectrum;
    self->has_all_channels = false;
    memset(self->is_made, 0, self->plan->channels.row_length / CHANNEL_GROUP * sizeof(bool));
    return STATUS_OK;
}

static void try_some(void *context, size_t task, unsigned thread)
{
    const CpuWorker *self = context;
    const Bench bench = bench_of(self, thread);
    const size_t first = task * TASK_SURVIVORS;
    self->loops->try_offsets(self->keys + first, self->survivors + first,
                             MIN(TASK_SURVIVORS, self->n_survivors - first), self->step,
                             self->step_rows, &bench);
}

static Status try_offsets(Worker *worker, uint32_t *keys, const Step *step,
                          const Survivor *survivors, size_t count, Error *err)
{
    CpuWorker *self = (CpuWorker *)worker;
    const StepShape *shape = &self->plan->channels;
    (void)err;
    for (size_t i = 0; count <= FEW_SURVIVORS && i < count; i++)
        make_channels_near(self, &survivors[i], step);
    if (count > FEW_SURVIVORS && !self->has_all_channels) {
        parallel_for(self->caller, shape->row_length / CHANNEL_GROUP, make_step_channels, self);
        self->has_all_channels = true;
    }
    self->step = step;
    self->survivors = survivors;
    self->keys = keys;
    self->n_survivors = count;
    parallel_for(self->caller, (count + TASK_SURVIVORS - 1) / TASK_SURVIVORS, try_some, self);
    return STATUS_OK;
}

static void close_worker(Worker *worker)
{
    CpuWorker *self = (CpuWorker *)worker;
    free_large(self->scratch);
    free_large(self->seed_rows);
    free_large(self->step_rows);
    free(self->is_made);
    free(self);
}

Status cpu_worker_open(Worker **worker, const StagedPlan *plan, const Caller *caller, Error *err)
{
    *worker = NULL;
    CpuWorker *self = allocate(1, sizeof *self, err);
    if (!self)
        return STATUS_NO_MEMORY;
    *self = (CpuWorker){
        .worker = {take, find_seeds, try_offsets, close_worker},
        .plan = plan,
        .caller = caller,
        .loops = FOR_VECTORS(caller->vectors, &staged_loops_plain, &staged_loops_avx2,
                             &staged_loops_avx512),
    };
    if (!(self->scratch =
              allocate_large((size_t)caller->n_threads * SCRATCH_FLOATS, sizeof(float), err)) ||
        !(self->step_rows = allocate_large(channel_floats(&plan->channels), sizeof(float), err)) ||
        !(self->is_made = allocate(plan->channels.row_length / CHANNEL_GROUP, sizeof(bool), err))) {
        close_worker(&self->worker);
        return STATUS_NO_MEMORY;
    }
    *worker = &self->worker;
    return STATUS_OK;
}

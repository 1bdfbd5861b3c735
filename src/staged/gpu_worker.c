#include "opencl/kit.h"
#include "staged/worker.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

extern const char embedded_staged_records_cl[], embedded_staged_phasors_cl[],
    embedded_staged_common_cl[], embedded_staged_cl[];
static const ProgramSource SOURCE = {.texts = {embedded_staged_records_cl,
                                               embedded_staged_phasors_cl,
                                               embedded_staged_common_cl, embedded_staged_cl}};

enum {
    LEAST_SCRATCH_BYTES = 4 << 20,
    MOST_SCRATCH_BYTES = 64 << 20,
    TRANSIT_BYTES = 4 << 20,
    PAGE_BYTES = 4096,
};

/* The buffers. The host has memory for those before SPECTRUM, through which they come and go. */
typedef enum {
    JOBS,
    TEMPLATES,
    SURVIVORS,
    SHAPE,
    STEP_EFFECTS,
    OFFSET_PHASES,
    SEED_EFFECTS,
    TURNS,
    ROOTS,
    ANSWERS,
    SPECTRUM,
    SEED_ROWS,
    STEP_ROWS,
    SCRATCH,
    N_BUFFERS
} BufferName;

typedef struct {
    Kit kit;
    Errand errand;
    Worker worker;
    const StagedPlan *plan;
    Worker *checker;
    cl_kernel channels_kernel, seeds_kernel, offsets_kernel;
    cl_mem buffers[N_BUFFERS];
    void *host[SPECTRUM];
    size_t sizes[N_BUFFERS];
    size_t n_to_send[SPECTRUM]; /* Bytes. */
    uint32_t serial;
    /* Copies for the job under way, which may outlive the plan if the driver hangs. */
    Stretch stretch;
    StepShape channels;
    uint32_t n_bins;
    cl_mem samples;
    size_t first_byte, count;
} GpuWorker;

static GpuWorker *gpu_of(const Worker *worker)
{
    return (GpuWorker *)((char *)worker - offsetof(GpuWorker, worker));
}

/* The host's memory for all buffers is one block, since a driver is slow to pin each. */
static size_t host_offset(const size_t *sizes, BufferName name)
{
    size_t offset = 0;
    for (size_t i = 0; i < name; i++)
        offset += (sizes[i] + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    return offset;
}

static uint64_t fill_sizes(size_t *sizes, const StagedPlan *plan)
{
    memset(sizes, 0, N_BUFFERS * sizeof *sizes);
    size_t n_jobs = 1, n_survivors = 1;
    for (const Stretch *stretch = plan->stretches; stretch < plan->stretches + plan->n_stretches;
         stretch++) {
        n_jobs = MAX(n_jobs, stretch->n_jobs);
        n_survivors = MAX(n_survivors, (size_t)2 * stretch->n_seeds);
        sizes[TEMPLATES] = MAX(sizes[TEMPLATES], stretch->n_templates * sizeof(SeedTemplate));
        sizes[SEED_ROWS] = MAX(sizes[SEED_ROWS], layout_floats(&stretch->layout) * sizeof(float));
    }
    for (const Steps *steps = plan->steps; steps < plan->steps + plan->n_sweeps; steps++)
        for (size_t i = 0; i < steps->count; i++)
            sizes[OFFSET_PHASES] = MAX(sizes[OFFSET_PHASES],
                                       steps->steps[i].n_offsets * MOST_BLOCKS * sizeof(uint16_t));
    sizes[JOBS] = n_jobs * sizeof(SeedJob);
    sizes[SURVIVORS] = n_survivors * sizeof(Survivor);
    sizes[SHAPE] = sizeof(StepShape);
    sizes[STEP_EFFECTS] = plan->channels.n_points * sizeof(TermEffects);
    sizes[SEED_EFFECTS] = sizeof plan->seed_effects;
    sizes[TURNS] = sizeof plan->turns;
    sizes[ROOTS] = sizeof plan->roots;
    sizes[ANSWERS] = MAX(n_jobs * (TILE_LANES * sizeof(Seed) + sizeof(uint32_t)), TRANSIT_BYTES);
    sizes[SPECTRUM] = plan->n_bins * sizeof(Phasor);
    sizes[STEP_ROWS] = channel_floats(&plan->channels) * sizeof(float);
    uint64_t total = host_offset(sizes, SPECTRUM);
    for (size_t i = 0; i < N_BUFFERS; i++)
        total += sizes[i];
    return total;
}

uint64_t gpu_worker_bytes(const StagedPlan *plan)
{
    size_t sizes[N_BUFFERS];
    return fill_sizes(sizes, plan) + MOST_SCRATCH_BYTES;
}

static Status open_on_device(void *argument, Error *err)
{
    GpuWorker *self = argument;
    Kit *kit = &self->kit;
    cl_program program;
    TRY(program_prepare(&program, kit->session, &SOURCE, err));
    TRY(kit_add_queue(kit, err));
    TRY(kit_add_kernel(&self->channels_kernel, kit, program, "make_channels", err));
    TRY(kit_add_kernel(&self->seeds_kernel, kit, program, "find_seeds", err));
    TRY(kit_add_kernel(&self->offsets_kernel, kit, program, "try_offsets", err));
    for (size_t i = 0; i < N_BUFFERS; i++)
        TRY(kit_add_buffer(&self->buffers[i], kit, self->sizes[i], NULL, err));
    void *block;
    TRY(kit_add_host_memory(&block, kit, host_offset(self->sizes, SPECTRUM), err));
    for (BufferName name = 0; name < SPECTRUM; name++)
        self->host[name] = (char *)block + host_offset(self->sizes, name);
    return STATUS_OK;
}

static void post(GpuWorker *self, BufferName name, const void *data, size_t n_bytes)
{
    memcpy(self->host[name], data, n_bytes);
    self->n_to_send[name] = n_bytes;
}

static Status send_posted(GpuWorker *self, Error *err)
{
    for (size_t i = 0; i < SPECTRUM; i++) {
        if (self->n_to_send[i] > 0)
            TRY(kit_write(&self->kit, self->buffers[i], 0, self->host[i], self->n_to_send[i], err));
        self->n_to_send[i] = 0;
    }
    return STATUS_OK;
}

/* Ends an errand. */
static Status ask_for(GpuWorker *self, BufferName to, cl_mem from, size_t offset, size_t n_bytes,
                      Error *err)
{
    return kit_read(&self->kit, self->host[to], from, offset, n_bytes, &self->errand.arrival, err);
}

static Status ask_for_answers(GpuWorker *self, size_t n_bytes, Error *err)
{
    return ask_for(self, ANSWERS, self->buffers[ANSWERS], 0, n_bytes, err);
}

static Status download_on_device(void *argument, Error *err)
{
    GpuWorker *self = argument;
    return ask_for(self, ANSWERS, self->samples, self->first_byte, self->count, err);
}

/* Through pinned memory, so that the copying falls to this thread and not to the guard's. */
Status gpu_worker_download(Worker *worker, float *samples, size_t n_samples, cl_mem buffer,
                           size_t first_sample, Error *err)
{
    GpuWorker *self = gpu_of(worker);
    const size_t n_bytes = n_samples * sizeof(float);
    self->samples = buffer;
    for (size_t done = 0; done < n_bytes; done += TRANSIT_BYTES) {
        self->first_byte = first_sample * sizeof(float) + done;
        self->count = MIN(n_bytes - done, TRANSIT_BYTES);
        TRY(relay_run(&self->errand, download_on_device, err));
        memcpy((char *)samples + done, self->host[ANSWERS], self->count);
    }
    return STATUS_OK;
}

static Status make_channels(GpuWorker *self, BufferName rows, size_t n_planes, ChannelRun run,
                            Error *err)
{
    const Launch launch = {TILE_LANES, (run.row_length + TILE_LANES - 1) / TILE_LANES, n_planes};
    return kit_launch(&self->kit, self->channels_kernel, launch,
                      ARGUMENTS(BUFFER(self->buffers[rows]), UINT(run.row_length),
                                UINT(run.n_points), INT(run.first_centre / run.lane_bins),
                                INT(run.lane_bins / 2), BUFFER(self->buffers[SPECTRUM]),
                                INT((cl_int)self->n_bins), BUFFER(self->buffers[ROOTS])),
                      err);
}

static Status upload_on_device(void *argument, Error *err)
{
    GpuWorker *self = argument;
    TRY(send_posted(self, err));
    TRY(kit_write(&self->kit, self->buffers[SPECTRUM], self->first_byte, self->host[ANSWERS],
                  self->count, err));
    if (self->first_byte + self->count == self->sizes[SPECTRUM])
        TRY(make_channels(self, STEP_ROWS, 1, step_channels(&self->channels), err));
    return ask_for(self, SHAPE, self->buffers[TURNS], 0, sizeof(Phasor), err);
}

static Status take(Worker *worker, const Phasor *spectrum, Error *err)
{
    GpuWorker *self = gpu_of(worker);
    const StagedPlan *plan = self->plan;
    post(self, SEED_EFFECTS, plan->seed_effects, sizeof plan->seed_effects);
    post(self, TURNS, plan->turns, sizeof plan->turns);
    post(self, ROOTS, plan->roots, sizeof plan->roots);
    for (size_t done = 0; done < self->sizes[SPECTRUM]; done += TRANSIT_BYTES) {
        self->first_byte = done;
        self->count = MIN(self->sizes[SPECTRUM] - done, TRANSIT_BYTES);
        memcpy(self->host[ANSWERS], (const char *)spectrum + done, self->count);
        TRY(relay_run(&self->errand, upload_on_device, err));
    }
    return STATUS_OK;
}

static Status find_on_device(void *argument, Error *err)
{
    GpuWorker *self = argument;
    const Stretch *stretch = &self->stretch;
    const SeedLayout *layout = &stretch->layout;
    const cl_mem *buffers = self->buffers;
    TRY(send_posted(self, err));
    TRY(make_channels(self, SEED_ROWS, (size_t)2 * transforms_per_lane(layout->n_harmonics),
                      stretch_channels(stretch, 1, 0), err));
    const size_t job_bytes = sizeof(float) * TILE_LANES * MAX(LOWER_POWERS(layout->n_harmonics), 1);
    const uint32_t most_jobs = (uint32_t)(self->sizes[SCRATCH] / job_bytes);
    for (uint32_t first = 0; first < stretch->n_jobs; first += most_jobs)
        TRY(kit_launch(&self->kit, self->seeds_kernel,
                       (Launch){TILE_LANES, MIN(most_jobs, stretch->n_jobs - first), 1},
                       ARGUMENTS(BUFFER(buffers[ANSWERS]), UINT(stretch->n_jobs),
                                 UINT(self->serial), UINT(first), BUFFER(buffers[JOBS]),
                                 BUFFER(buffers[TEMPLATES]), UINT(stretch->first_template),
                                 (Argument){sizeof *layout, layout}, BUFFER(buffers[SEED_ROWS]),
                                 BUFFER(buffers[SCRATCH]), BUFFER(buffers[SEED_EFFECTS]),
                                 BUFFER(buffers[TURNS])),
                       err));
    return ask_for_answers(self, stretch->n_jobs * (TILE_LANES * sizeof(Seed) + sizeof(uint32_t)),
                           err);
}

static Status wrong(Error *err, const char *what)
{
    return fail(err, STATUS_WRONG_ANSWER, "it returned wrong numbers (%s)", what);
}

/* Each call's is another. */
static size_t spot_among(const GpuWorker *self, size_t count)
{
    return (size_t)((uint64_t)(self->serial * 0x9E3779B1U) * count >> 32);
}

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint32_t seal_of_seeds(const Seed *seeds, const SeedJob *job, uint32_t serial)
{
    uint32_t seal = JOB_SEAL(*job, serial);
    for (uint32_t lane = 0; lane < TILE_LANES; lane++)
        seal += SEED_SEAL(bits_of(seeds[lane].score), seeds[lane].place, lane);
    return seal;
}

/* A seal does not show that the device's own arithmetic was sound, and a place is an index. */
static bool seeds_are_possible(const Seed *seeds, const SeedJob *job, const SeedLayout *layout)
{
    bool are_possible = true;
    for (const Seed *seed = seeds; seed < seeds + TILE_LANES; seed++)
        are_possible &= isfinite(seed->score) && seed->place / KEY_NUMBERS < job->n_templates &&
                        seed->place % KEY_NUMBERS < SEED_POINTS * layout->n_harmonics;
    return are_possible;
}

static Status check_seeds(GpuWorker *self, const Seed *seeds, const uint32_t *seals,
                          const SeedJob *jobs, Error *err)
{
    for (size_t i = 0; i < self->stretch.n_jobs; i++)
        if (seals[i] != seal_of_seeds(seeds + i * TILE_LANES, &jobs[i], self->serial) ||
            !seeds_are_possible(seeds + i * TILE_LANES, &jobs[i], &self->stretch.layout))
            return wrong(err, "seeds are missing or altered");
    const size_t spot = spot_among(self, self->stretch.n_jobs);
    SeedJob job = jobs[spot];
    Stretch tile = self->stretch;
    tile.first_tile += job.first_lane / TILE_LANES;
    tile.n_tiles = tile.n_jobs = 1;
    tile.layout.row_length = seed_row_length(1, tile.layout.margin);
    job.first_lane = 0;
    Seed known[TILE_LANES];
    TRY(self->checker->find_seeds(self->checker, known, &tile, &job, err));
    return seal_of_seeds(known, &jobs[spot], self->serial) == seals[spot]
               ? STATUS_OK
               : wrong(err, "its seeds are not the CPU's");
}

static Status find_seeds(Worker *worker, Seed *seeds, const Stretch *stretch, const SeedJob *jobs,
                         Error *err)
{
    GpuWorker *self = gpu_of(worker);
    const size_t n_seeds = (size_t)stretch->n_jobs * TILE_LANES;
    self->stretch = *stretch;
    self->serial++;
    post(self, JOBS, jobs, stretch->n_jobs * sizeof *jobs);
    post(self, TEMPLATES, self->plan->sweeps[stretch->sweep].templates + stretch->first_template,
         stretch->n_templates * sizeof(SeedTemplate));
    TRY(relay_run(&self->errand, find_on_device, err));
    const Seed *answers = self->host[ANSWERS];
    memcpy(seeds, answers, n_seeds * sizeof *seeds);
    return check_seeds(self, seeds, (const uint32_t *)(answers + n_seeds), jobs, err);
}

static Status try_on_device(void *argument, Error *err)
{
    GpuWorker *self = argument;
    const cl_mem *buffers = self->buffers;
    TRY(send_posted(self, err));
    TRY(kit_launch(&self->kit, self->offsets_kernel, (Launch){TILE_LANES, self->count, 1},
                   ARGUMENTS(BUFFER(buffers[ANSWERS]), UINT(self->serial),
                             BUFFER(buffers[SURVIVORS]), BUFFER(buffers[SHAPE]),
                             BUFFER(buffers[STEP_ROWS]), BUFFER(buffers[STEP_EFFECTS]),
                             BUFFER(buffers[OFFSET_PHASES]), BUFFER(buffers[TURNS])),
                   err));
    return ask_for_answers(self, 2 * self->count * sizeof(uint32_t), err);
}

static Status try_offsets(Worker *worker, uint32_t *keys, const Step *step,
                          const Survivor *survivors, size_t count, Error *err)
{
    GpuWorker *self = gpu_of(worker);
    self->count = count;
    self->serial++;
    post(self, SURVIVORS, survivors, count * sizeof *survivors);
    post(self, SHAPE, &step->shape, sizeof step->shape);
    post(self, STEP_EFFECTS, step->effects, step->new_points * sizeof(TermEffects));
    post(self, OFFSET_PHASES, step->offset_phases,
         step->n_offsets * step->shape.n_blocks * sizeof(uint16_t));
    TRY(relay_run(&self->errand, try_on_device, err));
    self->kit.has_run_kernels = true; /* All three, by now. */
    const uint32_t *answers = self->host[ANSWERS];
    for (size_t i = 0; i < count; i++) {
        uint32_t words[SURVIVOR_WORDS], seal = self->serial + (keys[i] = answers[2 * i]);
        memcpy(words, &survivors[i], sizeof words);
        for (size_t j = 0; j < SURVIVOR_WORDS; j++)
            seal = SEAL_WITH(seal, words[j]);
        if (seal != answers[2 * i + 1] || keys[i] % KEY_NUMBERS >= survivors[i].n_offsets ||
            keys[i] >= bits_of(INFINITY))
            return wrong(err, "refined orbits are missing or altered");
    }
    const size_t spot = spot_among(self, count);
    uint32_t known;
    TRY(self->checker->try_offsets(self->checker, &known, step, &survivors[spot], 1, err));
    return known == keys[spot] ? STATUS_OK : wrong(err, "its refined orbits are not the CPU's");
}

static void close_worker(Worker *worker)
{
    Kit *kit = &gpu_of(worker)->kit;
    Relay *relay = &kit->session->relay;
    relay_hold(relay);
    kit_close(kit);
    relay_let_go(relay);
}

void gpu_worker_forget_kernels(const Session *session)
{
    program_forget_source(session, &SOURCE);
}

bool gpu_worker_is_lost(const Worker *worker)
{
    return kit_is_lost(&gpu_of(worker)->kit);
}

static Status fit_in_memory(size_t *sizes, const StagedPlan *plan, const Session *session,
                            Error *err)
{
    const uint64_t least_bytes = fill_sizes(sizes, plan) + LEAST_SCRATCH_BYTES;
    const uint64_t free_bytes = session_free_bytes(session);
    const uint64_t largest_bytes = session->device->largest_buffer_bytes;
    if (least_bytes > free_bytes || MAX(sizes[STEP_ROWS], sizes[SEED_ROWS]) > largest_bytes)
        return fail(err, STATUS_DEVICE_MEMORY,
                    "the search in stages needs %" PRIu64 " MiB, and may have %" PRIu64
                    " MiB in buffers of %" PRIu64,
                    (least_bytes >> 20) + 1, free_bytes >> 20, largest_bytes >> 20);
    sizes[SCRATCH] = (size_t)MIN(MIN(free_bytes - least_bytes + LEAST_SCRATCH_BYTES, largest_bytes),
                                 MOST_SCRATCH_BYTES);
    return STATUS_OK;
}

bool gpu_worker_fits(const StagedPlan *plan, const Session *session)
{
    size_t sizes[N_BUFFERS];
    Error ignored;
    return fit_in_memory(sizes, plan, session, &ignored) == STATUS_OK;
}

static Status open_worker(Worker **worker, const StagedPlan *plan, Session *session,
                          Worker *checker, Error *err)
{
    *worker = NULL;
    size_t sizes[N_BUFFERS];
    TRY(fit_in_memory(sizes, plan, session, err));
    Kit *kit;
    Status status = kit_open(&kit, session, sizeof(GpuWorker), err);
    GpuWorker *self = (GpuWorker *)kit;
    if (status == STATUS_OK) {
        self->worker = (Worker){take, find_seeds, try_offsets, close_worker};
        self->errand.kit = kit;
        self->plan = plan;
        self->checker = checker;
        self->channels = plan->channels;
        self->n_bins = plan->n_bins;
        memcpy(self->sizes, sizes, sizeof sizes);
        status = kit_run(kit, open_on_device, err);
    }
    if (status == STATUS_OK)
        *worker = &self->worker;
    else
        kit_close(kit);
    return status;
}

Status gpu_worker_open(Worker **worker, const StagedPlan *plan, Session *session, Worker *checker,
                       Error *err)
{
    relay_hold(&session->relay);
    const Status status = open_worker(worker, plan, session, checker, err);
    relay_let_go(&session->relay);
    return status;
}

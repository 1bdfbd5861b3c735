#include "pointing/seats.h"

#include "base/memory.h"
#include "clean/beam.h"
#include "opencl/guard.h"

#include <stdlib.h>
#include <string.h>

enum {
    USUAL_LANES = 2,
    /* On a device, where each has two threads. More would only queue for the driver. */
    MOST_USUAL_LANES = 4,
    /* Generous figures for one survey, beside its cleaned beam: on the host, and on a device. */
    HOST_BYTES = 256 << 20,
    HOST_BYTES_PER_SAMPLE = 64,
    DEVICE_BYTES = 512 << 20,
    DEVICE_BYTES_PER_SAMPLE = 256,
    BEAM_BYTES_PER_VALUE = 3,
};

Status device_choice_parse(void *field, const char *text, Error *err)
{
    DeviceChoice *choice = field;
    choice->is_listed = strcmp(text, "all") != 0;
    choice->numbers = 0;
    if (!choice->is_listed || strcmp(text, "none") == 0)
        return STATUS_OK;
    for (const char *part = text;; part++) {
        const size_t n_digits = strspn(part, "0123456789");
        const unsigned long number = strtoul(part, NULL, 10);
        part += n_digits;
        if (n_digits == 0 || number >= MAX_DEVICES || (*part && *part != ','))
            return fail(err, STATUS_BAD_VALUE,
                        "--devices: '%s' is not all, none, or numbers below %d such as 0,1", text,
                        MAX_DEVICES);
        choice->numbers |= (uint64_t)1 << number;
        if (!*part)
            return STATUS_OK;
    }
}

static Status fill_list(void *list, Error *err)
{
    return device_list_fill(list, err);
}

static Status release_nothing(void *argument, Error *err)
{
    (void)argument;
    (void)err;
    return STATUS_OK;
}

/* A list that a hung driver may yet write to is never freed. */
static Status list_devices(DeviceList **list, Error *err)
{
    Guard *guard;
    *list = NULL;
    TRY(guard_open(&guard, err));
    DeviceList *filled = allocate(1, sizeof *filled, err);
    const Status status =
        filled ? guard_run(guard, fill_list, filled, DEADLINE_WORK, err) : STATUS_NO_MEMORY;
    const bool is_lost = guard_is_lost(guard);
    guard_close(guard, release_nothing, NULL);
    if (status == STATUS_OK)
        *list = filled;
    else if (!is_lost)
        free(filled);
    return status; // NOLINT(clang-analyzer-unix.Malloc)
}

/* What the largest beam takes. */
typedef struct {
    uint64_t beam_bytes, host_bytes, device_bytes;
} Needs;

static Needs measure_needs(const BeamList *list, const SurveyOptions *options)
{
    uint64_t n_values = 0, n_samples = 0;
    for (size_t i = 0; i < list->count; i++) {
        n_values = MAX(n_values, list->beams[i].n_values);
        n_samples = MAX(n_samples, list->beams[i].n_samples);
    }
    const uint64_t factor = MAX(options->cleaning.downsample, 1);
    return (Needs){BEAM_BYTES_PER_VALUE * (n_values / factor),
                   HOST_BYTES + HOST_BYTES_PER_SAMPLE * (n_samples / factor),
                   DEVICE_BYTES + DEVICE_BYTES_PER_SAMPLE * (n_samples / factor)};
}

static void count_seats(SeatedDevice *seated, const Device *device, unsigned most_seats,
                        const DeviceChoice *choice, Needs needs, const EngineOptions *engine)
{
    const uint64_t limit = engine->device_memory_limit_bytes;
    const uint64_t bytes = limit ? MIN(limit, device->memory_bytes) : device->memory_bytes;
    const uint64_t n_fitting = bytes / (needs.beam_bytes + needs.device_bytes);
    seated->n_seats =
        choice->n_lanes ? choice->n_lanes : (unsigned)MAX(MIN(n_fitting, most_seats), 1);
    seated->seat_bytes = seated->n_seats > 1 ? bytes / seated->n_seats : limit;
    memcpy(seated->name, device->name, sizeof seated->name);
}

static Status choose_devices(Seating *seating, const DeviceList *list, const DeviceChoice *choice,
                             Needs needs, const EngineOptions *engine, const Caller *caller,
                             Error *err)
{
    if (list->count < MAX_DEVICES && choice->numbers >> list->count)
        return fail(err, STATUS_BAD_VALUE,
                    "--devices: the OpenCL devices here are 0 to %zu; see `periastron devices`",
                    list->count - 1);
    error_set(err, "no GPU among the OpenCL devices");
    const bool takes_any = engine->engine == ENGINE_OPENCL && !list->devices[0].is_gpu;
    for (size_t d = 0; d < list->count; d++) {
        const Device *device = &list->devices[d];
        if (choice->is_listed ? !(choice->numbers >> d & 1) : !device->is_gpu && !takes_any)
            continue;
        if (device_check(device, err) == STATUS_OK)
            seating->devices[seating->n_devices++].number = (int)d;
        else
            log_line(caller, LOG_WARN, "Device %zu, %s, is not used: %s", d, device->name,
                     err->text);
    }
    for (SeatedDevice *seated = seating->devices; seated < seating->devices + seating->n_devices;
         seated++) {
        const unsigned n_pairs = caller->n_threads / (2 * (unsigned)seating->n_devices);
        count_seats(seated, &list->devices[seated->number],
                    MIN(MAX(n_pairs, USUAL_LANES), MOST_USUAL_LANES), choice, needs, engine);
    }
    return seating->n_devices > 0 ? STATUS_OK : STATUS_DEVICE;
}

static Status find_devices(Seating *seating, const DeviceChoice *choice, Needs needs,
                           const EngineOptions *engine, const Caller *caller, Error *err)
{
    DeviceList *list;
    Status status = list_devices(&list, err);
    if (status == STATUS_OK)
        status = choose_devices(seating, list, choice, needs, engine, caller, err);
    free(list);
    if (status != STATUS_DEVICE)
        return status;
    const bool was_asked_for = choice->is_listed || engine->engine == ENGINE_OPENCL;
    if (was_asked_for && engine->no_fallback)
        return fail(err, status, "%s; --no-fallback forbids moving to the CPU", err->text);
    log_line(caller, was_asked_for ? LOG_WARN : LOG_INFO, "Surveying on the CPU: %s", err->text);
    return STATUS_OK;
}

Status seating_plan(Seating *seating, const DeviceChoice *choice, const BeamList *beams,
                    const SurveyOptions *options, const Caller *caller, Error *err)
{
    *seating = (Seating){0};
    const Needs needs = measure_needs(beams, options);
    if (options->engine.engine != ENGINE_CPU && (!choice->is_listed || choice->numbers))
        TRY(find_devices(seating, choice, needs, &options->engine, caller, err));
    const uint64_t limit_bytes = beam_host_limit_bytes((uint64_t)options->memory_limit_mib << 20);
    /* On the CPU a second beam fills the time in which the first uses only one thread. */
    const uint64_t n_fitting = limit_bytes / (needs.beam_bytes + needs.host_bytes);
    seating->n_cpu_seats =
        choice->n_lanes ? choice->n_lanes
                        : (unsigned)MAX(MIN(MIN(USUAL_LANES, caller->n_threads), n_fitting), 1);
    uint64_t n_lanes = seating->n_devices > 0 ? 0 : seating->n_cpu_seats;
    for (size_t d = 0; d < seating->n_devices; d++)
        n_lanes += seating->devices[d].n_seats;
    if (!choice->n_lanes)
        n_lanes = MIN(n_lanes, limit_bytes / needs.host_bytes);
    seating->n_lanes = (unsigned)MAX(MIN(n_lanes, beams->count), 1);
    seating->n_cpu_seats = MIN(seating->n_cpu_seats, seating->n_lanes);
    for (size_t d = 0; d < seating->n_devices && seating->n_lanes == 1; d++)
        seating->devices[d].seat_bytes = options->engine.device_memory_limit_bytes;
    seating->lane_mib = seating->n_lanes == 1
                            ? options->memory_limit_mib
                            : (uint32_t)MAX((limit_bytes >> 20) / seating->n_lanes, 1);
    return STATUS_OK;
}

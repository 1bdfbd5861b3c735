#ifndef PERIASTRON_POINTING_SEATS_H
#define PERIASTRON_POINTING_SEATS_H

#include "opencl/device.h"
#include "pointing/grouping.h"
#include "survey/plan.h"

/* How many beams are surveyed at once, where, and with how much memory each. */

typedef struct {
    bool is_listed;   /* Otherwise all usable GPUs are taken. */
    uint64_t numbers; /* A bit for each, as `periastron devices` counts. None is the CPU. */
    uint32_t n_lanes; /* On each; 0 to go by its memory and the threads. */
} DeviceChoice;

typedef struct {
    int number;
    char name[sizeof((Device *)0)->name];
    unsigned n_seats;
    uint64_t seat_bytes; /* Of its memory; 0 for all. */
} SeatedDevice;

typedef struct {
    SeatedDevice devices[MAX_DEVICES];
    size_t n_devices;
    unsigned n_cpu_seats;
    unsigned n_lanes;  /* Beams at once, which the host's memory may keep below the seats. */
    uint32_t lane_mib; /* Of the host's memory. */
} Seating;

/* Into a DeviceChoice, reads `all`, `none`, or numbers with commas between them. */
Status device_choice_parse(void *field, const char *text, Error *err);

Status seating_plan(Seating *seating, const DeviceChoice *choice, const BeamList *beams,
                    const SurveyOptions *options, const Caller *caller, Error *err);

#endif

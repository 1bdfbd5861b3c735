#ifndef PERIASTRON_CLEAN_BEAM_FIT_H
#define PERIASTRON_CLEAN_BEAM_FIT_H

#include "clean/beam.h"
#include "clean/passes.h"

/* Other programs may hold some of a device's memory, which shows only once we touch ours. */
#define BEAM_DEVICE_SHARE 0.8

/* How much of a beam a window holds. */
typedef struct {
    PassesShape shape;
    size_t n_part_batches;
    bool remembers; /* Whether the cleaner keeps its decisions between readings. */
    uint64_t bytes, spare_bytes, host_bytes, spare_host_bytes; /* As in BeamPlace. */
} BeamFit;

/* Within room_bytes of the device, or with NULL of the host. Where even the shortest part does not
 * fit: STATUS_DEVICE_MEMORY, or STATUS_BAD_VALUE. */
Status beam_fit(BeamFit *fit, const Observation *observation, const BeamOptions *options,
                bool has_bytes, const Device *device, uint64_t room_bytes, Error *err);

BeamPlace beam_fit_place(const BeamFit *fit, const Observation *observation, Session *session);

#endif

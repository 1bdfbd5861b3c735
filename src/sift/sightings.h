#ifndef PERIASTRON_SIFT_SIGHTINGS_H
#define PERIASTRON_SIFT_SIGHTINGS_H

#include "sift/footprint.h"

/* What all the beams saw, by frequency, to tell which signals are in too many of them. The sift
 * enters its rows, and a merge of surveys their candidates. */

typedef struct {
    double hz; /* The mean over the observation. */
    float excess, dm_pc_cm3;
    uint32_t beam;
    uint8_t n_harmonics;
    bool is_on_a_line; /* Not a mere fraction of a stronger one's frequency. */
} Sighting;

/* Starts zeroed but for the beams, which must come by their start. */
typedef struct {
    const SkyBeam *beams;
    size_t n_beams;
    Sighting *items;
    size_t count, capacity;
    bool has_full_results;
    /* Scratch: one for each beam, a list of those in use, and a copy to reorder. */
    Footstep *steps, *footprint;
    uint32_t *seen;
    size_t n_seen;
} Sightings;

Status sightings_add(Sightings *sightings, Sighting sighting, Error *err);
/* After the last is added. */
Status sightings_index(Sightings *sightings, Error *err);

typedef struct {
    Sighting head;            /* Its strongest row. */
    double spin_hz, reach_hz; /* Another beam may put its spin so far off. */
    bool is_dispersed;        /* Then only what has its DM can be the same signal. */
} Suspect;

bool sightings_show_interference(Sightings *sightings, const Suspect *suspect);

void sightings_free(Sightings *sightings);

bool beams_are_at_once(const SkyBeam *own, const SkyBeam *other);

#endif

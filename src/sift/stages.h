#ifndef PERIASTRON_SIFT_STAGES_H
#define PERIASTRON_SIFT_STAGES_H

#include "sift/comb.h"
#include "sift/sift.h"

/* What the stages of sift() share. Rows form groups within a result, groups join across the DMs of
 * a beam, and those join across beams. A group that joins no other leads a source. */

typedef struct {
    const SiftInput *input;
    SearchScope scope;
    double dm_pc_cm3; /* NAN if unknown. */
    double start_mjd; /* With the position, it tells beams apart. */
    double ra_rad, dec_rad, direction[3];
    uint32_t beam, date; /* Beams that overlap in time have one date. */
    double n_beam_sums;  /* Of all results of the beam. */
    EarthMotion motion;
    double floor_significance; /* Weaker rows than this may be missing. */
    bool
        is_on_a_line[MAX_ROWS]; /* The row is near a harmonic of its source, not a mere fraction. */
} SiftResult;

typedef struct {
    double spin_hz; /* As observed. */
    double rank, significance;
    uint32_t result;
    uint32_t leader; /* The group it has joined, or its own index. */
    uint8_t head_row, naming_row;
    Ratio ratio;
    uint8_t flags;
    bool is_settled;   /* Within the current stage. */
    bool is_detection; /* It leads a source of its beam, and stands out there. */
} Group;

typedef struct {
    SiftResult *results; /* By beam, then by DM. */
    size_t n_results, n_beams, n_dates;
    Group *groups; /* In the results' order. */
    size_t n_groups;
} Sifter;

/* An entry of an index of groups. */
typedef struct {
    double key;
    uint32_t group;
} GroupKey;

void group_keys_sort(GroupKey *keys, size_t count);

/* The first position in sorted keys whose key is at least this. */
size_t group_keys_find(const GroupKey *keys, size_t count, double key);

Tone group_head(const Sifter *sifter, const Group *group);

/* The rows of one result. */
typedef struct {
    Tone tones[MAX_ROWS];
    bool is_taken[MAX_ROWS]; /* By a stronger source. */
    size_t count;
    SearchScope scope;
} ToneList;

/* The strongest row of a source need not be at its spin frequency. Decides from the other rows
 * that are not taken. */
Ratio find_fundamental(const ToneList *list, const Tone *head);

/* The best row, not taken, that follows the head's track at this ratio, or NULL. */
const Tone *find_relative(const ToneList *list, const Tone *head, uint32_t up, uint32_t down);

/* Appends the groups of one result, and gives each row's group. */
void sift_result(Sifter *sifter, uint32_t result, uint32_t *group_of_row);

/* Joins groups first ... end - 1, which are those of one beam. */
Status sift_beam(Sifter *sifter, size_t first, size_t end, Error *err);

/* What a result says of its data. */
Observation result_observation(const ResultFacts *facts);

/* By their positions and DMs. */
bool can_be_one_pulsar(const SiftResult *a, const SiftResult *b);

/* Joins beams at one frequency, and marks the detections. */
Status sift_sky(Sifter *sifter, Error *err);

/* Joins those of different dates, by barycentric frequency and with room for an orbit. */
Status sift_days(Sifter *sifter, Error *err);

#endif

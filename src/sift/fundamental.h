#ifndef PERIASTRON_SIFT_FUNDAMENTAL_H
#define PERIASTRON_SIFT_FUNDAMENTAL_H

#include "sift/comb.h"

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

#endif

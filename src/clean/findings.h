#ifndef PERIASTRON_CLEAN_FINDINGS_H
#define PERIASTRON_CLEAN_FINDINGS_H

#include "model/series.h"

/* The interference that one reading of a beam has shown. */

enum { MASK_MAP_ROWS = 64, MASK_MAP_COLUMNS = 256, SKETCH_POINTS = 600 };

typedef struct {
    /* How many samples each cell has, and how many were masked. Row 0 has the highest channels. */
    double n_samples[MASK_MAP_ROWS][MASK_MAP_COLUMNS], n_masked[MASK_MAP_ROWS][MASK_MAP_COLUMNS];
    uint32_t n_rows, n_columns;
} MaskMap;

typedef struct {
    double hz;
    double z; /* Its power beyond the noise in the sum of all channels, as a fold counts it. */
} LineBin;

/* Periodic interference. */
typedef struct {
    ZapList ranges; /* Rising, and apart. */
    LineBin *bins;  /* Those within the ranges. */
    size_t n_bins, bins_capacity;
    double bin_hz;
    size_t n_narrow; /* The others are undispersed. */
    double width_hz; /* Of all together. */
    /* The highest power over the noise, in the sum of all channels or in a subband, within even
     * steps of the frequency's logarithm: among all bins, and those outside the ranges. */
    double hz[SKETCH_POINTS], power_db[SKETCH_POINTS], power_left_db[SKETCH_POINTS];
    size_t n_points;
} Lines;

typedef struct {
    MaskMap mask;
    Lines lines;
} Findings;

#endif

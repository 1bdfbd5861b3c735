#ifndef PERIASTRON_SCREEN_CPU_PLAN_H
#define PERIASTRON_SCREEN_CPU_PLAN_H

#include "screen/cpu/segments.h"

/* The shape and the tables of our own FFT. The padded series is R rows of C columns.
 * docs/cpu-engine.md derives the two passes and explains the names. */

enum {
    MIN_LOG_LENGTH = 8, /* Of the FFTs in either pass. */
};

/* A point on the unit circle. */
typedef struct {
    float re, im;
} Turn;

typedef struct {
    StoredSeries series;
    uint32_t n_rows, log_columns;
    /* A column's FFT is n_residues FFTs of 2^log_residue points, each wrapped from n_wraps pieces.
     */
    uint32_t n_residues, log_residue, n_wraps;
    size_t n_tiles, tile_bytes; /* A tile is a vector's worth of rows. */

    Turn *wrap_turns;   /* [n_residues]: the roots of unity. */
    Turn *column_turns; /* [residue][2^level + block] */
    Turn *row_turns;    /* [block], at any level, for row 0. */
    float *lane_turns;  /* [tile][level][re, im][lane]: each row's factor on row_turns. */
    uint32_t
        *row_places; /* [n_rows + 1]: where a column's FFT leaves each row; the last is row 0. */
    uint32_t *column_places; /* [n_columns]: the same for a row's FFT, and its own inverse. */
} Plan;

/* The vector pairs that an FFT works in. Its eighths are 512 bytes apart, or they would all compete
 * for one set of the nearest cache. */
static inline size_t padded_length(uint32_t log_length, size_t n_lanes)
{
    return ((size_t)1 << log_length) + 512 / n_lanes;
}

/* Fills all but `series`. The padded length must be a multiple of 2^(2 MIN_LOG_LENGTH). Whether or
 * not this succeeds, the plan is released with plan_free(). */
Status plan_init(Plan *plan, const Geometry *geometry, unsigned n_lanes, size_t sample_bytes,
                 Error *err);
void plan_free(Plan *plan);

#endif

#ifndef PERIASTRON_SCREEN_CPU_LOOPS_H
#define PERIASTRON_SCREEN_CPU_LOOPS_H

#include "base/inline.h"
#include "screen/cpu/plan.h"
#include "screen/cpu/transform.h"

#include <string.h>

/* What vector_transform.c and the loops of each vector width share. */

enum {
    TASK_COLUMNS = 256,
    SLICE_ROWS = 8, /* The column pass loads eight times this many rows at a time. */
    SLICE_PAIRS = 8 * SLICE_ROWS,
    BAND_ROWS = 64, /* The row pass takes this many at a time: a cache line of steps. */
    BAND_GAP = 32,  /* Spare places after each tile's steps, to keep tiles out of one cache set. */
};

/* One template on its way through both passes. */
typedef struct {
    const Plan *plan;
    const char *const *segments;
    /* The column pass's results, [tile][column][re, im][lane]. The row pass replaces each tile with
     * float32 powers, [column place][lane]. */
    char *tiles;
    uint8_t *steps;
    float mean, scale, steps_per_power;
} Pass;

typedef struct {
    unsigned n_lanes;
    bool has_float16;
    /* Transforms TASK_COLUMNS columns. Scratch holds the residues, a slice for each wrap and one
     * more, and the outbox. */
    void (*transform_columns)(const Pass *pass, size_t task, void *scratch);
    /* Transforms one band, or the lone middle row that follows the last, and returns the bits of
     * the largest power. Scratch holds one FFT and the band's steps. */
    uint32_t (*transform_rows)(const Pass *pass, size_t band, void *scratch);
} Loops;

extern const Loops loops_plain, loops_avx2, loops_avx512, loops_neon;

#endif

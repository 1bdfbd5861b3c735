#ifndef PERIASTRON_BANK_COVERAGE_H
#define PERIASTRON_BANK_COVERAGE_H

#include "bank/orbit_map.h"
#include "bank/point_tree.h"
#include "base/caller.h"
#include "model/bank.h"

/* Coverage is counted at the mismatch asked for, and at this share of it. */
#define TIGHT_MISMATCH_SHARE (2.0 / 3)

enum { LEVEL_ASKED, LEVEL_TIGHT, N_COVERAGE_LEVELS, COVERAGE_BANDS = 4 };

typedef struct {
    uint32_t n_signals, n_covered[N_COVERAGE_LEVELS];
} CoverageCount;

typedef struct {
    CoverageCount all;
    /* By period, in bands of equal ratio, and then by radius over the largest, in equal bands. */
    CoverageCount regions[COVERAGE_BANDS][COVERAGE_BANDS];
    /* Of the same signals, judged by the metric in place of the true mismatch. */
    CoverageCount by_metric;
} Coverage;

typedef struct {
    OrbitSpace space;
    double mismatch;
    uint32_t n_signals;
    uint64_t seed; /* Below 2^32, the signals are never among those that a bank was built from. */
} CoverageTest;

/* Draws test signals, and counts those that lose at most the mismatch at some template. */
Status bank_measure(Coverage *coverage, const Bank *bank, const CoverageTest *test,
                    const Caller *caller, Error *err);

/* A tree of the templates' points, for finding those nearest to a signal. */
Status bank_index(PointTree *tree, const Bank *bank, const OrbitMap *map, Error *err);

double coverage_share(const CoverageCount *count, int level);

/* Where band 0 ... COVERAGE_BANDS begins. */
double coverage_band_period_s(const OrbitSpace *space, int band);

/* The phase variance that costs this share of the power, if the phase errors are Gaussian. */
double variance_at_mismatch(double mismatch);

#endif

#ifndef PERIASTRON_CLI_CHECKS_AGREEMENT_H
#define PERIASTRON_CLI_CHECKS_AGREEMENT_H

#include "formats/result_file.h"

#include <stdio.h>

/* Whether two results could both come from honest searches of one task. docs/usage.md gives the
 * rules and their reasons. The answer is the same in either order. */

/* Twice what the original application's CPU and OpenCL versions are seen to differ by. */
#define DEFAULT_POWER_TOLERANCE 0.02

typedef struct {
    Result result;
    char lines[MAX_ROWS][ROW_TEXT_BYTES];
} ComparedResult;

/* Both print a line to `reasons` for each difference, calling the results A and B. `tolerance` is
 * the share of the larger by which two powers may differ. */
bool results_agree(const Result *a, const Result *b, double tolerance, FILE *reasons);
bool results_are_identical(const ComparedResult *a, const ComparedResult *b, FILE *reasons);

#endif

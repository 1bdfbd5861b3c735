#include "screen/precision.h"

/* With only a few rows to add up, roundings to float16 are not independent of each other. Nor are
 * they where the samples take few values, as they may unless they were whitened. */
enum { LEAST_COARSE_SAMPLES = 1 << 15 };

/* With a wider margin the extra finalists cost more than a fine screen. */
static const double WIDEST_COARSE_MARGIN = 0.02;

Precision precision_needed(const PrecisionFacts *facts)
{
    const bool coarse_serves = facts->is_whitened && facts->n_samples >= LEAST_COARSE_SAMPLES &&
                               facts->peak_power <= COARSE_PEAK_LIMIT &&
                               facts->coarse_margin_share <= WIDEST_COARSE_MARGIN &&
                               !facts->coarse_has_failed;
    return coarse_serves ? PRECISION_COARSE : PRECISION_FINE;
}

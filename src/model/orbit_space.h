#ifndef PERIASTRON_MODEL_ORBIT_SPACE_H
#define PERIASTRON_MODEL_ORBIT_SPACE_H

#include "base/status.h"
#include "model/delay.h"

typedef enum {
    SPREAD_UNIFORM, /* Even in angular frequency, in radius over the largest, and in phase. */
    SPREAD_METRIC,  /* Even in the metric: all signals that can be told apart count alike. */
} OrbitSpread;

/* An observation, and the orbits that its bank is to cover. See docs/bank.md. */
typedef struct {
    double duration_s;
    double f0_hz; /* The highest frequency at which the mismatch holds. */
    double min_period_s, max_period_s;
    double pulsar_mass, companion_mass; /* In solar masses: the lightest and the heaviest. */
    double alpha;                       /* The largest sine of the inclination. */
    OrbitSpread spread;
    double max_eccentricity; /* 0 for circles. Else even up to this, with any periastron. */
} OrbitSpace;

/* Einstein@Home's range of orbits. The caller sets duration_s. */
#define DEFAULT_ORBIT_SPACE                                                                        \
    ((OrbitSpace){.f0_hz = 400,                                                                    \
                  .min_period_s = 660,                                                             \
                  .max_period_s = 2700,                                                            \
                  .pulsar_mass = 1.2,                                                              \
                  .companion_mass = 1.6,                                                           \
                  .alpha = 0.5})

/* An observation may last this many of the shortest orbits. */
enum { MAX_ORBITS_OBSERVED = 16 };

/* STATUS_BAD_VALUE, with the reason, unless a bank can be built or measured for this space. */
Status orbit_space_check(const OrbitSpace *space, Error *err);

/* Of its bank's templates. */
static inline DelayKind orbit_space_kind(const OrbitSpace *space)
{
    return space->max_eccentricity > 0 ? DELAY_ECCENTRIC : DELAY_CIRCULAR;
}

/* The largest projected radius at this period, in light-seconds. */
double orbit_space_max_radius(const OrbitSpace *space, double period_s);

#endif

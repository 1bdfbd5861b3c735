#ifndef PERIASTRON_MODEL_DELAY_H
#define PERIASTRON_MODEL_DELAY_H

#include "model/geometry.h"

/* How a pulsar's motion shifts its pulses, whatever the form of that motion.
 *
 * The sign: a pulse that leaves at time E arrives at E - lead(E). So the lead, and with it the
 * "delay" of BRP4's resampler, is how much EARLIER a pulse arrives, and it grows while the pulsar
 * approaches. Times count from the first sample. */

typedef enum { DELAY_CIRCULAR, DELAY_ECCENTRIC, N_DELAY_KINDS } DelayKind;

enum {
    MAX_ORBIT_PARAMETERS = 5,
    MAX_ORBIT_TERMS = 6,
    TEMPLATE_TEXT_BYTES = 18 * MAX_ORBIT_PARAMETERS
};

/* Zeroed, it is no orbit. */
typedef struct {
    DelayKind kind;
    double terms[MAX_ORBIT_TERMS]; /* Only its model reads these. Unused ones are 0. */
} Orbit;

/* An orbit to try, whose parameters are float32 values. */
typedef Orbit Template;

/* The lead and its derivatives. Speeds are towards us, in units of c. */
typedef struct {
    double lead_s, speed, acceleration_per_s;
} Motion;

typedef struct {
    double speed, acceleration_per_s;
} MotionBounds;

typedef struct Resampler Resampler;

/* One form of motion. The functions below that have the same names give the contracts, as does
 * resampler_make(), and call the last four only for an orbit that moves. */
typedef struct {
    size_t n_parameters;
    const char *parameter_names[MAX_ORBIT_PARAMETERS];
    Orbit (*make)(const double *parameters);
    void (*parameters)(double *parameters, const Orbit *orbit);
    const char *(*fault)(const Orbit *orbit);
    Resampler (*resampler)(const Template *orbit, const Geometry *geometry);
    bool (*moves)(const Orbit *orbit);
    double (*lead_s)(const Orbit *orbit, double time_s);
    Motion (*motion)(const Orbit *orbit, double time_s);
    MotionBounds (*bounds)(const Orbit *orbit, double duration_s);
    Orbit (*for_timing)(const Orbit *orbit);
} DelayModel;

const DelayModel *delay_model(DelayKind kind);

/* From, and back to, the values that the model's parameter_names name. Returns their number. */
Orbit orbit_make(DelayKind kind, const double *parameters);
size_t orbit_parameters(double parameters[MAX_ORBIT_PARAMETERS], const Orbit *orbit);

/* Rounds the parameters to float32. */
Template template_make(DelayKind kind, const double *parameters);

/* The parameters, parted by blanks, with the digits that bring back a template. Returns `text`. */
const char *template_format(char text[TEMPLATE_TEXT_BYTES], const Template *orbit);

/* NULL if the search can use this orbit, or else the reason, such as "the period is zero". */
const char *orbit_fault(const Orbit *orbit);

/* False for an isolated pulsar, whatever its other parameters say. */
bool orbit_moves(const Orbit *orbit);

bool orbits_are_equal(const Orbit *a, const Orbit *b);

/* Equal, or both at rest. */
bool orbits_move_alike(const Orbit *a, const Orbit *b);

double orbit_lead_s(const Orbit *orbit, double time_s);
Motion orbit_motion(const Orbit *orbit, double time_s);

/* Sizes that are not passed between time 0 and duration_s. */
MotionBounds orbit_bounds(const Orbit *orbit, double duration_s);

/* The resampler starts a template's clock with the pulse that arrives first. This is the same
 * motion on the clock defined above, in the form that timing programs expect. */
Orbit orbit_for_timing(const Orbit *orbit);

#endif

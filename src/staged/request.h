#ifndef PERIASTRON_STAGED_REQUEST_H
#define PERIASTRON_STAGED_REQUEST_H

#include "model/geometry.h"
#include "model/orbit_space.h"

/* What a search in stages is asked to cover. See docs/staged-search.md. */
typedef struct {
    /* Its duration and top spin are not used. Periods of 0 stand for the default ones, which are
     * stretched for more than 300 s of data. */
    OrbitSpace space;
    bool is_space_alone; /* Otherwise the known kinds of binary are searched for too. */
    double depth;        /* Times the usual work. */
} StagedRequest;

#define LEAST_DEPTH 0.01
#define GREATEST_DEPTH 1000.0

StagedRequest staged_default_request(void);

/* The default range of orbits, as a bank can afford it for this duration. */
OrbitSpace stretched_orbit_space(double duration_s);

/* The request's range, filled in for a series. */
OrbitSpace staged_orbit_space(const StagedRequest *request, double duration_s, double top_spin_hz);

/* STATUS_BAD_VALUE, with the reason, for orbits that cannot be searched in such a series. */
Status staged_request_check(const StagedRequest *request, const Geometry *geometry, Error *err);

/* With a lower fitting_share, parts of the series are judged too. */
#define NEARLY_ALL_FIT 0.99

/* What a request comes to, for one shape of series. */
typedef struct {
    double work; /* Short FFTs in the first stage. */
    /* The share of the expected pulsars that the first stage has a template for: in segments of
     * any length, and over the whole series. */
    double coverage, coherent_coverage;
    double fitting_share; /* Those whose orbit a polynomial follows for the whole series. */
    double top_spin_hz, shortest_segment_s;
    uint64_t device_bytes;
} StagedOutlook;

#endif

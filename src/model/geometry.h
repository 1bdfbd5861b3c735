#ifndef PERIASTRON_MODEL_GEOMETRY_H
#define PERIASTRON_MODEL_GEOMETRY_H

#include "base/status.h"

/* How whitening learns the level of the noise at each frequency. */
typedef enum {
    NOISE_UNMEASURED,     /* The series is searched as it is. */
    NOISE_RUNNING_MEDIAN, /* BRP4's, in model/flatten.h. Zapped bins get seeded noise. */
    NOISE_SMOOTH_CURVE,   /* In model/redness.h. Zapped bins are emptied. */
} NoiseEstimate;

/* The flags that decide a result. */
typedef struct {
    double f0_hz;       /* -f: the highest spin frequency. */
    double false_alarm; /* -A */
    double padding;     /* -P */
    uint32_t box; /* -B: the width of the running median, and twice the lowest bin searched. */
    NoiseEstimate noise;
    /* If not 0, the padded length itself, in place of `padding`. */
    uint32_t padded_length;
} SearchSettings;

static inline bool settings_flatten_spectrum(const SearchSettings *settings)
{
    return settings->noise == NOISE_SMOOTH_CURVE ||
           (settings->noise == NOISE_RUNNING_MEDIAN && settings->box > 0);
}

#define DEFAULT_SEARCH_SETTINGS                                                                    \
    ((SearchSettings){.f0_hz = 250, .false_alarm = 0.04, .padding = 1, .box = 1000})

/* The lengths and bin ranges of one search. docs/search.md defines each. */
typedef struct {
    uint32_t n_samples;     /* N */
    uint32_t padded_length; /* M */
    uint32_t n_bins;        /* K */
    uint32_t edge;          /* No bin below this is searched. */
    uint32_t top;           /* Spin bins lie below this. */
    uint32_t end;           /* The highest harmonic's bin lies below this. */
    double sample_time_s;
    double padded_duration_s; /* T */
} Geometry;

/* STATUS_BAD_VALUE if the box is wider than the spectrum. */
Status geometry_init(Geometry *geometry, const SearchSettings *settings, uint32_t n_samples,
                     double sample_time_s, Error *err);

bool geometries_are_equal(const Geometry *a, const Geometry *b);

/* True for 2^n and 3 * 2^n, the lengths that our own FFTs take. */
bool length_is_tuned(uint32_t length);

/* The least such length that is at least `length`. */
uint32_t next_tuned_length(uint32_t length);

#endif

/* Only the four operations and the square root lead to a path, and these round alike everywhere. */
#include "model/eccentric.h"
#include "model/resample.h"

/* How far a straight line between knots may stray from the orbit, in samples. */
static const double KNOT_ERROR = 1.0 / 64;

static UnsignedWide fixed_turns(double turns)
{
    /* A tiny negative number would round up to a whole turn. */
    return (UnsignedWide)ldexp(fmin(turns - floor(turns), 1 - 0x1p-53), 64);
}

static int choose_knots(const Template *orbit, double sample_time_s)
{
    const double bend = orbit_bounds(orbit, 0).acceleration_per_s * sample_time_s;
    int log2_samples = LOG2_FARTHEST_KNOTS;
    while (log2_samples > LOG2_CLOSEST_KNOTS && ldexp(bend, 2 * log2_samples) > 8 * KNOT_ERROR)
        log2_samples--;
    return log2_samples;
}

static KeplerPath make_path(const Template *orbit, double sample_time_s)
{
    const Circle circle = circle_of(orbit);
    const Ellipse ellipse = ellipse_of(orbit);
    const double e = ellipse.eccentricity;
    const unsigned w = (unsigned)(fixed_turns(ellipse.periastron_rad / (2 * PI)) >> 32);
    int exponent;
    const double amplitude = frexp(circle.radius_lt_s / sample_time_s, &exponent);
    const int shift = 2 * KEPLER_ONE_BITS - KEPLER_DELAY_BITS - exponent;
    KeplerPath path = {
        .first_anomaly = fixed_turns(first_mean_anomaly_rad(orbit) / (2 * PI)),
        .anomaly_step = fixed_turns(sample_time_s / circle.period_s),
        .eccentricity = (int)ldexp(e, KEPLER_ONE_BITS),
        .eccentricity_turns = (int)ldexp(e / (2 * PI), 32),
        .cosine_part = (int)(-amplitude * (double)kepler_sine(w)),
        .sine_part = (int)(-amplitude * (double)kepler_cosine(w) * sqrt(1 - e * e)),
        .part_shift = MIN(MAX(shift, 0), 63),
        .log2_knot_samples = choose_knots(orbit, sample_time_s),
    };
    const unsigned u = kepler_anomaly(path, (unsigned)(path.first_anomaly >> 32));
    path.first_delay = kepler_lead(path, u);
    return path;
}

int64_t eccentric_position(const KeplerPath *path, uint32_t i)
{
    const uint32_t knot = i >> path->log2_knot_samples;
    return (int64_t)i +
           kepler_offset(kepler_knot_delay(*path, knot), kepler_knot_delay(*path, knot + 1),
                         (int)(i - (knot << path->log2_knot_samples)), path->log2_knot_samples);
}

/* Walks down from the end, in strides that cannot pass a position inside the data. */
static uint32_t count_valid(const KeplerPath *path, uint32_t n_samples)
{
    const int64_t last = (int64_t)n_samples - 1;
    for (int64_t i = last; i > 0;) {
        const int64_t excess = eccentric_position(path, (uint32_t)i) - last;
        if (excess < 0)
            return (uint32_t)i;
        i -= MAX(1, excess * 7 / 8);
    }
    return 0;
}

Resampler eccentric_resampler(const Template *orbit, const Geometry *geometry)
{
    const KeplerPath path = make_path(orbit, geometry->sample_time_s);
    return (Resampler){.n_samples = geometry->n_samples,
                       .n_valid = count_valid(&path, geometry->n_samples),
                       .kind = DELAY_ECCENTRIC,
                       .path = path};
}

/* The recipe that undoes an eccentric orbit. It uses only whole numbers, so every processor gives
 * the same indices. The host includes this file as C. docs/search.md gives the definition. */

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__) /* Offline, only the second. */
typedef long Wide;
typedef ulong UnsignedWide;
#define KEPLER_FUNCTION
#else
typedef long long Wide;
typedef unsigned long long UnsignedWide;
#define KEPLER_FUNCTION static inline
#endif

/* Angles count 2^-32 turns, pure numbers 2^-30, and delays 2^-16 samples. */
enum {
    KEPLER_ONE_BITS = 30,
    KEPLER_QUARTER_TURN = 1 << 30,
    KEPLER_DELAY_BITS = 16,
    /* The delay is computed at knots, and runs straight between them. */
    LOG2_CLOSEST_KNOTS = 5,
    LOG2_FARTHEST_KNOTS = 14,
};

/* One template, made ready for one series. */
typedef struct {
    UnsignedWide first_anomaly, anomaly_step; /* The mean anomaly, in 2^-64 turns. */
    Wide first_delay;
    int eccentricity;
    int eccentricity_turns; /* The same over 2 pi, as an angle. */
    /* The delay is cosine_part * cos(u) + sine_part * sin(u) at the eccentric anomaly u, shifted
     * right by part_shift, less first_delay. */
    int cosine_part, sine_part, part_shift;
    int log2_knot_samples;
} KeplerPath;

/* Taylor's series over a quarter turn, which is right to a few units. */
KEPLER_FUNCTION Wide kepler_sine(unsigned int angle)
{
    const Wide quarter = KEPLER_QUARTER_TURN;
    const Wide from_crest = (Wide)(angle + KEPLER_QUARTER_TURN) - 2 * quarter;
    const Wide x = quarter - (from_crest < 0 ? -from_crest : from_crest);
    const Wide square = x * x >> KEPLER_ONE_BITS;
    Wide sum = -3864 + (60 * square >> KEPLER_ONE_BITS);
    sum = 172272 + (sum * square >> KEPLER_ONE_BITS);
    sum = -5026995 + (sum * square >> KEPLER_ONE_BITS);
    sum = 85569306 + (sum * square >> KEPLER_ONE_BITS);
    sum = -693598668 + (sum * square >> KEPLER_ONE_BITS);
    sum = 1686629713 + (sum * square >> KEPLER_ONE_BITS);
    return sum * x >> KEPLER_ONE_BITS;
}

KEPLER_FUNCTION Wide kepler_cosine(unsigned int angle)
{
    return kepler_sine(angle + KEPLER_QUARTER_TURN);
}

/* Newton's method on Kepler's equation. Over the first half turn it cannot overshoot from above,
 * and the second half mirrors the first. */
KEPLER_FUNCTION unsigned int kepler_anomaly(KeplerPath path, unsigned int mean_anomaly)
{
    const Wide one = 1 << KEPLER_ONE_BITS, half_turn = 2 * (Wide)KEPLER_QUARTER_TURN;
    const Wide mean = mean_anomaly > half_turn ? 0U - mean_anomaly : mean_anomaly;
    Wide u = mean + path.eccentricity_turns;
    u = u < half_turn ? u : half_turn;
    Wide step = one;
    for (int tries = 0; tries < 16 && step > 1024; tries++) {
        const Wide excess =
            (u - mean) * one - path.eccentricity_turns * kepler_sine((unsigned int)u);
        const Wide slope =
            one - (path.eccentricity * kepler_cosine((unsigned int)u) >> KEPLER_ONE_BITS);
        step = excess / slope;
        u -= step;
    }
    return mean_anomaly > half_turn ? 0U - (unsigned int)u : (unsigned int)u;
}

KEPLER_FUNCTION Wide kepler_lead(KeplerPath path, unsigned int u)
{
    return (path.cosine_part * kepler_cosine(u) + path.sine_part * kepler_sine(u)) >>
           path.part_shift;
}

/* Held to 2^30 samples either way, which is past the end of any series. */
KEPLER_FUNCTION Wide kepler_knot_delay(KeplerPath path, unsigned int knot)
{
    const UnsignedWide output = (UnsignedWide)knot << path.log2_knot_samples;
    const unsigned int u = kepler_anomaly(
        path, (unsigned int)((path.first_anomaly + output * path.anomaly_step) >> 32));
    const Wide delay = kepler_lead(path, u) - path.first_delay;
    const Wide most = (Wide)1 << (30 + KEPLER_DELAY_BITS);
    return delay > most ? most : delay < -most ? -most : delay;
}

/* From an output to its source, which may lie outside the series. The output lies `past_knot`
 * samples after a knot with the delay `before`, and the next has `after`. */
KEPLER_FUNCTION int kepler_offset(Wide before, Wide after, int past_knot, int log2_knot_samples)
{
    const Wide half_sample = 1 << (KEPLER_DELAY_BITS - 1);
    return (
        int)(((half_sample - before) * (1 << log2_knot_samples) - (after - before) * past_knot) >>
             (KEPLER_DELAY_BITS + log2_knot_samples));
}

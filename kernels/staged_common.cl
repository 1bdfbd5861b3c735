/* The arithmetic that the CPU's loops and the kernels share, so that both give the same bits. It
 * follows staged_phasors.cl, and keeps to its rules. A C file defines the macros below too. */

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define GLOBAL global
#define TAPS local
#define UNROLL _Pragma("unroll")
#endif

SHARED Phasors turned_back_a_quarter(Phasors a)
{
    const Phasors product = {a.im, -a.re};
    return product;
}

SHARED Lanes power_of(Phasors a)
{
    return a.re * a.re + a.im * a.im;
}

SHARED Phasors load_phasors(GLOBAL const float *row, size_t row_length)
{
    const Phasors value = {*(GLOBAL const Lanes *)row, *(GLOBAL const Lanes *)(row + row_length)};
    return value;
}

SHARED void store_phasors(GLOBAL float *row, size_t row_length, Phasors value)
{
    *(GLOBAL Lanes *)row = value.re;
    *(GLOBAL Lanes *)(row + row_length) = value.im;
}

SHARED unsigned int turn_of(unsigned int phase)
{
    return (phase + (1U << 23)) >> 24;
}

/* The bin, counted from a channel's centre, that goes to this place before the inverse FFT. */
SHARED int bin_at_place(unsigned int place, unsigned int n_points)
{
    unsigned int bin = 0;
    for (unsigned int bit = 1; bit < n_points; bit *= 2)
        bin = 2 * bin + ((place & bit) != 0);
    return (int)bin - (2 * bin < n_points ? 0 : (int)n_points);
}

/* Turns bins into samples, in place. roots[j] is j / (2 MOST_POINTS) of a turn. Each sample stands
 * for the middle of its stretch of time, if the bins were first turned by half_sample_root(). */
SHARED void transform_channel(GLOBAL float *rows, size_t row_length, unsigned int n_points,
                              GLOBAL const Phasor *roots)
{
    for (unsigned int reach = 1; reach < n_points; reach *= 2)
        for (unsigned int j = 0; j < reach; j++) {
            const Phasor root = roots[(size_t)j * (MOST_POINTS / reach)];
            for (size_t low = j; low < n_points; low += (size_t)2 * reach) {
                GLOBAL float *first = rows + 2 * low * row_length;
                GLOBAL float *second = first + (size_t)2 * reach * row_length;
                const Phasors a = load_phasors(first, row_length);
                const Phasors b = turned(load_phasors(second, row_length), root.re, root.im);
                store_phasors(first, row_length, plus(a, b));
                store_phasors(second, row_length, minus(a, b));
            }
        }
}

SHARED Phasor half_sample_root(int bin, unsigned int n_points, GLOBAL const Phasor *roots)
{
    return roots[((unsigned int)bin * (MOST_POINTS / n_points)) % (2 * MOST_POINTS)];
}

/* ---- The first stage ---- */

/* Where one sample of an FFT comes from, and what undoes the template's phase there. */
typedef struct {
    unsigned int offset;
    Phasor turn;
} Tap;

/* A template's effect at one sample. */
typedef struct {
    unsigned int phase;
    float rate;
} Drift;

SHARED Drift seed_drift(GLOBAL const SeedTemplate *orbit, GLOBAL const TermEffects *effects)
{
    Drift drift = {0, 0};
    UNROLL
    for (int n = 0; n < SEED_TERMS; n++) {
        drift.phase += (unsigned int)orbit->terms[n] * effects->phases[n];
        drift.rate += (float)orbit->terms[n] * effects->rates[n];
    }
    return drift;
}

/* For values up to 2^14, and divisors up to 32. */
SHARED unsigned int small_quotient(unsigned int value, unsigned int divisor)
{
    return (unsigned int)(int)(((float)(int)value + 0.5F) * (1.0F / (float)(int)divisor));
}

/* Harmonic h of a lane takes h FFTs, of which this is the one numbered `part`. */
SHARED Tap seed_tap(Drift drift, SeedLayout layout, unsigned int h, unsigned int part,
                    unsigned int segment, unsigned int point, GLOBAL const Phasor *turns)
{
    const unsigned int before = 2 * h * layout.margin;
    const unsigned int shifted =
        (unsigned int)(int)(drift.rate * ((float)(int)h * (1.0F / ROW_HOP_BINS)) +
                            ((float)(int)before + 0.5F));
    const unsigned int channel = shifted + 2 * part + 1, lane = small_quotient(channel, 2 * h);
    const unsigned int plane = h * (h - 1) + channel - 2 * h * lane;
    const unsigned int row = 2 * (plane * layout.n_points + segment * SEED_POINTS + point);
    const unsigned int phase = ((shifted - before) * (2 * point + 1) << 29) - h * drift.phase;
    const Tap tap = {row * layout.row_length + lane, turns[turn_of(phase)]};
    return tap;
}

SHARED void transform_four(Phasors *out, Phasors a, Phasors b, Phasors c, Phasors d)
{
    const Phasors even = plus(a, c), odd = plus(b, d);
    const Phasors across = minus(a, c), askew = turned_back_a_quarter(minus(b, d));
    out[0] = plus(even, odd);
    out[1] = plus(across, askew);
    out[2] = minus(even, odd);
    out[3] = minus(across, askew);
}

/* The cosine of n 32nds of a turn. It is always called with a constant. */
SHARED float cosine_32(int n)
{
    const int folded = n % 32 > 16 ? 32 - n % 32 : n % 32, m = folded > 8 ? 16 - folded : folded;
    const float size = m == 0   ? 1.0F
                       : m == 1 ? 0.98078528F
                       : m == 2 ? 0.92387953F
                       : m == 3 ? 0.83146961F
                       : m == 4 ? 0.70710678F
                       : m == 5 ? 0.55557023F
                       : m == 6 ? 0.38268343F
                       : m == 7 ? 0.19509032F
                                : 0.0F;
    return folded > 8 ? -size : size;
}

SHARED Phasors turned_back_32(Phasors a, int n)
{
    if (n == 0)
        return a;
    if (n == 8)
        return turned_back_a_quarter(a);
    return turned(a, cosine_32(n), cosine_32(n + 8));
}

/* The powers in the middle half of a channel, at every bin and half-way between bins. */
SHARED void seed_powers(Lanes *powers, GLOBAL const float *rows, size_t row_length,
                        TAPS const Tap *taps)
{
    Phasors eights[4][8], bins[LANE_BINS + 1];
    UNROLL
    for (int residue = 0; residue < 4; residue++) {
        Phasors x[8], even[4], odd[4];
        UNROLL
        for (int j = 0; j < 8; j++) {
            const Tap tap = taps[4 * j + residue];
            x[j] = turned(load_phasors(rows + tap.offset, row_length), tap.turn.re, tap.turn.im);
        }
        transform_four(even, x[0], x[2], x[4], x[6]);
        transform_four(odd, x[1], x[3], x[5], x[7]);
        UNROLL
        for (int j = 0; j < 4; j++) {
            const Phasors other = turned_back_32(odd[j], 4 * j);
            eights[residue][j] = turned_back_32(plus(even[j], other), residue * j);
            eights[residue][j + 4] = turned_back_32(minus(even[j], other), residue * (j + 4));
        }
    }
    UNROLL
    for (int j = 0; j < 8; j++) {
        Phasors out[4];
        transform_four(out, eights[0][j], eights[1][j], eights[2][j], eights[3][j]);
        bins[j] = out[3];
        bins[j + 8] = out[0];
        if (j == 0)
            bins[LANE_BINS] = out[1];
    }
    UNROLL
    for (size_t j = 0; j < LANE_BINS; j++) {
        powers[2 * j] = power_of(bins[j]);
        powers[2 * j + 1] = power_of(minus(bins[j], bins[j + 1])) * 0.5F;
    }
}

/* A lane has one cell for each power of its top harmonic. This is the power of harmonic h that
 * belongs to a cell, among those of all the harmonics. */
SHARED unsigned int power_of_cell(unsigned int cell, unsigned int h, unsigned int n_harmonics)
{
    const unsigned int nearest = small_quotient(cell * h + (n_harmonics - 1) / 2, n_harmonics);
    return LOWER_POWERS(h) + (nearest < SEED_POINTS * h ? nearest : SEED_POINTS * h - 1);
}

/* ---- The steps ---- */

/* By how much a survivor's mean frequency turns the phase in half a sample of a channel. */
#define HALF_SAMPLE_PHASE(survivor, n_points)                                                      \
    (((unsigned int)(survivor).bin * 65536U + (unsigned int)(survivor).bin_fraction) *             \
     (32768U / (n_points)))
#define OFFSET_TURN(phase, h) ((((phase) * (h) + 128U) >> 8) % N_TURNS)

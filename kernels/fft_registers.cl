/* Small FFTs within one work item, of inputs v[n] times beta^n for any beta of modulus 1. Wrapping
 * beta into the butterflies makes the twiddles between the stages of a long FFT almost free.
 *
 * Input is in natural order; output k is at REVERSED(k). A length needs half as many twiddles:
 * src/screen/gpu/twiddles.c says which. */

#define REVERSED(k, log2_n)                                                                        \
    ((((k)&1) << 4 | ((k)&2) << 2 | ((k)&4) | ((k)&8) >> 2 | ((k)&16) >> 4) >> (5 - (log2_n)))

/* a + w b and a - w b, in six multiply-adds. */
void butterfly(float2 *a, float2 *b, float2 w)
{
    const float2 sum = (float2)(mad(w.x, (*b).x, mad(-w.y, (*b).y, (*a).x)),
                                mad(w.x, (*b).y, mad(w.y, (*b).x, (*a).y)));
    *b = (float2)(mad(2.0f, (*a).x, -sum.x), mad(2.0f, (*a).y, -sum.y));
    *a = sum;
}

float2 times_minus_i(float2 value)
{
    return (float2)(value.y, -value.x);
}

/* A macro, so that every loop has constant bounds and the arrays stay in registers. */
#define TWISTED_FFT(v, log2_n, twiddles)                                                           \
    UNROLL                                                                                         \
    for (int stage = 0; stage < (log2_n); stage++) {                                               \
        UNROLL                                                                                     \
        for (int pair = 0; pair < (1 << (log2_n)) / 2; pair++) {                                   \
            const int log2_span = (log2_n)-1 - stage, block = pair >> log2_span;                   \
            const int low = pair + (block << log2_span);                                           \
            const float2 w = (twiddles)[((1 << stage) + block) / 2];                               \
            butterfly((v) + low, (v) + low + (1 << log2_span), block & 1 ? times_minus_i(w) : w);  \
        }                                                                                          \
    }

/* The twiddles for 16 points. `powers` holds beta^8, beta^4, beta^2 and beta. */
void expand_twiddles(float2 *twiddles, float8 powers)
{
    const float root_half = 0.70710678119f, cosine = 0.92387953251f, sine = 0.38268343237f;
    twiddles[0] = powers.s01;
    twiddles[1] = powers.s23;
    twiddles[2] = powers.s45;
    twiddles[3] = (float2)(powers.s5 + powers.s4, powers.s5 - powers.s4) * root_half;
    twiddles[4] = powers.s67;
    twiddles[5] = (float2)(powers.s7 + powers.s6, powers.s7 - powers.s6) * root_half;
    twiddles[6] = complex_product(powers.s67, (float2)(cosine, -sine));
    twiddles[7] = complex_product(powers.s67, (float2)(sine, -cosine));
}

float8 four_products(float8 a, float8 b)
{
    return (float8)(complex_product(a.s01, b.s01), complex_product(a.s23, b.s23),
                    complex_product(a.s45, b.s45), complex_product(a.s67, b.s67));
}

float power_of(float2 bin)
{
    return mad(bin.x, bin.x, bin.y * bin.y);
}

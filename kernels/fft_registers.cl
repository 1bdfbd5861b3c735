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

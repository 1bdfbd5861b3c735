/* The FFT's second pass, fused with the parting of paired columns before it and the powers after.
 * A group transforms row r in three stages of 16 points, and gets the bins r + n_rows * k. The
 * upper half of those mirror row n_rows - r, so only half of the rows are transformed. */

#define POWER_ROW_LENGTH (ROW_LENGTH / 2)

/* `powers` holds beta^8, beta^4, beta^2 and beta. */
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

/* Both the padding and the shuffle keep the last stage's reads on different memory banks. */
#if PADDED_EXCHANGE
#define ROW_EXCHANGE_SIZE (16 * 257)
#define ROW_PLACE(high, middle, low) ((high)*257 + (middle)*16 + (low))
#else
#define ROW_EXCHANGE_SIZE (16 * 256)
#define ROW_PLACE(high, middle, low) ((high)*256 + (middle)*16 + ((low) ^ (high)))
#endif

/* Bin b goes to row b % n_rows and column b / n_rows of `powers`; the last bin, M / 2, to the end
 * of the extra row n_rows. */
KERNEL(GROUP_SIZE)
fft_rows(global const Stored *restrict rows, uint in_stride, global Stored *restrict powers,
         uint out_stride, uint n_rows, global const float8 *restrict row_betas,
         global const float8 *restrict lane_betas)
{
    local float2 exchange[ROW_EXCHANGE_SIZE];
    const uint row = get_group_id(0), mirror_row = n_rows - row;
    const uint lane = get_local_id(0), high = lane / 16, low = lane % 16;
    global const Stored *in = OWN_PART(rows, in_stride) + (lane & ~1U);
    global const Stored *direct = in + row * ROW_LENGTH;
    global const Stored *mirrored = in + (row == 0 ? 0 : mirror_row) * ROW_LENGTH;
    global const float8 *betas = row_betas + 3 * row;

    /* Twice the even column's transform, or 2i times the odd one's. */
    const float2 signs = lane & 1 ? (float2)(-1.0f, 1.0f) : (float2)(1.0f, -1.0f);
    float2 v[16], twiddles[8];
    UNROLL
    for (uint n = 0; n < 16; n++)
        v[n] = mad(load_pair(mirrored + 256 * n), signs, load_pair(direct + 256 * n));
    expand_twiddles(twiddles, betas[0]);
    TWISTED_FFT(v, 4, twiddles)
    UNROLL
    for (uint k = 0; k < 16; k++)
        exchange[ROW_PLACE(k, high, low)] = v[REVERSED(k, 4)];
    expand_twiddles(twiddles, four_products(betas[1], lane_betas[16 * high]));
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL
    for (uint n = 0; n < 16; n++)
        v[n] = exchange[ROW_PLACE(high, n, low)];
    TWISTED_FFT(v, 4, twiddles)
    UNROLL
    for (uint k = 0; k < 16; k++) /* The places just read, so no barrier is needed first. */
        exchange[ROW_PLACE(high, k, low)] = v[REVERSED(k, 4)];
    expand_twiddles(twiddles, four_products(betas[2], lane_betas[lane]));
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL
    for (uint n = 0; n < 16; n++) {
        const float2 value = exchange[ROW_PLACE(low, high, n)];
        v[n] = n & 1 ? times_minus_i(value) : value;
    }
    TWISTED_FFT(v, 4, twiddles)

    global Stored *out = OWN_PART(powers, out_stride);
    global Stored *rising = out + row * POWER_ROW_LENGTH + lane;
    global Stored *falling = out + mirror_row * POWER_ROW_LENGTH + (GROUP_SIZE - 1 - lane);
    UNROLL
    for (uint k = 0; k < 16; k++) {
        const float2 bin = v[REVERSED(k, 4)];
        const float power = mad(bin.x, bin.x, bin.y * bin.y);
        if (k < 8)
            STORE_ONE(k == 0 && row + lane == 0 ? 0.0f : power, rising + 256 * k);
        else if (mirror_row != row)
            STORE_ONE(power, falling + 256 * (15 - k));
    }
}

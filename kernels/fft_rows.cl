/* The FFT's second pass, fused with the parting of paired columns before it and the powers after.
 * A group transforms row r in three stages of 16 points, and gets the bins r + N_ROWS * k. The
 * upper half of those mirror row N_ROWS - r, so only half of the rows are transformed. */

/* A place holds two neighbouring points. The shuffle keeps the last stage's reads on different
 * memory banks. */
#define ROW_PLACE(high, middle, low) ((high)*128 + (middle)*8 + ((low) ^ (high) / 2))

/* Each work item has two transforms of 16 points at each stage, one of even and one of odd columns.
 *
 * Bin b goes to row b % N_ROWS and column b / N_ROWS of `powers`; the last bin, M / 2, to the end
 * of the extra row N_ROWS. */
KERNEL(ROW_GROUP_SIZE)
fft_rows(global const Stored *restrict rows, uint in_stride, global Stored *restrict powers,
         uint out_stride, global const float8 *restrict row_betas,
         global const float8 *restrict lane_betas)
{
    local float4 exchange[ROW_LENGTH / 2];
    const uint row = get_group_id(0), mirror_row = N_ROWS - row;
    const uint lane = get_local_id(0), high = lane / 8, low = lane % 8;
    global const Stored *in = OWN_PART(rows, in_stride) + 2 * lane;
    global const Stored *direct = in + row * ROW_LENGTH;
    global const Stored *mirrored = in + (row == 0 ? 0 : mirror_row) * ROW_LENGTH;
    global const float8 *betas = row_betas + 3 * row;

    float2 even[16], odd[16], twiddles[8];
    UNROLL
    for (uint n = 0; n < 16; n++) {
        const float2 a = load_pair(direct + 256 * n), b = load_pair(mirrored + 256 * n);
        even[n] = (float2)(a.x + b.x, a.y - b.y);
        odd[n] = (float2)(a.y + b.y, b.x - a.x);
    }
    expand_twiddles(twiddles, betas[0]);
    TWISTED_FFT(even, 4, twiddles)
    TWISTED_FFT(odd, 4, twiddles)
    UNROLL
    for (uint k = 0; k < 16; k++)
        exchange[ROW_PLACE(k, high, low)] = (float4)(even[REVERSED(k, 4)], odd[REVERSED(k, 4)]);
    expand_twiddles(twiddles, four_products(betas[1], lane_betas[16 * high]));
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL
    for (uint n = 0; n < 16; n++) {
        const float4 two = exchange[ROW_PLACE(high, n, low)];
        even[n] = two.lo;
        odd[n] = two.hi;
    }
    TWISTED_FFT(even, 4, twiddles)
    TWISTED_FFT(odd, 4, twiddles)
    UNROLL
    for (uint k = 0; k < 16; k++) /* The places just read, so no barrier is needed first. */
        exchange[ROW_PLACE(high, k, low)] = (float4)(even[REVERSED(k, 4)], odd[REVERSED(k, 4)]);
    const float8 even_betas = four_products(betas[2], lane_betas[2 * lane]);
    const float8 odd_betas = four_products(betas[2], lane_betas[2 * lane + 1]);
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL
    for (uint n = 0; n < 8; n++) {
        const float4 a = exchange[ROW_PLACE(2 * low, high, n)];
        const float4 b = exchange[ROW_PLACE(2 * low + 1, high, n)];
        even[2 * n] = a.lo;
        even[2 * n + 1] = a.hi;
        odd[2 * n] = b.lo;
        odd[2 * n + 1] = b.hi;
    }
    expand_twiddles(twiddles, even_betas);
    TWISTED_FFT(even, 4, twiddles)
    expand_twiddles(twiddles, odd_betas);
    TWISTED_FFT(odd, 4, twiddles)
    if (row + lane == 0)
        even[0] = 0.0f;

    global Stored *out = OWN_PART(powers, out_stride);
    global Stored *rising = out + (row * POWER_ROW_LENGTH + 2 * lane);
    global Stored *falling = out + (mirror_row * POWER_ROW_LENGTH + 254 - 2 * lane);
    UNROLL
    for (uint k = 0; k < 16; k++) {
        const float2 two = (float2)(power_of(even[REVERSED(k, 4)]), power_of(odd[REVERSED(k, 4)]));
        if (k < 8)
            store_pair(two, rising + 256 * k);
        else if (mirror_row != row)
            store_pair(two.yx, falling + 256 * (15 - k));
    }
}

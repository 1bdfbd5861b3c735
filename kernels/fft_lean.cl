/* Both passes of the FFT again, with 16 points to a work item and 16 KiB of local memory, for GPUs
 * that have few registers. They read and write what fft_columns.cl and fft_rows.cl do. */

/* Transposes among the 2^log2_n work items that lie `step` apart. The one in place p gets the
 * outputs p, p + 2^log2_n and so on of all of them, each as the inputs of one further FFT. Work
 * items that read together want different outputs, so those are spread over the memory banks.
 *
 * `flip`, below 4, only swaps neighbours. Each use has its own, or Intel's compiler would keep all
 * the addresses for the next use, and then lack the registers for SIMD16. */
#define TRANSPOSE_PART(part, log2_n, step, flip)                                                   \
    {                                                                                              \
        const uint n = 1 << (log2_n), place = lane / (step) % n, own = lane ^ (flip);              \
        UNROLL                                                                                     \
        for (uint k = 0; k < 16; k++)                                                              \
            exchange[k * GROUP_SIZE + (own ^ (k % n * (step)&31))] = v[REVERSED(k, 4)] part;       \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        const uint first = place * GROUP_SIZE + (own & ~((n - 1) * (step) & ~31));                 \
        UNROLL                                                                                     \
        for (uint m = 0; m < 16; m++)                                                              \
            v[m] part = exchange[(first ^ (m % n * (step)&31)) + (m % n * (step) & ~31) +          \
                                 m / n * n * GROUP_SIZE];                                          \
    }
#define TRANSPOSE(log2_n, step, flip)                                                              \
    TRANSPOSE_PART(.x, log2_n, step, flip)                                                         \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    TRANSPOSE_PART(.y, log2_n, step, (flip) + 1)

/* For 2^log2_n points and beta = roots[power]. What a short FFT does not need is never loaded. */
void look_up_twiddles(float2 *twiddles, global const float2 *roots, uint power, uint log2_n)
{
    const uint top = power << log2_n;
    expand_twiddles(twiddles,
                    (float8)(roots[top / 2], roots[top / 4], roots[top / 8], roots[top / 16]));
}

/* A column takes one or two stages of 16 points, and a last one for the rest. */
#define HAS_MIDDLE_STAGE (LOG2_DEPTH > 3)
#define LOG2_LAST (LOG2_DEPTH + 1 - 4 * HAS_MIDDLE_STAGE)
#define LAST_LENGTH (1 << LOG2_LAST)

/* `roots` holds the first half of the roots of order N_ROWS. */
KERNEL(GROUP_SIZE)
fft_columns(uint first_item, global const DeviceItem *restrict items,
            global const Stored *restrict resampled, uint in_stride, global Stored *restrict rows,
            uint out_stride, uint n_filled_rows, float scale, global const float2 *restrict roots,
            global const float2 *restrict residue_roots)
{
    local float exchange[16 * GROUP_SIZE];
    const uint lane = get_local_id(0), depth = lane / COLUMNS_PER_GROUP;
    const uint residue = (uint)get_group_id(0) % N_RESIDUES;
    const uint first_sample =
        2 * ((uint)get_group_id(0) / N_RESIDUES * COLUMNS_PER_GROUP + lane % COLUMNS_PER_GROUP);
    global Stored *out = OWN_PART(rows, out_stride);

    float2 v[16], twiddles[8];
#if EARLY_WRAPS
    UNROLL
    for (uint m = 0; m < 16; m++) {
        const uint row = residue + N_RESIDUES * (depth + m * DEPTH);
        v[m] = load_pair(out + (first_sample + row * ROW_LENGTH)) * scale;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
#else
    load_column(v, OWN_PART(resampled, in_stride) + sample_place(depth * ROW_LENGTH + first_sample),
                depth, residue, n_filled_rows, OWN_ITEM(items, first_item)->mean, scale,
                residue_roots);
#endif
    look_up_twiddles(twiddles, roots, residue * DEPTH, 4);
    TWISTED_FFT(v, 4, twiddles)

    /* The output row, as far as the stages so far have settled it, and the next stage's step. */
    uint row = residue, row_step = N_RESIDUES;
#if HAS_MIDDLE_STAGE
    TRANSPOSE(4, GROUP_SIZE / 16, 0)
    row += row_step * (depth / LAST_LENGTH);
    row_step *= 16;
    look_up_twiddles(twiddles, roots, row * LAST_LENGTH, 4);
    TWISTED_FFT(v, 4, twiddles)
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    TRANSPOSE(LOG2_LAST, COLUMNS_PER_GROUP, 2)
    row += row_step * (depth % LAST_LENGTH);
    UNROLL
    for (uint first = 0; first < 16; first += LAST_LENGTH) {
        look_up_twiddles(twiddles, roots, row + row_step * first, LOG2_LAST);
        TWISTED_FFT(v + first, LOG2_LAST, twiddles)
        UNROLL
        for (uint k = 0; k < LAST_LENGTH; k++)
            store_pair(v[first + REVERSED(k, LOG2_LAST)],
                       out + (first_sample + (row + row_step * (first + 16 * k)) * ROW_LENGTH));
    }
}

/* Arranges the last stage so that its outputs are in the work items' order. `flip` is as above. */
#define GATHER_PART(part, flip)                                                                    \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    UNROLL                                                                                         \
    for (uint k = 0; k < 16; k++)                                                                  \
        exchange[k * GROUP_SIZE + (lane ^ (lane / 32 % 4 ^ (flip)) * 4)] = v[REVERSED(k, 4)] part; \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    UNROLL                                                                                         \
    for (uint m = 0; m < 16; m += 4) {                                                             \
        const float4 four = fours[4 * lane + (m / 4 ^ lane / 2 % 4 ^ (flip))];                     \
        v[m] part = four.x, v[m + 1] part = four.y, v[m + 2] part = four.z,                        \
             v[m + 3] part = four.w;                                                               \
    }

KERNEL(GROUP_SIZE)
fft_rows(global const Stored *restrict rows, uint in_stride, global Stored *restrict powers,
         uint out_stride, global const float8 *restrict row_betas,
         global const float8 *restrict lane_betas)
{
    local float4 fours[ROW_LENGTH / 4];
    local float *exchange = (local float *)fours;
    const uint lane = get_local_id(0), row = get_group_id(0), mirror_row = N_ROWS - row;
    global const Stored *direct = OWN_PART(rows, in_stride) + row * ROW_LENGTH;
    global const Stored *mirrored =
        OWN_PART(rows, in_stride) + (row == 0 ? 0 : mirror_row) * ROW_LENGTH;
    global const float8 *betas = row_betas + 3 * row;

    float2 v[16], twiddles[8];
    UNROLL
    for (uint n = 0; n < 16; n++) {
        const uint place = (lane & ~1U) + 256 * n;
        const float2 a = load_pair(direct + place), b = load_pair(mirrored + place);
        v[n] = lane % 2 ? (float2)(a.y + b.y, b.x - a.x) : (float2)(a.x + b.x, a.y - b.y);
    }
    expand_twiddles(twiddles, betas[0]);
    TWISTED_FFT(v, 4, twiddles)
    TRANSPOSE(4, 16, 2)
    expand_twiddles(twiddles, four_products(betas[1], lane_betas[lane / 16 * 16]));
    TWISTED_FFT(v, 4, twiddles)
    GATHER_PART(.x, 0)
    GATHER_PART(.y, 1)
    expand_twiddles(twiddles, four_products(betas[2], lane_betas[lane]));
    TWISTED_FFT(v, 4, twiddles)
    if (row + lane == 0)
        v[0] = 0.0f;

    global Stored *rising = OWN_PART(powers, out_stride) + (row * POWER_ROW_LENGTH + lane);
    global Stored *falling =
        OWN_PART(powers, out_stride) + (mirror_row * POWER_ROW_LENGTH + 255 - lane);
    UNROLL
    for (uint k = 0; k < 16; k++) {
        if (k < 8)
            STORE_ONE(power_of(v[REVERSED(k, 4)]), rising + 256 * k);
        else if (mirror_row != row)
            STORE_ONE(power_of(v[REVERSED(k, 4)]), falling + 256 * (15 - k));
    }
}

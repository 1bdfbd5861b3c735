/* The FFT's first pass. The series is a matrix with rows of ROW_LENGTH samples, and each pair of
 * neighbouring columns is transformed as one complex column. docs/gpu-engine.md has the algebra.
 *
 * Output rows that are equal modulo n_residues come from one FFT of 32 * DEPTH points, which is
 * how the zero padding costs nothing. DEPTH work items share a column, 32 points each. */

#define DEPTH (1 << LOG2_DEPTH)
#define COLUMN_LENGTH (32 * DEPTH)
#define COLUMNS_PER_GROUP (COLUMN_GROUP_SIZE / DEPTH)

/* Where the work item at (column, depth) leaves its output k. Work items that read together want
 * different k, so the low bits are shuffled by k to spread them over the memory banks. */
uint exchange_place(uint k, uint shuffle, uint depth, uint column)
{
    const uint lane = depth * COLUMNS_PER_GROUP;
    return k * COLUMN_GROUP_SIZE + (lane & ~31U) +
           (((lane & 31) + column) ^ (shuffle * COLUMNS_PER_GROUP & 31));
}

#define EXCHANGE(part)                                                                             \
    UNROLL                                                                                         \
    for (uint k = 0; k < 32; k++)                                                                  \
        exchange[exchange_place(k, k, depth, column)] = v[REVERSED(k, 5)] part;                    \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    UNROLL                                                                                         \
    for (uint n = 0; n < 32; n++)                                                                  \
        v[n] part = exchange[exchange_place(depth + n / DEPTH * DEPTH, depth, n % DEPTH, column)];

void load_twiddles(float2 *twiddles, global const float4 *table, uint count, uint stride)
{
    UNROLL
    for (uint t = 0; t < 8; t++) {
        if (2 * t < count) {
            const float4 two = table[t * stride];
            twiddles[2 * t] = two.xy;
            twiddles[2 * t + 1] = two.zw;
        }
    }
}

/* Groups run over residues first, so that those which read the same samples run together. */
KERNEL(COLUMN_GROUP_SIZE)
fft_columns(uint first_item, global const DeviceItem *restrict items,
            global const Stored *restrict resampled, uint in_stride, global Stored *restrict rows,
            uint out_stride, uint n_residues, uint n_filled_rows, float scale,
            global const float4 *restrict tables, global const float2 *restrict residue_roots)
{
#if WHOLE_EXCHANGE
    local float2 exchange[32 * COLUMN_GROUP_SIZE];
#else
    local float exchange[32 * COLUMN_GROUP_SIZE];
#endif
    const uint residue = get_group_id(0) % n_residues;
    const uint column = get_local_id(0) % COLUMNS_PER_GROUP;
    const uint depth = get_local_id(0) / COLUMNS_PER_GROUP;
    const uint first_sample = 2 * (get_group_id(0) / n_residues * COLUMNS_PER_GROUP + column);
    global const Stored *in = OWN_PART(resampled, in_stride) + depth * ROW_LENGTH + first_sample;
    global const float4 *table = tables + residue * 8 * 33;
    const float offset = -OWN_ITEM(items, first_item)->mean * scale;

    float2 v[32], twiddles[16];
#if COLUMNS_ARE_FULL
    UNROLL
    for (uint m = 0; m < 32; m++)
        v[m] = mad(load_pair(in + m * DEPTH * ROW_LENGTH), (float2)(scale), (float2)(offset));
#else
    UNROLL
    for (uint m = 0; m < 32; m++)
        v[m] = 0.0f;
    for (uint fold = 0; fold * COLUMN_LENGTH < n_filled_rows; fold++) {
        const float2 root = residue_roots[residue * fold % n_residues] * scale;
        const float2 mean = OWN_ITEM(items, first_item)->mean;
        UNROLL
        for (uint m = 0; m < 32; m++) {
            const bool is_filled = fold * COLUMN_LENGTH + depth + m * DEPTH < n_filled_rows;
            const float2 pair = is_filled ? load_pair(in + m * DEPTH * ROW_LENGTH) : mean;
            v[m] += complex_product(pair - mean, root);
        }
        in += COLUMN_LENGTH * ROW_LENGTH;
    }
#endif
    load_twiddles(twiddles, table + 32, 16, 33);
    TWISTED_FFT(v, 5, twiddles)

#if WHOLE_EXCHANGE
    EXCHANGE()
#else
    EXCHANGE(.x)
    barrier(CLK_LOCAL_MEM_FENCE);
    EXCHANGE(.y)
#endif

    global Stored *out = OWN_PART(rows, out_stride) + first_sample +
                         (size_t)(residue + n_residues * depth) * ROW_LENGTH;
    const uint out_step = n_residues * ROW_LENGTH;
    UNROLL
    for (uint first = 0; first < 32; first += DEPTH) {
        load_twiddles(twiddles, table + depth + first, DEPTH / 2, 33);
        TWISTED_FFT(v + first, LOG2_DEPTH, twiddles)
        UNROLL
        for (uint k = 0; k < DEPTH; k++)
            store_pair(v[first + REVERSED(k, LOG2_DEPTH)], out + (first + 32 * k) * out_step);
    }
}

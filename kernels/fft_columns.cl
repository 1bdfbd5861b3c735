/* The FFT's first pass. The series is a matrix with rows of ROW_LENGTH samples, and each pair of
 * neighbouring columns is transformed as one complex column. docs/gpu-engine.md has the algebra.
 *
 * Output rows that are equal modulo N_RESIDUES come from one FFT of 32 * DEPTH points, which is
 * how the zero padding costs nothing. DEPTH work items share a column, 32 points each. */

/* Where the work item at (column, depth) leaves its output k. Work items that read together want
 * different k, so the low bits are shuffled by k to spread them over the memory banks. */
uint exchange_place(uint k, uint shuffle, uint depth, uint column)
{
    const uint lane = depth * COLUMNS_PER_GROUP;
    return k * GROUP_SIZE + (lane & ~31U) +
           (((lane & 31) + column) ^ (shuffle * COLUMNS_PER_GROUP & 31));
}

/* Takes the first stage's outputs in v, and leaves the inputs of 32 / DEPTH second stages. */
#define EXCHANGE(part)                                                                             \
    UNROLL                                                                                         \
    for (uint k = 0; k < 32; k++)                                                                  \
        exchange[exchange_place(k, k, depth, column)] = v[REVERSED(k, 5)] part;                    \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    UNROLL                                                                                         \
    for (uint n = 0; n < 32; n++)                                                                  \
        v[n] part = exchange[exchange_place(depth + n / DEPTH * DEPTH, depth, n % DEPTH, column)];

void load_twiddles(float2 *twiddles, global const float4 *table, uint count)
{
    UNROLL
    for (uint t = 0; t < 8; t++) {
        if (2 * t < count) {
            const float4 two = table[t * COLUMN_FFTS];
            twiddles[2 * t] = two.xy;
            twiddles[2 * t + 1] = two.zw;
        }
    }
}

/* Groups run over residues first, so that those which read the same samples run together. */
KERNEL(GROUP_SIZE)
fft_columns(uint first_item, global const DeviceItem *restrict items,
            global const Stored *restrict resampled, uint in_stride, global Stored *restrict rows,
            uint out_stride, uint n_filled_rows, float scale, global const float4 *restrict tables,
            global const float2 *restrict residue_roots)
{
    const uint column = get_local_id(0) % COLUMNS_PER_GROUP;
    const uint depth = get_local_id(0) / COLUMNS_PER_GROUP;
    const uint residue = (uint)get_group_id(0) % N_RESIDUES;
    const uint first_sample = 2 * ((uint)get_group_id(0) / N_RESIDUES * COLUMNS_PER_GROUP + column);
    global const float4 *table = tables + residue * 8 * COLUMN_FFTS;

    float2 v[32], twiddles[16];
    global Stored *out =
        OWN_PART(rows, out_stride) + (first_sample + (residue + N_RESIDUES * depth) * ROW_LENGTH);
#if EARLY_WRAPS
    UNROLL
    for (uint m = 0; m < 32; m++)
        v[m] = load_pair(out + m * DEPTH * N_RESIDUES * ROW_LENGTH) * scale;
    barrier(CLK_GLOBAL_MEM_FENCE);
#else
    load_column(v, OWN_PART(resampled, in_stride) + sample_place(depth * ROW_LENGTH + first_sample),
                depth, residue, n_filled_rows, OWN_ITEM(items, first_item)->mean, scale,
                residue_roots);
#endif
    load_twiddles(twiddles, table + 32, 16);
    TWISTED_FFT(v, 5, twiddles)
#if WIDE_LOCAL
    local float2 exchange[32 * GROUP_SIZE];
    EXCHANGE()
#else
    local float exchange[32 * GROUP_SIZE];
    EXCHANGE(.x)
    barrier(CLK_LOCAL_MEM_FENCE);
    EXCHANGE(.y)
#endif

    UNROLL
    for (uint first = 0; first < 32; first += DEPTH) {
        load_twiddles(twiddles, table + depth + first, DEPTH / 2);
        TWISTED_FFT(v + first, LOG2_DEPTH, twiddles)
        UNROLL
        for (uint k = 0; k < DEPTH; k++)
            store_pair(v[first + REVERSED(k, LOG2_DEPTH)],
                       out + (first + 32 * k) * N_RESIDUES * ROW_LENGTH);
    }
}

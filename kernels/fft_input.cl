/* How the FFT's first pass gets its columns. DEPTH work items share one, with POINTS each. */

#if LEAN
#define POINTS 16
#else
#define POINTS 32
#endif
#define COLUMN_LENGTH (32 << LOG2_DEPTH)
#define DEPTH (COLUMN_LENGTH / POINTS)
#define COLUMNS_PER_GROUP (GROUP_SIZE / DEPTH)

float2 add_product(float2 sum, float2 a, float2 b)
{
    return mad(a.yx, (float2)(-b.y, b.y), mad(a, b.xx, sum));
}

/* Every DEPTH-th point of a column, less the mean, and wrapped if the data pass COLUMN_LENGTH rows.
 */
void load_column(float2 *v, global const Stored *in, uint depth, uint residue, uint n_filled_rows,
                 float mean, float scale, global const float2 *residue_roots)
{
#if COLUMNS_ARE_FULL
    UNROLL
    for (uint m = 0; m < POINTS; m++)
        v[m] = mad(load_pair(in + sample_place(m * DEPTH * ROW_LENGTH)), (float2)(scale),
                   (float2)(-mean * scale));
#else
    UNROLL
    for (uint m = 0; m < POINTS; m++)
        v[m] = 0.0f;
    for (uint wrap = 0; wrap * COLUMN_LENGTH < n_filled_rows; wrap++) {
        const float2 root = residue_roots[residue * wrap % N_RESIDUES] * scale;
        const uint n_left = n_filled_rows - wrap * COLUMN_LENGTH;
        UNROLL
        for (uint m = 0; m < POINTS;
             m++) { /* No branch, so that all loads are under way at once. */
            const bool is_filled = depth + m * DEPTH < n_left;
            const float2 pair =
                load_pair(in + (is_filled ? sample_place(m * DEPTH * ROW_LENGTH) : 0)) - mean;
            if (is_filled)
                v[m] = add_product(v[m], pair, root);
        }
        if (depth + COLUMN_LENGTH < n_left)
            in += COLUMN_LENGTH * ROW_LENGTH;
    }
#endif
}

#if EARLY_WRAPS
/* Wrapping a long series in fft_columns would read all of it once for each residue. This reads it
 * once, and leaves each residue's input in the rows that its output will take. A group has 64
 * columns of four rows. */
KERNEL(GROUP_SIZE)
wrap_columns(uint first_item, global const DeviceItem *restrict items,
             global const Stored *restrict resampled, uint in_stride, global Stored *restrict rows,
             uint out_stride, uint n_filled_rows, global const float2 *restrict residue_roots)
{
    const uint row = (uint)get_group_id(0) / 32 * 4 + (uint)get_local_id(0) / 64;
    const uint first_sample = 2 * ((uint)get_group_id(0) % 32 * 64 + (uint)get_local_id(0) % 64);
    global const Stored *in =
        OWN_PART(resampled, in_stride) + sample_place(row * ROW_LENGTH + first_sample);
    global Stored *out =
        OWN_PART(rows, out_stride) + (row * N_RESIDUES * ROW_LENGTH + first_sample);
    const float mean = OWN_ITEM(items, first_item)->mean;
    float2 points[EARLY_WRAPS];
    UNROLL
    for (uint wrap = 0; wrap < EARLY_WRAPS; wrap++)
        points[wrap] = wrap * COLUMN_LENGTH + row < n_filled_rows
                           ? load_pair(in + wrap * COLUMN_LENGTH * ROW_LENGTH) - mean
                           : 0.0f;
#if N_RESIDUES * EARLY_WRAPS <= 256
    UNROLL
#endif
    for (uint residue = 0; residue < N_RESIDUES; residue++) {
        float2 sum = points[0];
        UNROLL
        for (uint wrap = 1; wrap < EARLY_WRAPS; wrap++)
            sum = add_product(sum, points[wrap], residue_roots[residue * wrap % N_RESIDUES]);
        store_pair(sum, out + residue * ROW_LENGTH);
    }
}
#endif

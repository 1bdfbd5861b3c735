/* A window holds cleaned samples: a row of `width` valid columns for each channel. */

#define UNROLL _Pragma("unroll")
#define KERNEL kernel __attribute__((reqd_work_group_size(BEAM_GROUP_SIZE, 1, 1))) void

/* The total is returned to work item 0 only. */
uint2 group_total(uint2 value, local uint2 *scratch)
{
    const uint lane = get_local_id(0);
    scratch[lane] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < 16) {
        for (uint part = 1; part < BEAM_GROUP_SIZE / 16; part++)
            value += scratch[lane + 16 * part];
        scratch[lane] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        for (uint part = 1; part < 16; part++)
            value += scratch[part];
    return value;
}

enum { SUMS_PER_ITEM = SUBBAND_TILE / BEAM_GROUP_SIZE };

/* Adds up some channels, each from its own delay on. A group does SUBBAND_TILE neighbouring sums,
 * and each work item every BEAM_GROUP_SIZE-th of them. Columns outside the window count as zero.
 * Twin: add_levels_plain() in src/clean/add_rows.c. */
void add_channels(int sums[SUMS_PER_ITEM], global const short *restrict window, uint stride,
                  uint width, int column, global const int *restrict delays, uint first_channel,
                  uint end_channel)
{
    UNROLL
    for (uint k = 0; k < SUMS_PER_ITEM; k++)
        sums[k] = 0;
    /* Delays keep their order, so the outer channels bound them. */
    const int a = column + delays[first_channel], b = column + delays[end_channel - 1];
    const bool is_inside = min(a, b) >= 0 && max(a, b) + SUBBAND_TILE <= (int)width;
    column += get_local_id(0);
    if (is_inside) {
#pragma unroll 4
        for (uint c = first_channel; c < end_channel; c++) {
            global const short *row = window + c * (size_t)stride + (column + delays[c]);
            UNROLL
            for (uint k = 0; k < SUMS_PER_ITEM; k++)
                sums[k] += row[k * BEAM_GROUP_SIZE];
        }
        return;
    }
    for (uint c = first_channel; c < end_channel; c++) {
        UNROLL
        for (uint k = 0; k < SUMS_PER_ITEM; k++) {
            const uint at = column + delays[c] + k * BEAM_GROUP_SIZE;
            sums[k] += at < width ? window[c * (size_t)stride + at] : 0;
        }
    }
}

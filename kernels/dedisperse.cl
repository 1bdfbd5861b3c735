/* Twin: src/dedisperse/cpu_sums.c. All sums are of whole numbers, so their order does not matter.
 * `shifts` holds a delay for each channel, and then for each trial a move for each subband. */

/* A row of groups for each subband. 2^log2_factor neighbouring sums make one. */
KERNEL sum_subbands(global uint *restrict subbands, uint subband_stride,
                    global const short *restrict window, uint stride, uint width, int column,
                    global const int *restrict shifts, uint n_channels, uint log2_factor)
{
    local int fine[SUBBAND_TILE + SUBBAND_TILE / 32];
    const uint lane = get_local_id(0), subband = get_group_id(1), n_subbands = get_num_groups(1);
    int sums[SUMS_PER_ITEM];
    add_channels(sums, window, stride, width, column + (int)get_group_id(0) * SUBBAND_TILE, shifts,
                 subband * n_channels / n_subbands, (subband + 1) * n_channels / n_subbands);
    UNROLL
    for (uint k = 0; k < SUMS_PER_ITEM; k++) {
        const uint i = k * BEAM_GROUP_SIZE + lane;
        fine[i + i / 32] = sums[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint n_outputs = SUBBAND_TILE >> log2_factor;
    for (uint j = lane; j < n_outputs; j += BEAM_GROUP_SIZE) {
        uint sum = 0;
        for (uint i = j << log2_factor; i < (j + 1) << log2_factor; i++)
            sum += fine[i + i / 32];
        subbands[subband * subband_stride + get_group_id(0) * n_outputs + j] = sum;
    }
}

/* A row of groups for every TRIALS_PER_ITEM trials, which read nearly the same places. Of the
 * `count` outputs, those from first_kept to end_kept are stored, and the others only tallied.
 * Output 0 belongs at `offset` in a series, and starts at column `lead` of the subbands. */
KERNEL sum_trials(global float *restrict series, uint series_stride, long offset, uint count,
                  int first_kept, int end_kept, global const uint *restrict subbands,
                  uint subband_stride, uint lead, global const int *restrict shifts,
                  uint n_channels, uint n_subbands, uint first_row, uint first_trial, uint n_trials,
                  float scale, global DedispersionTally *restrict tally)
{
    local uint2 scratch[BEAM_GROUP_SIZE];
    const uint first = get_group_id(1) * TRIALS_PER_ITEM;
    const int i = get_global_id(0);
    global const int *moves[TRIALS_PER_ITEM];
    uint sums[TRIALS_PER_ITEM];
    UNROLL
    for (uint k = 0; k < TRIALS_PER_ITEM; k++) {
        moves[k] = shifts + n_channels + min(first + k, n_trials - 1) * n_subbands;
        sums[k] = 0;
    }
    global const uint *row = subbands + lead + min((uint)i, count - 1);
#pragma unroll 2
    for (uint s = 0; s < n_subbands; s++, row += subband_stride) {
        UNROLL
        for (uint k = 0; k < TRIALS_PER_ITEM; k++)
            sums[k] += row[moves[k][s]];
    }
    uint2 checks = 0;
    UNROLL
    for (uint k = 0; k < TRIALS_PER_ITEM; k++) {
        if (first + k < n_trials && i < (int)count) {
            checks.x += ROW_WEIGHT(first_trial + first + k) * sums[k];
            if (i >= first_kept && i < end_kept) {
                const float sample = convert_float_rte(as_int(sums[k])) * scale;
                series[(first_row + first + k) * (long)series_stride + offset + i] = sample;
                checks.y += as_uint(sample);
            }
        }
    }
    checks = group_total(checks, scratch);
    if (get_local_id(0) == 0) {
        atomic_add(&tally->weighted_levels, checks.x);
        atomic_add(&tally->bits_stored, checks.y);
    }
}

/* One group a trial makes one sample again, straight from the window. */
KERNEL probe_trials(global const float *restrict series, uint series_stride, long offset,
                    global const short *restrict window, uint stride, int column,
                    global const int *restrict shifts, uint n_channels, uint n_subbands,
                    uint first_row, uint factor, float scale,
                    global DedispersionTally *restrict tally)
{
    local uint2 scratch[BEAM_GROUP_SIZE];
    const uint trial = get_group_id(0);
    uint sum = 0;
    for (uint c = get_local_id(0); c < n_channels; c += BEAM_GROUP_SIZE) {
        const uint subband = ((c + 1) * n_subbands - 1) / n_channels;
        const int at =
            column + shifts[c] + shifts[n_channels + trial * n_subbands + subband] * (int)factor;
        for (uint i = 0; i < factor; i++)
            sum += window[c * (size_t)stride + at + i];
    }
    sum = group_total((uint2)(sum, 0), scratch).x;
    if (get_local_id(0) == 0 && series[(first_row + trial) * (long)series_stride + offset] ==
                                    convert_float_rte(as_int(sum)) * scale)
        atomic_inc(&tally->n_probes_right);
}

/* A row of groups for each trial. Shows that the series are still as they were stored. */
KERNEL tally_series(global const uint *restrict series, uint count, long offset,
                    global DedispersionTally *restrict tally)
{
    local uint2 scratch[BEAM_GROUP_SIZE];
    uint sum = 0;
    for (uint i = get_global_id(0); i < count; i += get_global_size(0))
        sum += series[offset + get_group_id(1) * (long)count + i];
    sum = group_total((uint2)(sum, 0), scratch).x;
    if (get_local_id(0) == 0)
        atomic_add(&tally->bits_found, sum);
}

/* Twin: src/fold/cpu_sums.c. A group adds one run of one band to sums[plane][band][bin], where one
 * more band stands for the whole of the steady model. The window here is just the part's own
 * columns. sums[n_sums] gets the total of both models' bin numbers, over the runs that start in the
 * part. */
KERNEL fold_runs(global int *restrict sums, uint n_sums, global const short *restrict window,
                 uint stride, uint first_column, uint width, global const int *restrict delays,
                 uint n_channels, global const FoldRun *restrict runs)
{
    local int profiles[2 * FOLD_BINS];
    local uint2 scratch[BEAM_GROUP_SIZE];
    const uint lane = get_local_id(0), band = get_group_id(1), n_bands = get_num_groups(1);
    const FoldRun run = runs[get_group_id(0)];
    profiles[lane] = 0;
    int values[SUMS_PER_ITEM];
    add_channels(values, window + first_column, stride, width, run.first, delays,
                 band * n_channels / n_bands, (band + 1) * n_channels / n_bands);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint bin_total = 0;
    UNROLL
    for (uint k = 0; k < SUMS_PER_ITEM; k++) {
        const uint i = k * BEAM_GROUP_SIZE + lane, bin_width = UINT_MAX / FOLD_BINS + 1;
        const uint bin = (run.phase + i * run.step) / bin_width;
        const uint steady_bin = (run.steady_phase + i * run.steady_step) / bin_width;
        if (i < run.length) {
            atomic_add(&profiles[bin], values[k]);
            atomic_add(&profiles[FOLD_BINS + steady_bin], values[k]);
            bin_total += bin + steady_bin;
        }
    }
    bin_total = group_total((uint2)(bin_total, 0), scratch).x;
    const uint row = run.plane * (n_bands + 1) + (lane < FOLD_BINS ? band : n_bands);
    if (profiles[lane] != 0)
        atomic_add(&sums[row * FOLD_BINS + lane % FOLD_BINS], profiles[lane]);
    if (lane == 0 && (uint)run.first < width)
        atomic_add(&sums[n_sums], as_int(bin_total));
}

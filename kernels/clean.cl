/* Twins: src/clean/bandpass.c and normalise.c. These must give the same bits, so nothing is fused,
 * and all dividing is left to the host. SAMPLE is uchar or float. */
#pragma OPENCL FP_CONTRACT OFF

/* A work item for each channel, and a row of groups for each chunk. The last chunk takes what is
 * left over. */
KERNEL measure_channels(global ChannelSums *restrict sums, global uint *restrict seals,
                        global const SAMPLE *restrict spectra, ulong offset,
                        global const uchar *restrict skipped, uint count, uint n_channels,
                        uint serial)
{
    const uint c = get_global_id(0), chunk = get_group_id(1);
    if (c >= n_channels)
        return;
    spectra += offset;
    const uint start = chunk * CHUNK_LENGTH;
    const uint end = chunk + 1 < get_num_groups(1) ? start + CHUNK_LENGTH : count;
    uint first = start;
    while (first < end && skipped[first])
        first++;
    ChannelSums s = {spectra[(first < end ? first : start) * n_channels + c], 0, 0, 0};
    float previous = 0;
    uint mark = serial;
#pragma unroll 16
    for (uint t = first; t < end; t++) { /* No branch, so that many loads are under way at once. */
        const float value = (float)spectra[t * n_channels + c] - s.origin;
        const bool counts = !skipped[t];
        s.sum = counts ? s.sum + value : s.sum;
        s.squares = counts ? s.squares + value * value : s.squares;
        s.products = counts ? s.products + value * previous : s.products;
        previous = counts ? value : previous;
        mark = counts ? MARK_WITH_SAMPLE(mark, t) : mark;
    }
    sums[chunk * n_channels + c] = s;
    seals[chunk * n_channels + c] = SEAL_OF_SUMS(as_uint(s.origin), as_uint(s.sum),
                                                 as_uint(s.squares), as_uint(s.products), mark);
}

int level_of(float value, ChannelScale scale, float share)
{
    const float level = (value - scale.level - scale.rise * share) * scale.gain * LEVELS_PER_SIGMA;
    const float capped = level < LARGEST_LEVEL ? level : LARGEST_LEVEL;
    return convert_int_rte(capped > -LARGEST_LEVEL ? capped : -LARGEST_LEVEL);
}

/* A group takes NORMALISED_TILE spectra through all channels, and adds up each half of the band. */
KERNEL normalise_spectra(global short *restrict window, uint stride, uint column,
                         global int *restrict half_sums, global const SAMPLE *restrict spectra,
                         ulong offset, global const ChannelScale *restrict scales, uint count,
                         uint n_channels, uint n_chunks, float last_pace)
{
    enum { TILE = NORMALISED_TILE, N_ROWS = BEAM_GROUP_SIZE / TILE };
    local int tile[TILE][TILE + 1];
    const uint x = get_local_id(0) % TILE, y = get_local_id(0) / TILE;
    const uint first = get_group_id(0) * TILE, chunk = min(first / CHUNK_LENGTH, n_chunks - 1);
    const float pace = chunk + 1 < n_chunks ? 1.0f / CHUNK_LENGTH : last_pace;
    spectra += offset;
    int upper = 0, lower = 0;
    for (uint top = 0; top < n_channels; top += TILE) {
        const uint own = min(top + x, n_channels - 1);
        const ChannelScale scale = scales[chunk * n_channels + own];
        UNROLL
        for (uint j = 0; j < TILE; j += N_ROWS) {
            const uint t = min(first + j + y, count - 1);
            tile[x][j + y] = level_of(spectra[t * n_channels + own], scale,
                                      pace * (float)(t - chunk * CHUNK_LENGTH));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint c = top + y; c < min(top + TILE, n_channels) && first + x < count; c += N_ROWS) {
            const int level = tile[c - top][x];
            window[c * (size_t)stride + column + first + x] = (short)level;
            upper += c < n_channels / 2 ? level : 0;
            lower += c < n_channels / 2 ? 0 : level;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    tile[y][x] = upper;
    tile[N_ROWS + y][x] = lower;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (y < 2 && first + x < count) {
        int sum = 0;
        for (uint j = 0; j < N_ROWS; j++)
            sum += tile[y * N_ROWS + j][x];
        half_sums[y * count + first + x] = sum;
    }
}

/* Columns from `to` on become the source's from `from` on, which they do not overlap, or zeros if
 * that is negative. With flags, only those that are flagged. A row of groups for each channel. */
KERNEL rewrite_columns(global short *window, uint stride, uint to, global const short *source,
                       int from, uint count, global const uchar *restrict flags, uint has_flags)
{
    const uint i = get_global_id(0);
    const size_t row = get_group_id(1) * (size_t)stride;
    if (i < count && (!has_flags || flags[i]))
        window[row + to + i] = from < 0 ? 0 : source[row + from + i];
}

/* A row of groups for each subband, and a work item for each `factor` of the `count` columns. */
KERNEL sum_bands(global int *restrict sums, global const short *restrict window, uint stride,
                 uint column, uint count, uint factor, uint n_channels)
{
    const uint i = get_global_id(0), band = get_group_id(1), n_bands = get_num_groups(1);
    const uint n_sums = (count - 1) / factor + 1;
    if (i >= n_sums)
        return;
    const uint length = min(factor, count - i * factor);
    uint sum = 0;
    for (uint c = band * n_channels / n_bands; c < (band + 1) * n_channels / n_bands; c++)
        for (uint t = 0; t < length; t++)
            sum += window[c * (size_t)stride + column + i * factor + t];
    sums[band * n_sums + i] = as_int(sum);
}

/* Reduces the powers to cells in bin order, from which the screen bounds the harmonic sums. On the
 * way it finds the peak, and totals that let the host check the FFT and the screen. */

/* A spectrum too short for our FFT is every 2^stretch-th bin of a longer one. */
float power_at(global const Stored *powers, uint bin, uint stretch)
{
#if LIBRARY_FFT
    return powers[bin];
#else
    const uint column = (bin << stretch) / N_ROWS, row = (bin << stretch) % N_ROWS;
    const uint row_length = ROW_LENGTH / 2;
    return LOAD_ONE(
        powers + (column < row_length ? row * row_length + column : (N_ROWS + 1) * row_length - 1));
#endif
}

uint cell_checksum(float cell)
{
    return as_uint(cell) + (as_uint(cell) >> 13);
}

/* `totals` must be zero. `power_sum` counts each bin once for each half of the spectrum. */
void add_to_totals(global DeviceItem *item, local uint *totals, float power_sum, float peak,
                   uint checksum)
{
    /* Dithered, so that cutting to an integer leaves the total unbiased. */
    const float dither = (float)((uint)get_global_id(0) * 0x9E3779B1U >> 8) * 0x1p-24f;
    const float unit = (float)WHOLE_SHARE / fmax(item->energy_with_mean, 1e-20f);
    atomic_add(&totals[0], convert_uint_sat(power_sum * unit + dither));
    atomic_max(&totals[1], as_uint(isfinite(power_sum) ? peak : INFINITY));
    atomic_add(&totals[2], checksum);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_add(&item->spectrum_share, totals[0]);
        atomic_max(&item->peak_bits, totals[1]);
        atomic_add(&item->cells_written_checksum, totals[2]);
    }
}

/* For any layout. Bins past the spectrum count as zero. */
KERNEL(GROUP_SIZE)
gather_cells(uint first_item, global DeviceItem *restrict items,
             global const Stored *restrict all_powers, uint in_stride,
             global Stored *restrict all_cells, uint out_stride, uint n_checked_cells, uint stretch,
             uint length)
{
    local uint totals[3];
    if (get_local_id(0) < 3)
        totals[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    global const Stored *powers = OWN_PART(all_powers, in_stride);
    const uint cell = get_global_id(0);
    float sum = 0, largest = 0;
    for (uint bin = cell * BINS_PER_CELL; bin < (cell + 1) * BINS_PER_CELL; bin++) {
        const float power = 2 * bin <= length ? power_at(powers, bin, stretch) : 0.0f;
        sum += 2 * bin == length ? power : 2 * power;
        largest = fmax(largest, power);
    }
    STORE_ONE(largest, OWN_PART(all_cells, out_stride) + cell);
    add_to_totals(OWN_ITEM(items, first_item), totals, sum, largest,
                  cell < n_checked_cells ? cell_checksum(largest) : 0);
}

#if !LIBRARY_FFT
/* The same where N_ROWS is a multiple of 128, but with no cell for the last bin. A group turns a
 * tile of 128 rows by 64 columns, so that its reads and its writes are both contiguous. */
KERNEL(GROUP_SIZE)
transpose_cells(uint first_item, global DeviceItem *restrict items,
                global const Stored *restrict all_powers, uint in_stride,
                global Stored *restrict all_cells, uint out_stride, uint n_checked_cells)
{
    local float tile[32][65];
    local uint totals[3];
    const uint lane = get_local_id(0), row_length = ROW_LENGTH / 2;
    const uint first_column = get_group_id(0) % 32 * 64, tile_cell = get_group_id(0) / 32 * 32;
    if (lane < 3)
        totals[lane] = 0;

    global const Stored *in = OWN_PART(all_powers, in_stride) + first_column + lane % 8 * 8 +
                              (tile_cell + lane / 8) * BINS_PER_CELL * row_length;
    const float8 a = load_eight(in), b = load_eight(in + row_length);
    const float8 c = load_eight(in + 2 * row_length), d = load_eight(in + 3 * row_length);
    vstore8(fmax(fmax(a, b), fmax(c, d)), lane % 8, tile[lane / 8]);
    const float8 sums = (a + b) + (c + d);
    const float4 half_sums = sums.lo + sums.hi;
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint column = lane / 4, first_in_tile = lane % 4 * 8;
    float cells[8], peak = 0;
    uint checksum = 0;
    const uint first_cell =
        (first_column + column) * (N_ROWS / BINS_PER_CELL) + tile_cell + first_in_tile;
    UNROLL
    for (uint q = 0; q < 8; q++) {
        cells[q] = tile[first_in_tile + q][column];
        peak = fmax(peak, cells[q]);
        checksum += cell_checksum(cells[q]);
    }
    store_eight(vload8(0, cells), OWN_PART(all_cells, out_stride) + first_cell);
    float sum = 2 * ((half_sums.x + half_sums.y) + (half_sums.z + half_sums.w));
    if (first_cell == 0) {
        const float last = power_at(OWN_PART(all_powers, in_stride), N_ROWS * row_length, 0);
        sum += last;
        peak = fmax(peak, last);
    }
    add_to_totals(OWN_ITEM(items, first_item), totals, sum, peak,
                  first_cell < n_checked_cells ? checksum : 0);
}
#endif

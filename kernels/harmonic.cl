/* Finds the harmonic sums above the floors. Twin: harmonic_sums() in src/core/harmonic.c.
 *
 * The cells that a block's harmonics touch bound all of its sums, and few blocks pass. Each sum of
 * those is bounded again by its own cells, and only then added up from the powers. A bound adds its
 * terms in the order of the sum, so rounding cannot put it below. */

#define BLOCKS_PER_LANE (BLOCKS_PER_GROUP / GROUP_SIZE)

/* harmonic_sixteenths[term], and the level that a term completes or -1, as constants. */
#define SIXTEENTHS(term) (1 + (uint)(0x02468ACE159D3B7FUL >> 4 * (term)&15))
#define LEVEL_AFTER(term)                                                                          \
    ((term) == 0 ? 0 : (term) == 1 ? 1 : (term) == 3 ? 2 : (term) == 7 ? 3 : (term) == 15 ? 4 : -1)

/* (index * sixteenths + 8) >> 4, without overflow. */
uint harmonic_bin(uint index, uint sixteenths)
{
    return (index >> 4) * sixteenths + (((index & 15) * sixteenths + 8) >> 4);
}

/* Level v is searched at indices from ranges[2 v] up to but not including ranges[2 v + 1].
 * ranges[10] is the last bin. */
bool meets_range(uint first, uint count, constant uint *ranges, int level)
{
    return first + count > ranges[2 * level] && first < ranges[2 * level + 1];
}

/* Stored powers are not negative, so they order as their bits do and need no converting first. */
float largest_cell(global const Stored *a, global const Stored *b, global const Stored *c)
{
    const Stored largest = max(max(*a, *b), *c);
#if COARSE
    return vload_half(0, (const half *)&largest);
#else
    return largest;
#endif
}

/* Returns a bit for each of a work item's blocks that may hold a hit. They lie GROUP_SIZE apart, so
 * they all meet their cells in the same pattern. */
uint screen_blocks(uint first_block, global const Stored *cells, global const float *floors,
                   constant uint *ranges, uint *checksum)
{
    float bounds[BLOCKS_PER_LANE];
    uint passed = 0;
    UNROLL
    for (uint term = 0; term < 16; term++) {
        const uint sixteenths = SIXTEENTHS(term), first = first_block * SUMS_PER_BLOCK;
        const uint low = harmonic_bin(first, sixteenths) / BINS_PER_CELL;
        const uint high = harmonic_bin(first + SUMS_PER_BLOCK - 1, sixteenths) / BINS_PER_CELL;
        /* Only these span more than five bins without being aligned to the cells. */
        const bool may_touch_three = sixteenths > 9 && sixteenths < 16;
        UNROLL
        for (uint b = 0; b < BLOCKS_PER_LANE; b++) {
            global const Stored *shifted =
                cells + b * GROUP_SIZE * SUMS_PER_BLOCK / BINS_PER_CELL / 16 * sixteenths;
            const float largest = largest_cell(shifted + low, shifted + high,
                                               shifted + low + (may_touch_three ? 1 : 0));
            bounds[b] = term == 0 ? largest : bounds[b] + largest;
            if (term == 0)
                *checksum += cell_checksum(LOAD_ONE(shifted + low)) +
                             cell_checksum(LOAD_ONE(shifted + high));
            const int level = LEVEL_AFTER(term);
            if (level >= 0 && bounds[b] > floors[level] &&
                meets_range(first + b * GROUP_SIZE * SUMS_PER_BLOCK, SUMS_PER_BLOCK, ranges, level))
                passed |= 1U << b;
        }
    }
    return passed;
}

bool sum_may_pass(uint index, global const Stored *cells, global const float *floors,
                  constant uint *ranges)
{
    float bound = 0;
    bool may_pass = false;
    UNROLL
    for (uint term = 0; term < 16; term++) {
        bound += LOAD_ONE(cells + harmonic_bin(index, SIXTEENTHS(term)) / BINS_PER_CELL);
        const int level = LEVEL_AFTER(term);
        if (level >= 0)
            may_pass |= bound > floors[level] && meets_range(index, 1, ranges, level);
    }
    return may_pass;
}

void report_hit(global DeviceTally *tally, global DeviceHit *hits, DeviceHit hit)
{
    const uint slot = atomic_inc(&tally->n_hits);
    if (slot < HIT_CAPACITY) {
        hits[slot] = hit;
        atomic_add(&tally->hits_checksum,
                   HIT_CHECKSUM(hit.item, hit.index, hit.level, as_uint(hit.sum)));
    }
}

KERNEL(GROUP_SIZE)
screen_sums(uint first_item, global DeviceItem *items, global const Stored *restrict all_powers,
            uint power_stride, global const Stored *restrict all_cells, uint cell_stride,
            uint n_rows, uint stretch, constant uint *ranges, global DeviceTally *tally,
            global DeviceHit *restrict hits)
{
    local ushort queue[BLOCKS_PER_GROUP];
    local uint n_queued, group_checksum, is_full;
    const uint lane = get_local_id(0), first_block = get_group_id(0) * BLOCKS_PER_GROUP;
    global DeviceItem *item = OWN_ITEM(items, first_item);
    global const Stored *powers = OWN_PART(all_powers, power_stride);
    global const Stored *cells = OWN_PART(all_cells, cell_stride);
    if (lane == 0) {
        n_queued = group_checksum = 0;
        is_full = *(volatile global uint *)&tally->n_hits > HIT_CAPACITY;
    }
    uint checksum = 0;
    const uint passed = screen_blocks(first_block + lane, cells, item->floors, ranges, &checksum);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&group_checksum, checksum);
    for (uint b = 0; passed >> b != 0 && !is_full; b++)
        if (passed >> b & 1)
            queue[atomic_inc(&n_queued)] = (ushort)(lane + b * GROUP_SIZE);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint slot = lane; slot < n_queued * SUMS_PER_BLOCK; slot += GROUP_SIZE) {
        const uint index =
            (first_block + queue[slot / SUMS_PER_BLOCK]) * SUMS_PER_BLOCK + slot % SUMS_PER_BLOCK;
        if (!sum_may_pass(index, cells, item->floors, ranges))
            continue;
        float sum = 0;
        UNROLL
        for (uint term = 0; term < 16; term++) {
            sum += power_at(powers, harmonic_bin(index, SIXTEENTHS(term)), n_rows, stretch);
            const int level = LEVEL_AFTER(term);
            if (level >= 0 && sum > item->floors[level] && meets_range(index, 1, ranges, level)) {
                const DeviceHit hit = {(uint)(item - items), index, level, sum};
                report_hit(tally, hits, hit);
            }
        }
    }

    /* A group counts as screened only if the powers are still those that its first cell came from.
     * The last work item does this, since it seldom has sums to add. */
    if (lane == GROUP_SIZE - 1) {
        const uint first_bin = first_block * SUMS_PER_BLOCK;
        float largest = 0;
        for (uint bin = first_bin; bin < first_bin + BINS_PER_CELL; bin++)
            if (bin <= ranges[10])
                largest = fmax(largest, power_at(powers, bin, n_rows, stretch));
        if (largest == LOAD_ONE(cells + first_bin / BINS_PER_CELL))
            atomic_inc(&item->n_groups_screened);
        atomic_add(&item->cells_read_checksum, group_checksum);
        atomic_add(&tally->hits_checksum, HITS_CHECKSUM_PER_GROUP);
    }
}

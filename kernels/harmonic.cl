/* Finds the harmonic sums above the floors. Twin: harmonic_sums() in src/model/harmonic.c.
 *
 * The cells that a block's harmonics touch bound all of its sums, and few blocks pass. Each sum of
 * those is bounded again by its own cells, and only then added up from the powers. A bound adds its
 * terms in the order of the sum, so rounding cannot put it below. */

/* If the screen's loop is unrolled, PoCL takes twice as long to build, and AMD's compiler spills.
 */
#if KEEP_SCREEN_LOOP
#define UNROLL_SCREEN _Pragma("unroll 1")
#else
#define UNROLL_SCREEN UNROLL
#endif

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

/* The floors, but infinite for a level that is searched at none of these indices. Level v is
 * searched from ranges[2 v] up to but not including ranges[2 v + 1]; ranges[10] is the last bin. */
void floors_for(float *floors, uint first, uint count, global const DeviceItem *item,
                constant uint *ranges)
{
    UNROLL
    for (uint level = 0; level < 5; level++) {
        const bool is_searched = first + count > ranges[2 * level] & first < ranges[2 * level + 1];
        const float floor = item->floors[level];
        floors[level] = is_searched ? floor : INFINITY;
    }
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
 * they all meet their cells in the same pattern. Nothing here branches, so many loads can be under
 * way at once. */
uint screen_blocks(uint first_block, global const Stored *cells, const float *floors,
                   uint *checksum)
{
    const uint group_cell = first_block * SUMS_PER_BLOCK / BINS_PER_CELL / 16;
    const uint first = get_local_id(0) * SUMS_PER_BLOCK;
    float bounds[BLOCKS_PER_LANE], excess[BLOCKS_PER_LANE];
    UNROLL_SCREEN
    for (uint term = 0; term < 16; term++) {
        const uint l = SIXTEENTHS(term);
        global const Stored *low =
            cells + (group_cell * l + (first * l + 8) / (16 * BINS_PER_CELL));
        global const Stored *high =
            cells +
            (group_cell * l + ((first + SUMS_PER_BLOCK - 1) * l + 8) / (16 * BINS_PER_CELL));
        /* Only these span more than five bins without being aligned to the cells. */
        const bool may_touch_three = l > 9 && l < 16;
        UNROLL
        for (uint b = 0; b < BLOCKS_PER_LANE; b++) {
            const uint shift = b * GROUP_SIZE * SUMS_PER_BLOCK / BINS_PER_CELL / 16 * l;
            float largest;
            if (term == 0) {
                const float2 two = load_pair(low + shift);
                *checksum += cell_checksum(two.x) + cell_checksum(two.y);
                largest = fmax(two.x, two.y);
            } else {
                largest = largest_cell(low + shift, high + shift, low + shift + may_touch_three);
            }
            bounds[b] = term == 0 ? largest : bounds[b] + largest;
            const int level = LEVEL_AFTER(term);
            if (level >= 0)
                excess[b] = fmax(level > 0 ? excess[b] : -1.0f, bounds[b] - floors[level]);
        }
    }
    uint passed = 0;
    UNROLL
    for (uint b = 0; b < BLOCKS_PER_LANE; b++)
        passed |= (uint)(excess[b] >= 0) << b;
    return passed;
}

/* Adds up the terms, and returns a bit for each level whose sum is above its floor. */
uint levels_passed(float *sums, const float *terms, const float *floors)
{
    float sum = 0;
    uint passed = 0;
    UNROLL
    for (uint term = 0; term < 16; term++) {
        sum += terms[term];
        const int level = LEVEL_AFTER(term);
        if (level >= 0) {
            sums[level] = sum;
            passed |= (uint)(sum > floors[level]) << level;
        }
    }
    return passed;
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
            uint stretch, constant uint *ranges, global DeviceTally *tally,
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
        is_full = atomic_add(&tally->n_hits, 0) > HIT_CAPACITY;
    }
    uint checksum = 0;
    float floors[5];
    floors_for(floors, first_block * SUMS_PER_BLOCK, BLOCKS_PER_GROUP * SUMS_PER_BLOCK, item,
               ranges);
    const uint passed = screen_blocks(first_block, cells, floors, &checksum);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&group_checksum, checksum);
    for (uint b = 0; passed >> b != 0 && !is_full; b++)
        if (passed >> b & 1)
            queue[atomic_inc(&n_queued)] = (ushort)(lane + b * GROUP_SIZE);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint slot = lane; slot < n_queued * SUMS_PER_BLOCK; slot += GROUP_SIZE) {
        const uint index =
            (first_block + queue[slot / SUMS_PER_BLOCK]) * SUMS_PER_BLOCK + slot % SUMS_PER_BLOCK;
        float terms[16], sums[5];
        floors_for(floors, index, 1, item, ranges);
        UNROLL
        for (uint term = 0; term < 16; term++)
            terms[term] = LOAD_ONE(cells + harmonic_bin(index, SIXTEENTHS(term)) / BINS_PER_CELL);
        if (!levels_passed(sums, terms, floors))
            continue;
        UNROLL
        for (uint term = 0; term < 16; term++)
            terms[term] = power_at(powers, harmonic_bin(index, SIXTEENTHS(term)), stretch);
        const uint levels = levels_passed(sums, terms, floors);
        UNROLL
        for (uint level = 0; level < 5; level++) {
            const DeviceHit hit = {first_item + (uint)get_group_id(1), index, level, sums[level]};
            if (levels >> level & 1)
                report_hit(tally, hits, hit);
        }
    }

    /* A group counts as screened only if the powers are still those that its first cell came from.
     * The last work item does this, since it seldom has sums to add. */
    if (lane == GROUP_SIZE - 1) {
        const uint first_bin = first_block * SUMS_PER_BLOCK;
        float largest = 0;
        UNROLL
        for (uint b = 0; b < BINS_PER_CELL; b++)
            largest = fmax(largest, power_at(powers, min(first_bin + b, ranges[10]), stretch));
        if (largest == LOAD_ONE(cells + first_bin / BINS_PER_CELL))
            atomic_inc(&item->n_groups_screened);
        atomic_add(&item->cells_read_checksum, group_checksum);
        atomic_add(&tally->hits_checksum, HITS_CHECKSUM_PER_GROUP);
    }
}

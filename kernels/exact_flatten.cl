/* Measuring a spectrum's noise and dividing by it. Twins: src/model/flatten.c and redness.c.
 * Powers are not negative, so they are ordered as integers, which is quick on any card. */

#define MEDIAN_NOISE_POWER 0.69314718055994530942

double power_of(double2 bin)
{
    return bin.x * bin.x + bin.y * bin.y;
}

/* Bitonic. `places` follows the keys. */
void sort_powers(local ulong *keys, local ushort *places)
{
    for (uint width = 2, gap = 1; width <= SORTED_POWERS;) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint pair = get_local_id(0); pair < SORTED_POWERS / 2; pair += EXACT_GROUP_SIZE) {
            const uint low = 2 * pair - (pair & (gap - 1)), high = low + gap;
            const ulong low_key = keys[low], high_key = keys[high];
            if ((low_key > high_key) == ((low & width) == 0)) {
                const ushort place = places[low];
                keys[low] = high_key, places[low] = places[high];
                keys[high] = low_key, places[high] = place;
            }
        }
        const bool is_merged = gap == 1;
        gap = is_merged ? width : gap / 2;
        width = is_merged ? 2 * width : width;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* medians[i] is that of the `box` powers from bin i, with bin 0's as 0. A group sorts a stretch of
 * powers once. Each work item then slides its box along, and follows the median through the sorted
 * order. The first stretch starts `shift` bins before the spectrum. */
KERNEL running_medians(global double *restrict medians, uint n_medians,
                       global const double2 *restrict spectrum, uint n_bins, uint box, uint shift)
{
    local ulong keys[SORTED_POWERS];
    local ushort places[SORTED_POWERS], ranks[SORTED_POWERS];
    const uint lane = get_local_id(0), n_boxes = SORTED_POWERS - box + 1;
    const uint first = get_group_id(0) * n_boxes - shift; /* Wraps past all bins. */
    for (uint j = lane; j < SORTED_POWERS; j += EXACT_GROUP_SIZE) {
        const uint k = first + j;
        keys[j] = k > 0 && k < n_bins ? as_ulong(power_of(spectrum[k])) : 0;
        places[j] = (ushort)j;
    }
    sort_powers(keys, places);
    for (uint rank = lane; rank < SORTED_POWERS; rank += EXACT_GROUP_SIZE)
        ranks[places[rank]] = (ushort)rank;
    barrier(CLK_LOCAL_MEM_FENCE);

#define IS_IN_BOX(rank) (places[rank] - start < box)
    const uint share = (n_boxes - 1) / EXACT_GROUP_SIZE + 1, wanted = (box - 1) / 2;
    const uint end = min((lane + 1) * share, n_boxes);
    uint start = lane * share, rank = 0, n_below = 0; /* In the box, and of a lower rank. */
    for (; start < end && n_below < wanted && rank + 16 < SORTED_POWERS; rank += 16) {
        UNROLL
        for (uint step = 0; step < 16; step++)
            n_below += IS_IN_BOX(rank + step);
    }
    for (; start < end; start++) {
        while (n_below > wanted && rank > 0)
            n_below -= IS_IN_BOX(--rank);
        for (; rank + 1 < SORTED_POWERS && !(IS_IN_BOX(rank) && n_below == wanted); rank++)
            n_below += IS_IN_BOX(rank);
        uint upper = rank;
        for (bool is_found = box % 2; !is_found && upper + 1 < SORTED_POWERS;)
            is_found = IS_IN_BOX(++upper);
        if (first + start < n_medians)
            medians[first + start] = 0.5 * (as_double(keys[rank]) + as_double(keys[upper]));
        n_below += (ranks[(start + box) % SORTED_POWERS] < rank) - (ranks[start] < rank);
    }
#undef IS_IN_BOX
}

/* Of a table's records, each `stride` words long and led by its first bin: the last that starts at
 * or before bin k, or else record 0. */
uint record_at(global const uint *records, uint stride, uint count, uint k)
{
    uint low = 0;
    for (; count > 1; count -= count / 2)
        low += records[(low + count / 2) * stride] <= k ? count / 2 : 0;
    return low;
}

double gain_at(global const DevicePiece *pieces, uint n_pieces, uint k)
{
    global const DevicePiece *piece =
        pieces + record_at((global const uint *)pieces, sizeof *pieces / 4, n_pieces, k);
    if (k == 0)
        return 0.0;
    if (piece->exponent != 0.0)
        return piece->gain * exp(piece->exponent * log((double)k / piece->middle));
    return piece->gain + piece->slope * (int)(k - piece->middle);
}

typedef struct {
    uint counts[256], coarse_counts[16];
    uint digit;
} SelectScratch;

/* The value of this rank among the group's, found a byte at a time from the top. */
#ifdef __AMDGCN__
__attribute__((always_inline)) /* A call would need a stack in private memory. */
#endif
ulong select_rank(global const ulong *values, uint count, uint rank, local SelectScratch *scratch)
{
    const uint lane = get_local_id(0);
    ulong prefix = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        scratch->counts[lane] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        /* Most values share their first byte, and would queue for one counter. */
        uint digit = 0, n_pending = 0;
        for (uint i = lane; i < count; i += EXACT_GROUP_SIZE) {
            const ulong leading = values[i] >> shift;
            if (leading >> 8 != prefix)
                continue;
            if (n_pending > 0 && digit != (leading & 255)) {
                atomic_add(&scratch->counts[digit], n_pending);
                n_pending = 0;
            }
            digit = leading & 255;
            n_pending++;
        }
        if (n_pending > 0)
            atomic_add(&scratch->counts[digit], n_pending);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < 16) {
            uint total = 0;
            for (uint d = 0; d < 16; d++)
                total += scratch->counts[16 * lane + d];
            scratch->coarse_counts[lane] = total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane == 0) {
            uint d = 0;
            for (; d < 240 && rank >= scratch->coarse_counts[d / 16]; d += 16)
                rank -= scratch->coarse_counts[d / 16];
            for (; d < 255 && rank >= scratch->counts[d]; d++)
                rank -= scratch->counts[d];
            scratch->digit = d;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        prefix = prefix << 8 | scratch->digit;
    }
    return prefix;
}

/* One group a knot: the level of its block's noise, after the rough curve if there is one. `room`
 * takes a power for each bin. */
KERNEL measure_knots(global DeviceKnot *restrict knots, uint first_knot,
                     global const double2 *restrict spectrum, global ulong *room,
                     double negligible_power, global const DevicePiece *restrict rough,
                     uint n_rough, double cut, double cut_mean)
{
    local SelectScratch selecting;
    local double4 scratch[EXACT_GROUP_SIZE];
    local ulong least_above[EXACT_GROUP_SIZE];
    global DeviceKnot *knot = knots + first_knot + get_group_id(0);
    const uint lane = get_local_id(0), first = knot->first_bin, count = knot->n_bins;
    /* Each work item reads back only what it wrote itself. */
    global ulong *powers = room + first;
    for (uint i = lane; i < count; i += EXACT_GROUP_SIZE) {
        const double power = power_of(spectrum[first + i]);
        const double gain = n_rough > 0 ? gain_at(rough, n_rough, first + i) : 1.0;
        powers[i] = as_ulong(power > negligible_power ? power * gain * gain : 0.0);
    }
    const ulong lower = select_rank(powers, count, (count - 1) / 2, &selecting);
    ulong upper = ULONG_MAX;
    uint n_up_to_lower = 0;
    for (uint i = lane; i < count; i += EXACT_GROUP_SIZE) {
        n_up_to_lower += powers[i] <= lower;
        upper = powers[i] > lower ? min(upper, powers[i]) : upper;
    }
    least_above[lane] = upper;
    const bool is_tied = group_total((double4)n_up_to_lower, scratch).x > count / 2;
    for (uint other = 0; other < EXACT_GROUP_SIZE; other++)
        upper = min(upper, least_above[other]);
    const double median = 0.5 * (as_double(lower) + as_double(is_tied ? lower : upper));
    double level = median / MEDIAN_NOISE_POWER;
    for (uint round = 0; round < 2; round++) {
        double4 kept = 0.0;
        for (uint i = lane; i < count; i += EXACT_GROUP_SIZE)
            if (as_double(powers[i]) <= cut * level)
                kept.xy += (double2)(as_double(powers[i]), 1.0);
        kept = group_total(kept, scratch);
        level = kept.x / kept.y / cut_mean;
    }
    if (lane == 0)
        knot->level = level;
}

/* Multiplies each bin by its gain and zaps it, but stores it only if asked. The gain comes from two
 * curves if n_rough > 0, and else from the medians. `tables` holds the curves' pieces, the zapped
 * ranges and their noise, in that order. Reports the invariants before and after. */
KERNEL scale_bins(global GroupReport *restrict reports, uint stamp,
                  global double2 *restrict spectrum, uint length, uint stores,
                  global const double *restrict medians, uint box, double negligible_power,
                  global const DevicePiece *restrict tables, uint n_rough, uint n_final,
                  uint n_zaps, uint n_noise, global const double2 *restrict roots)
{
    local ReportScratch scratch;
    global const DeviceZap *zaps = (global const DeviceZap *)(tables + n_rough + n_final);
    global const double2 *noise = (global const double2 *)(zaps + n_zaps);
    const uint n_bins = length / 2 + 1, edge = (box + 1) / 2;
    double4 sums = 0.0;
    uint2 checksums = 0;
    FOR_OWN(w, (uint)((global const uint *)(noise + n_noise) - (global const uint *)tables))
    checksums.x += WORD_CHECKSUM(((global const uint *)tables)[w], w);
    FOR_OWN(k, n_bins)
    {
        const double2 bin = spectrum[k];
        const bool is_inside = k >= edge && k + edge < n_bins;
        double gain = is_inside;
        if (n_rough > 0) {
            for (uint curve = 0; curve < 2; curve++)
                gain *= gain_at(tables + curve * n_rough, curve ? n_final : n_rough, k);
        } else if (is_inside) {
            const double level = box > 0 ? medians[k - edge] : power_of(bin);
            gain = level <= negligible_power ? 0.0
                   : box > 0                 ? sqrt(MEDIAN_NOISE_POWER / level)
                                             : 1.0;
        }
        double2 scaled = gain * bin;
        if (n_zaps > 0 && is_inside) {
            const DeviceZap zap =
                zaps[record_at((global const uint *)zaps, sizeof *zaps / 4, n_zaps, k)];
            const uint place = zap.first_noise + k - zap.first_bin;
            if (k >= zap.first_bin && k < zap.end_bin)
                scaled = place < n_noise ? noise[place] : (double2)0.0;
        }
        if (k == 0 || k == n_bins - 1)
            scaled.y = 0.0;
        if (stores)
            spectrum[k] = scaled;
        const double2 root = root_at(roots, max(k, 1U));
        const double cotangent = -root.x / root.y;
        sums += (double4)(bin_invariants(bin, cotangent, k, length),
                          bin_invariants(scaled, cotangent, k, length));
        checksums.y += double_checksum(scaled.x, 2 * k) + double_checksum(scaled.y, 2 * k + 1);
    }
    send_report(reports, stamp, sums, checksums, &scratch);
}

/* The resampler, by the recipe of delay.cl, or with ECCENTRIC of kepler.cl. Its bounds count
 * roundings, so nothing may be fused. */
#pragma OPENCL FP_CONTRACT OFF

/* The source is one fixed step from the output in all but a few segments of this many samples. */
#define SEGMENT_LENGTH 32
#define SEGMENTS_PER_GROUP (SAMPLES_PER_GROUP / SEGMENT_LENGTH)
#define NO_OFFSET INT_MIN

#if ECCENTRIC
/* The delays at the knots of one group's outputs, which begin with `first`. */
typedef struct {
    local const Wide *delays;
    int first, log2_knot_samples, last;
} Resampler;

int output_offset(Resampler r, int i)
{
    const int knot = (i - r.first) >> r.log2_knot_samples;
    return kepler_offset(r.delays[knot], r.delays[knot + 1], i & ((1 << r.log2_knot_samples) - 1),
                         r.log2_knot_samples);
}

/* No segment has a knot inside it, so there the offset only rises or only falls. */
int segment_offset(Resampler r, int first)
{
    const int last = first + SEGMENT_LENGTH - 1, offset = output_offset(r, first);
    const bool is_sure =
        output_offset(r, last) == offset & first + offset >= 0 & last + offset <= r.last;
    return is_sure ? offset : NO_OFFSET;
}

#define SEGMENT_OFFSET(r, first) segment_offset(r, first)
#define SOURCE_OF(r, i) clamp((int)(i) + output_offset(r, i), 0, (r).last)
#else
/* Every rounding on the way to the angle keeps order, so within one step of the table the delay
 * stays between its values at the segment's ends, but for the parabola's bulge and the last few
 * roundings. Both ends are tried at both extremes, since the position's last place may differ. */
int segment_offset(Resampler r, int first, constant float2 *sine_table)
{
    const int last = first + SEGMENT_LENGTH - 1;
    const Probe a = probe_delay(r, first, sine_table), b = probe_delay(r, last, sine_table);
    const float width_rad = b.rest_rad - a.rest_rad;
    const float slack =
        fabs(r.radius_lt_s * r.rate_hz) * (12 * FLT_EPSILON + 0.25f * width_rad * width_rad) +
        2 * FLT_EPSILON;
    const float least = fmin(a.delay, b.delay) - slack, most = fmax(a.delay, b.delay) + slack;
    const int offset = source_index(r, first, least) - first;
    const bool is_sure = a.step == b.step & a.whole_turns == b.whole_turns &
                         first + offset > 2 * SEGMENT_LENGTH & last + offset < r.last &
                         source_index(r, first, most) - first == offset &
                         source_index(r, last, least) - last == offset &
                         source_index(r, last, most) - last == offset;
    return is_sure ? offset : NO_OFFSET;
}

#define SEGMENT_OFFSET(r, first) segment_offset(r, first, sine_table)
#define SOURCE_OF(r, i) source_index(r, i, probe_delay(r, i, sine_table).delay)
#endif

/* The total is returned to work item 0 only. */
float2 group_total(float2 value, local float2 *scratch)
{
    const uint lane = get_local_id(0);
    scratch[lane] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < 16) {
        UNROLL
        for (uint part = 1; part < GROUP_SIZE / 16; part++)
            value += scratch[lane + 16 * part];
        scratch[lane] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0) {
        UNROLL
        for (uint part = 1; part < 16; part++)
            value += scratch[part];
    }
    return value;
}

/* Each group writes SAMPLES_PER_GROUP outputs, and their sum and sum of squares. */
KERNEL(GROUP_SIZE)
resample(uint first_item, global const DeviceItem *restrict items,
         global Stored *restrict resampled, uint stride, global float2 *restrict moments,
         global const Stored *restrict series, int last,
#if ECCENTRIC
         global const KeplerPath *restrict paths)
#else
         float sample_time_s, float rate_hz, constant float2 *sine_table)
#endif
{
    local float2 scratch[GROUP_SIZE];
    local int offsets[SEGMENTS_PER_GROUP];
    local ushort unsure[SEGMENTS_PER_GROUP];
    local uint n_unsure;
    global const DeviceItem *item = OWN_ITEM(items, first_item);
#if ECCENTRIC
    local Wide delays[(SAMPLES_PER_GROUP >> LOG2_CLOSEST_KNOTS) + 1];
    const KeplerPath path = *OWN_ITEM(paths, first_item);
    const uint n_spans = SAMPLES_PER_GROUP >> path.log2_knot_samples;
    for (uint knot = get_local_id(0); knot <= n_spans; knot += GROUP_SIZE)
        delays[knot] = kepler_knot_delay(path, get_group_id(0) * n_spans + knot);
    const Resampler r = {delays, get_group_id(0) * SAMPLES_PER_GROUP, path.log2_knot_samples, last};
#else
    const Resampler r = {item->radius_lt_s,
                         item->omega_rad_per_s,
                         item->phase_rad,
                         item->first_delay,
                         sample_time_s,
                         rate_hz,
                         last,
                         LONG_SERIES};
#endif
    series += item->first_sample;
    const uint lane = get_local_id(0), n_valid = item->n_valid;
    const uint first = get_group_id(0) * SAMPLES_PER_GROUP;
    global Stored *out = OWN_PART(resampled, stride) + first;
    if (lane == 0)
        n_unsure = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (uint part = 0; part < SEGMENTS_PER_GROUP; part += GROUP_SIZE) {
        const uint start = first + (part + lane) * SEGMENT_LENGTH;
        const int offset = start + SEGMENT_LENGTH <= n_valid ? SEGMENT_OFFSET(r, start) : NO_OFFSET;
        offsets[part + lane] = offset;
        if (offset == NO_OFFSET)
            unsure[atomic_inc(&n_unsure)] = (ushort)(part + lane);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0, squares = 0;
    for (uint row = 0; row < SAMPLES_PER_GROUP; row += ROW_LENGTH) {
        enum { N_PAIRS = ROW_LENGTH / 2 / GROUP_SIZE };
        float2 pairs[N_PAIRS];
        bool is_sure[N_PAIRS];
        UNROLL
        for (uint p = 0; p < N_PAIRS;
             p++) { /* No branch, so that all loads are under way at once. */
            const uint i = row + 2 * (p * GROUP_SIZE + lane);
            const int offset = offsets[i / SEGMENT_LENGTH];
            is_sure[p] = offset != NO_OFFSET;
            global const Stored *in = series + (is_sure[p] ? first + i + offset : 0);
            pairs[p] = (float2)(LOAD_ONE(in), LOAD_ONE(in + 1));
        }
        UNROLL
        for (uint p = 0; p < N_PAIRS; p++) {
            if (is_sure[p]) {
                store_pair(pairs[p],
                           out + sample_place(row + 2 * lane) + sample_place(2 * p * GROUP_SIZE));
                sum += pairs[p].x + pairs[p].y;
                squares = mad(pairs[p].x, pairs[p].x, mad(pairs[p].y, pairs[p].y, squares));
            }
        }
    }
    for (uint slot = lane; slot < n_unsure * SEGMENT_LENGTH; slot += GROUP_SIZE) {
        const uint i =
            first + unsure[slot / SEGMENT_LENGTH] * SEGMENT_LENGTH + slot % SEGMENT_LENGTH;
        const int source = SOURCE_OF(r, i);
        const float sample = i < n_valid ? LOAD_ONE(series + source) : 0.0f;
        STORE_ONE(sample, out + sample_place(i - first));
        sum += sample;
        squares = mad(sample, sample, squares);
    }
    const float2 total = group_total((float2)(sum, squares), scratch);
    if (get_local_id(0) == 0)
        OWN_PART(moments, get_num_groups(0))[get_group_id(0)] = total;
}

/* One group a template. Fills the outputs past the valid ones with the mean, so that the FFT can
 * subtract it from all alike. */
KERNEL(GROUP_SIZE)
pad_with_mean(uint first_item, global DeviceItem *restrict items, global Stored *restrict resampled,
              uint stride, global const float2 *restrict moments, uint n_moments)
{
    local float2 scratch[GROUP_SIZE];
    local float stored_mean;
    global DeviceItem *item = OWN_ITEM(items, first_item);
    global Stored *out = OWN_PART(resampled, stride);
    const uint n_valid = item->n_valid;
    float2 total = 0.0f;
    for (uint m = get_local_id(0); m < n_moments; m += GROUP_SIZE)
        total += OWN_PART(moments, n_moments)[m];
    total = group_total(total, scratch);
    if (get_local_id(0) == 0) {
        const float mean = total.x / (float)max(n_valid, 1U);
        /* Rounded as it will be stored, so that the padding less the mean is exactly zero. */
        STORE_ONE(mean, out + sample_place(n_valid));
        item->mean = stored_mean = LOAD_ONE(out + sample_place(n_valid));
        item->energy = total.y - mean * total.x;
        item->energy_with_mean = total.y;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = n_valid + 1 + get_local_id(0); i < n_moments * SAMPLES_PER_GROUP; i += GROUP_SIZE)
        STORE_ONE(stored_mean, out + sample_place(i));
}

#pragma OPENCL FP_CONTRACT ON

/* Twin: src/core/resample.c. Every rounding in the indices matters, so nothing may be fused. */
#pragma OPENCL FP_CONTRACT OFF

#define TURN_RAD 6.283185f
/* 1.0f / TURN_RAD, spelt out because OpenCL need not round a division correctly. */
#define TURNS_PER_RAD 0x1.45f308p-3f

float table_sine(float angle_rad, constant float2 *sine_table)
{
    const float turns = TURNS_PER_RAD * angle_rad;
    const float fraction = turns - floor(turns);
    const int step = (int)(fraction * 64.0f + 0.5f);
    const float rest_rad = TURN_RAD * (fraction - (float)step * 0.015625f);
    const float2 at = sine_table[step];
    return (at.x + rest_rad * at.y) - (rest_rad * (0.5f * rest_rad)) * at.x;
}

/* `orbit` holds the first four fields of a DeviceItem. */
uint source_index(uint i, float4 orbit, float sample_time_s, float rate_hz, int last,
                  constant float2 *sine_table)
{
    const float count = (float)i;
    const float sine = table_sine(orbit.y * (count * sample_time_s) + orbit.z, sine_table);
    const float delay = orbit.x * sine * rate_hz - orbit.w;
#if LONG_SERIES
    return clamp((int)i + (int)clamp(floor(0.5f - delay), -0x1p30f, 0x1p30f), 0, last);
#else
    /* Adding a half to the position would round; doubling it does not. */
    return ((uint)clamp(2.0f * (count - delay), 0.0f, (float)(2 * last)) + 1) >> 1;
#endif
}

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
         global const Stored *restrict series, int last, float sample_time_s, float rate_hz,
         constant float2 *sine_table)
{
    local float2 scratch[GROUP_SIZE];
    global const DeviceItem *item = OWN_ITEM(items, first_item);
    const float4 orbit =
        (float4)(item->radius_lt_s, item->omega_rad_per_s, item->phase_rad, item->first_delay);
    const uint n_valid = item->n_valid;
    const uint first = get_group_id(0) * SAMPLES_PER_GROUP + 2 * get_local_id(0);
    global Stored *out = OWN_PART(resampled, stride) + first;
    float sum = 0, squares = 0;
    UNROLL
    for (uint step = 0; step < SAMPLES_PER_GROUP; step += 2 * GROUP_SIZE) {
        const uint i = first + step;
        const uint even = source_index(i, orbit, sample_time_s, rate_hz, last, sine_table);
        const uint odd = source_index(i + 1, orbit, sample_time_s, rate_hz, last, sine_table);
        float2 pair = (float2)(LOAD_ONE(series + even), LOAD_ONE(series + odd));
        pair = (float2)(i < n_valid ? pair.x : 0.0f, i + 1 < n_valid ? pair.y : 0.0f);
        store_pair(pair, out + step);
        sum += pair.x + pair.y;
        squares = mad(pair.x, pair.x, mad(pair.y, pair.y, squares));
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
        STORE_ONE(mean, out + n_valid);
        item->mean = stored_mean = LOAD_ONE(out + n_valid);
        item->energy = total.y - mean * total.x;
        item->energy_with_mean = total.y;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = n_valid + 1 + get_local_id(0); i < n_moments * SAMPLES_PER_GROUP; i += GROUP_SIZE)
        STORE_ONE(stored_mean, out + i);
}

#pragma OPENCL FP_CONTRACT ON

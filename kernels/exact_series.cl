/* What reads the whitened series. Twins: src/screen/narrow.c and src/exact/powers.c. */

/* With `stores`, writes the scaled samples as float16 or float32, by value_bytes. Without, adds to
 * totals[place] the checksum of the samples that stand there to within one rounding; of all, if
 * value_bytes is 0. */
KERNEL narrow_series(global const double *restrict samples, uint n_samples, double scale,
                     global float *restrict narrow, uint first_value, uint value_bytes, uint stores,
                     global uint *restrict totals, uint place)
{
    local uint group_checksum;
    if (get_local_id(0) == 0)
        group_checksum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint checksum = 0;
    FOR_OWN(i, n_samples)
    {
        const double sample = samples[i];
        const float value = (float)(sample * scale);
        bool is_there = value_bytes == 0;
        if (stores && value_bytes == 2)
            vstore_half_rte(value, first_value + i, (global half *)narrow);
        else if (stores)
            narrow[first_value + i] = value;
        else if (value_bytes == 2)
            is_there = fabs(vload_half(first_value + i, (global const half *)narrow) - value) <=
                       fmax(0x1p-11f * fabs(value), 0x1p-25f);
        else if (value_bytes == 4)
            is_there = narrow[first_value + i] == value;
        checksum += is_there ? double_checksum(sample, i) : 0;
    }
    if (!stores)
        atomic_add(&group_checksum, checksum);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && !stores)
        atomic_add(&totals[place], group_checksum);
}

/* The roots are of order 2 * length. */
double2 phase_of(global const double2 *roots, uint length, uint bin, uint i)
{
    return root_at(roots, 2 * (uint)((ulong)bin * i % length));
}

Resampler resampler_of(global const DeviceTask *task, int last, float sample_time_s, float rate_hz)
{
    const Resampler r = {task->radius_lt_s,
                         task->omega_rad_per_s,
                         task->phase_rad,
                         task->first_delay,
                         sample_time_s,
                         rate_hz,
                         last,
                         last >= 1 << 24};
    return r;
}

/* Output i, or 0 past the valid ones. No branch, so that several loads are under way at once. */
double resampled(Resampler r, uint i, uint n_valid, global const double *samples,
                 constant float2 *sine_table, uint *offsets_checksum)
{
    const int output = (int)min(i, n_valid);
    const uint source = source_index(r, output, probe_delay(r, output, sine_table).delay);
    const double sample = samples[source];
    *offsets_checksum += i < n_valid ? OFFSET_CHECKSUM(source - i) : 0;
    return i < n_valid ? sample : 0.0;
}

/* The share of this word of the task, and of the sine table, in their checksums. */
uint task_checksum(global const DeviceTask *task, constant float2 *sine_table, uint place)
{
    enum { N_SINE_WORDS = 2 * 65 };
    return (place < sizeof *task / 4 ? WORD_CHECKSUM(((global const uint *)task)[place], place)
                                     : 0) +
           (place < N_SINE_WORDS ? WORD_CHECKSUM(((constant uint *)sine_table)[place], place) : 0);
}

/* Intel's compiler spills the sums of sum_bins if the loops at its end are unrolled. */
#ifdef cl_intel_subgroups
#define FEW_REGISTERS 1
#define KEEP_LOOP _Pragma("unroll 1")
#else
#define FEW_REGISTERS 0
#define KEEP_LOOP
#endif

/* One group for each block of the resampled series and each pair of tasks, of which it takes
 * that `copy`. A work item takes its samples in
 * pairs about their middle: sums then meet only cosines, and differences only sines. */
KERNEL sum_bins(global double2 *restrict block_sums, global const DeviceTask *restrict tasks,
                uint copy, global const double *restrict samples, int last, float sample_time_s,
                float rate_hz, constant float2 *sine_table, global const double2 *restrict roots,
                uint length)
{
    enum { HALF_GAP = EXACT_GROUP_SIZE / 2, SLOTS_AT_ONCE = 4 };
    local double2 shared[PAIRS_PER_BLOCK * BINS_PER_TASK];
    const uint number = 2 * get_group_id(1) + copy;
    global const DeviceTask *task = tasks + number;
    const Resampler r = resampler_of(task, last, sample_time_s, rate_hz);
    const uint lane = get_local_id(0), n_valid = task->n_valid, n_bins = task->n_bins;
    for (uint w = lane; w < PAIRS_PER_BLOCK * BINS_PER_TASK; w += EXACT_GROUP_SIZE)
        shared[w] = phase_of(roots, length, task->bins[w % BINS_PER_TASK],
                             (2 * (w / BINS_PER_TASK) + 1) * HALF_GAP);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint middle =
        get_group_id(0) * SAMPLES_PER_BLOCK + SAMPLES_PER_BLOCK / 2 - HALF_GAP - task->shift + lane;
    double2 sums[SLOTS_PER_TASK];
    UNROLL
    for (uint slot = 0; slot < SLOTS_PER_TASK; slot++)
        sums[slot] = 0.0;
    uint offsets_checksum = 0;
    for (uint pair = 0; pair < PAIRS_PER_BLOCK; pair++) {
        const uint gap = (2 * pair + 1) * HALF_GAP;
        const double before =
            resampled(r, middle - gap, n_valid, samples, sine_table, &offsets_checksum);
        const double after =
            resampled(r, middle + gap, n_valid, samples, sine_table, &offsets_checksum);
        const double2 parts = (double2)(after + before, after - before);
        sums[SLOT_OF_TOTAL].x += parts.x;
        UNROLL
        for (uint first = 0; first < BINS_PER_TASK; first += SLOTS_AT_ONCE) {
            if (first < n_bins) {
                UNROLL
                for (uint b = first; b < first + SLOTS_AT_ONCE; b++)
                    sums[b] += parts * shared[pair * BINS_PER_TASK + b];
            }
        }
    }
    sums[SLOT_OF_CHECKSUMS] = (double2)(task_checksum(task, sine_table, lane), offsets_checksum);

    block_sums += (number * get_num_groups(0) + get_group_id(0)) * SLOTS_PER_TASK;
    for (uint first = 0; first < SLOTS_PER_TASK; first += SLOTS_AT_ONCE) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL
        for (uint s = 0; s < SLOTS_AT_ONCE; s++)
            shared[SLOTS_AT_ONCE * lane + s] =
                !FEW_REGISTERS && first + s < n_bins
                    ? product(sums[s], phase_of(roots, length, task->bins[first + s], middle))
                    : sums[s];
#if FEW_REGISTERS
        local double2 *own = shared + SLOTS_AT_ONCE * lane;
        KEEP_LOOP
        for (uint s = 0; s < SLOTS_AT_ONCE && first + s < n_bins; s++)
            own[s] = product(own[s], phase_of(roots, length, task->bins[first + s], middle));
#endif
        /* The next slots move up, so that no register is picked by a variable. */
        UNROLL
        for (uint slot = 0; slot + SLOTS_AT_ONCE < SLOTS_PER_TASK; slot++)
            sums[slot] = sums[slot + SLOTS_AT_ONCE];
        barrier(CLK_LOCAL_MEM_FENCE);
        double2 total = 0.0;
        if (lane < 16 * SLOTS_AT_ONCE) {
            KEEP_LOOP
            for (uint part = 0; part < 16; part++)
                total += shared[lane + 16 * SLOTS_AT_ONCE * part];
            shared[lane] = total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < SLOTS_AT_ONCE) {
            KEEP_LOOP
            for (uint part = 1; part < 16; part++)
                total += shared[lane + SLOTS_AT_ONCE * part];
            block_sums[first + lane] = total;
        }
    }
}

/* One work item for each slot of each task. */
KERNEL add_blocks(global double2 *restrict sums, uint n_sums,
                  global const double2 *restrict block_sums, uint n_blocks)
{
    const uint i = get_global_id(0), task = i / SLOTS_PER_TASK, slot = i % SLOTS_PER_TASK;
    if (i >= n_sums)
        return;
    double2 total = 0.0;
    for (uint block = 0; block < n_blocks; block++)
        total += block_sums[(task * n_blocks + block) * SLOTS_PER_TASK + slot];
    sums[i] = total;
}

/* One task's whole resampled series, padded for the FFT. Reports its invariants and its sum. */
KERNEL resample_series(global GroupReport *restrict reports, uint stamp,
                       global double *restrict out, uint length,
                       global const DeviceTask *restrict tasks, uint number,
                       global const double *restrict samples, int last, float sample_time_s,
                       float rate_hz, constant float2 *sine_table)
{
    local ReportScratch scratch;
    global const DeviceTask *task = tasks + number;
    const Resampler r = resampler_of(task, last, sample_time_s, rate_hz);
    const uint n_valid = task->n_valid;
    double4 sums = 0.0;
    uint read_checksum = task_checksum(task, sine_table, get_global_id(0)), written_checksum = 0;
    FOR_OWN(i, length)
    {
        const double sample =
            i < n_valid ? resampled(r, i, n_valid, samples, sine_table, &read_checksum) : 0.0;
        out[i] = sample;
        written_checksum += double_checksum(sample, i);
        sums += (double4)(sample_invariants(sample, i, length), sample, 0.0);
    }
    send_report(reports, stamp, sums, (uint2)(read_checksum, written_checksum), &scratch);
}

/* One work item for that `copy` of each task: its bins, from a whole spectrum, and its own
 * checksum. */
KERNEL pick_bins(global double2 *restrict sums, global const DeviceTask *restrict tasks,
                 uint n_tasks, uint copy, global const double2 *restrict spectrum, uint last_bin)
{
    const uint t = 2 * get_global_id(0) + copy;
    if (t >= n_tasks)
        return;
    uint checksum = 0;
    for (uint place = 0; place < sizeof *tasks / 4; place++)
        checksum += WORD_CHECKSUM(((global const uint *)(tasks + t))[place], place);
    for (uint slot = 0; slot < SLOTS_PER_TASK; slot++)
        sums[t * SLOTS_PER_TASK + slot] =
            slot < BINS_PER_TASK ? spectrum[min(tasks[t].bins[slot], last_bin)]
                                 : (double2)(slot == SLOT_OF_CHECKSUMS ? checksum : 0, 0.0);
}

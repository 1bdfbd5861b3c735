/* The search in stages. Twins: src/staged/loops_body.h, whose lanes are work items here. */

#define KERNEL kernel __attribute__((reqd_work_group_size(TILE_LANES, 1, 1))) void

/* A row of groups makes one plane: the channels of one harmonic and one residue. */
KERNEL make_channels(global float *restrict rows, uint row_length, uint n_points, int first_lane,
                     int hop_bins, global const Phasor *restrict spectrum, int n_bins,
                     global const Phasor *restrict roots)
{
    const uint lane = get_global_id(0), plane = get_group_id(1);
    if (lane >= row_length)
        return;
    uint h = 1;
    while (h * (h + 1) <= plane)
        h++;
    const int centre =
        ((first_lane + (int)lane) * 2 * (int)h + (int)(plane - h * (h - 1))) * hop_bins;
    rows += (size_t)2 * plane * n_points * row_length + lane;
    for (uint place = 0; place < n_points; place++) {
        const int bin = bin_at_place(place, n_points);
        Phasors value = {0, 0};
        if (centre + bin >= 0 && centre + bin < n_bins) {
            value.re = spectrum[centre + bin].re;
            value.im = spectrum[centre + bin].im;
        }
        const Phasor root = half_sample_root(bin, n_points, roots);
        store_phasors(rows + (size_t)2 * place * row_length, row_length,
                      turned(value, root.re, root.im));
    }
    transform_channel(rows, row_length, n_points, roots);
}

uint keyed(float sum, uint number)
{
    return (as_uint(sum) & -(uint)KEY_NUMBERS) | number;
}

/* A group does a job. `scratch` holds the powers of each group's lower harmonics. The seals follow
 * the seeds. */
KERNEL find_seeds(global Seed *restrict seeds, uint n_jobs, uint serial, uint first_job,
                  global const SeedJob *restrict jobs,
                  global const SeedTemplate *restrict templates, uint first_template,
                  SeedLayout layout, global const float *restrict rows,
                  global float *restrict scratch, global const TermEffects *restrict effects,
                  global const Phasor *restrict turns)
{
    local Tap taps[SEED_POINTS];
    local ushort places[(MOST_HARMONICS - 1) * SEED_POINTS];
    local uint seal;
    const uint lane = get_local_id(0), job_number = first_job + get_group_id(0);
    const uint n_harmonics = layout.n_harmonics, point = lane % SEED_POINTS;
    const SeedJob job = jobs[job_number];
    rows += job.first_lane + lane;
    scratch += get_group_id(0) * (size_t)LOWER_POWERS(n_harmonics) * TILE_LANES + lane;
    if (lane == 0)
        seal = JOB_SEAL(job, serial);
    Seed best = {-INFINITY, 0};
    for (uint number = 0; number < job.n_templates; number++) {
        global const SeedTemplate *orbit =
            templates + (job.first_template - first_template + number);
        const Drift drift = seed_drift(orbit, effects + point);
        uint key = 0;
        for (uint h = 1; h <= n_harmonics; h++)
            for (uint part = 0; part < h; part++) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (lane < SEED_POINTS)
                    taps[lane] = seed_tap(drift, layout, h, part, job.segment, point, turns);
                else if (h == n_harmonics)
                    for (uint lower = 1; lower < h; lower++)
                        places[(lower - 1) * SEED_POINTS + point] =
                            power_of_cell(part * SEED_POINTS + point, lower, h);
                barrier(CLK_LOCAL_MEM_FENCE);
                float powers[SEED_POINTS];
                seed_powers(powers, rows, layout.row_length, taps);
                if (h < n_harmonics) {
                    global float *kept =
                        scratch + (LOWER_POWERS(h) + part * SEED_POINTS) * TILE_LANES;
                    UNROLL
                    for (uint j = 0; j < SEED_POINTS; j++)
                        kept[j * TILE_LANES] = powers[j];
                    continue;
                }
                for (uint lower = 0; lower + 1 < h; lower++) {
                    UNROLL
                    for (uint j = 0; j < SEED_POINTS; j++)
                        powers[j] += scratch[places[lower * SEED_POINTS + j] * TILE_LANES];
                }
                UNROLL
                for (uint j = 0; j < SEED_POINTS; j++)
                    key = max(key, keyed(powers[j], part * SEED_POINTS + j));
            }
        const float score = as_float(key & -(uint)KEY_NUMBERS) * layout.score_scale + orbit->bonus;
        if (score > best.score) {
            best.score = score;
            best.place = number * KEY_NUMBERS + key % KEY_NUMBERS;
        }
    }
    seeds[job_number * TILE_LANES + lane] = best;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&seal, SEED_SEAL(as_uint(best.score), best.place, lane));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        ((global uint *)(seeds + n_jobs * TILE_LANES))[job_number] = seal;
}

/* One harmonic in one block of time. */
Phasors follow_survivor(global const Survivor *survivor, uint h, uint first_point, uint n_points,
                        global const StepShape *shape, global const float *restrict rows,
                        global const TermEffects *restrict effects, local const Phasor *turns)
{
    const float last_channel = (float)(shape->n_channels - 1);
    Phasors sum = {0, 0};
    for (uint point = first_point; point < first_point + n_points; point++) {
        const uint place = survivor->first_point + point, halves = 2 * place + 1;
        uint phase = HALF_SAMPLE_PHASE(*survivor, shape->n_points) * halves;
        float bin = (float)survivor->bin;
        UNROLL
        for (uint n = 0; n < N_TERMS; n++) {
            phase += (uint)survivor->terms[n] * effects[point].phases[n];
            bin += (float)survivor->terms[n] * effects[point].rates[n];
        }
        const float nearest = bin * ((float)h * shape->channels_per_bin) + 0.5F;
        const uint channel = (int)(nearest >= 0 && nearest < last_channel ? nearest : last_channel);
        const Phasor root = turns[turn_of((channel * halves << 30) - h * phase)];
        const Phasors value =
            load_phasors(rows + (place * 2 * shape->row_length + channel), shape->row_length);
        sum = plus(sum, turned(value, root.re, root.im));
    }
    return sum;
}

/* A group does a survivor, and gives its key and then its seal. */
KERNEL try_offsets(global uint *restrict answers, uint serial,
                   global const Survivor *restrict survivors,
                   global const StepShape *restrict shape_in, global const float *restrict rows,
                   global const TermEffects *restrict effects,
                   global const ushort *restrict offset_phases,
                   global const Phasor *restrict all_turns)
{
    local Phasor turns[N_TURNS];
    local Phasors blocks[MOST_HARMONICS * MOST_BLOCKS];
    local uint best;
    const uint lane = get_local_id(0);
    global const Survivor *survivor = survivors + get_group_id(0);
    const uint n_blocks = shape_in->n_blocks, n_harmonics = shape_in->n_harmonics;
    for (uint j = lane; j < N_TURNS; j += TILE_LANES)
        turns[j] = all_turns[j];
    if (lane == 0)
        best = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint j = lane; j < n_harmonics * n_blocks; j += TILE_LANES)
        blocks[j] =
            follow_survivor(survivor, j / n_blocks + 1, j % n_blocks * shape_in->block_points,
                            shape_in->block_points, shape_in, rows, effects, turns);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint key = 0;
    for (uint number = lane; number < survivor->n_offsets; number += TILE_LANES) {
        global const ushort *phases = offset_phases + (survivor->first_offset + number) * n_blocks;
        float score = 0;
        for (uint h = 1; h <= n_harmonics; h += 2) {
            Phasors first = {0, 0}, second = {0, 0};
            for (uint block = 0; block < n_blocks; block++) {
                const uint phase = phases[block], at = (h - 1) * n_blocks + block;
                const Phasor a = turns[OFFSET_TURN(phase, h)], b = turns[OFFSET_TURN(phase, h + 1)];
                first = plus(first, turned(blocks[at], a.re, a.im));
                second = plus(second, turned(blocks[at + n_blocks], b.re, b.im));
            }
            score += power_of(first) * shape_in->weights[h - 1];
            score += power_of(second) * shape_in->weights[h];
        }
        key = max(key, keyed(score, number));
    }
    atomic_max(&best, key);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0) {
        /* By name, since Mesa 22.3 misreads a structure that is cast to its words. */
        uint seal = SEAL_WITH(SEAL_WITH(serial + best, survivor->bin), survivor->bin_fraction);
        for (uint n = 0; n < N_TERMS; n++)
            seal = SEAL_WITH(seal, survivor->terms[n]);
        seal = SEAL_WITH(SEAL_WITH(seal, survivor->first_point), survivor->first_offset);
        seal = SEAL_WITH(seal, survivor->n_offsets);
        answers[2 * get_group_id(0)] = best;
        answers[2 * get_group_id(0) + 1] = seal;
    }
}

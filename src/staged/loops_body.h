/* The loops, for an includer that defines N_LANES, LOOPS and LARGER. Each lane is a channel or a
 * survivor of its own, so the width changes no result. Twins: kernels/staged.cl. */
#include "staged/loops.h"

#include <math.h>
#include <string.h>

typedef float Lanes __attribute__((vector_size(4 * N_LANES), aligned(4), may_alias));
typedef int32_t Ints __attribute__((vector_size(4 * N_LANES)));
typedef uint32_t Words __attribute__((vector_size(4 * N_LANES)));

#define SHARED static inline __attribute__((always_inline))
#define GLOBAL
#define TAPS
#define UNROLL _Pragma("GCC unroll 32")

#include "../../kernels/staged_phasors.cl"

#include "../../kernels/staged_common.cl"

static void make_channels(float *rows, const ChannelRun *run, uint32_t first_lane,
                          const Bench *bench)
{
    const uint32_t n_points = run->n_points;
    const int n_bins = (int)bench->plan->n_bins;
    float *own = bench->scratch;
    for (uint32_t first = first_lane; first < first_lane + CHANNEL_GROUP; first += N_LANES) {
        const int centre = run->first_centre + (int)first * run->lane_bins;
        const bool is_inside =
            centre >= (int)n_points && centre + N_LANES * run->lane_bins + (int)n_points < n_bins;
        for (uint32_t place = 0; place < n_points; place++) {
            const int bin = bin_at_place(place, n_points);
            Phasors values = {{0}, {0}};
            UNROLL
            for (int lane = 0; lane < N_LANES; lane++) {
                const int at = centre + lane * run->lane_bins + bin;
                if (is_inside || (at >= 0 && at < n_bins)) {
                    values.re[lane] = bench->spectrum[at].re;
                    values.im[lane] = bench->spectrum[at].im;
                }
            }
            const Phasor root = half_sample_root(bin, n_points, bench->plan->roots);
            store_phasors(own + (size_t)2 * place * N_LANES, N_LANES,
                          turned(values, root.re, root.im));
        }
        transform_channel(own, N_LANES, n_points, bench->plan->roots);
        for (size_t row = 0; row < (size_t)2 * n_points; row++)
            *(Lanes *)(rows + row * run->row_length + first) = ((Lanes *)own)[row];
    }
}

enum { N_VECTORS = TILE_LANES / N_LANES };

SHARED Ints keyed(Lanes sums, uint32_t number)
{
    return ((Ints)sums & -KEY_NUMBERS) | (int32_t)number;
}

/* `powers` has room for each vector's in turn. */
SHARED void best_cells(Ints *keys, const Lanes *powers, size_t n_powers, uint32_t n_harmonics)
{
    UNROLL
    for (size_t v = 0; v < N_VECTORS; v++)
        keys[v] = (Ints){0};
    for (uint32_t cell = 0; cell < SEED_POINTS * n_harmonics; cell++) {
        Lanes sums[N_VECTORS];
        UNROLL
        for (size_t v = 0; v < N_VECTORS; v++)
            sums[v] = powers[v * n_powers + (LOWER_POWERS(n_harmonics) + cell)];
        for (uint32_t h = 1; h < n_harmonics; h++) {
            const uint32_t place = power_of_cell(cell, h, n_harmonics);
            UNROLL
            for (size_t v = 0; v < N_VECTORS; v++)
                sums[v] += powers[v * n_powers + place];
        }
        UNROLL
        for (size_t v = 0; v < N_VECTORS; v++)
            keys[v] = LARGER(keys[v], keyed(sums[v], cell));
    }
}

static void __attribute__((noinline))
transform_tile(Lanes *powers, size_t n_powers, const float *rows, size_t row_length,
               const Tap *taps)
{
    for (size_t v = 0; v < N_VECTORS; v++)
        seed_powers(powers + v * n_powers, rows + v * N_LANES, row_length, taps);
}

static void find_seeds(Seed *seeds, const SeedJob *job, const SeedTemplate *templates,
                       const SeedLayout *layout, const float *rows, const Bench *bench)
{
    const uint32_t n_harmonics = layout->n_harmonics;
    const size_t n_powers = (size_t)SEED_POINTS * transforms_per_lane(n_harmonics);
    Lanes *powers = (Lanes *)bench->scratch;
    Ints scores[N_VECTORS], places[N_VECTORS];
    for (size_t v = 0; v < N_VECTORS; v++) {
        scores[v] = (Ints)((Lanes){0} - INFINITY);
        places[v] = (Ints){0};
    }
    for (uint32_t number = 0; number < job->n_templates; number++) {
        const SeedTemplate *orbit = &templates[job->first_template + number];
        Drift drifts[SEED_POINTS];
        for (size_t point = 0; point < SEED_POINTS; point++)
            drifts[point] = seed_drift(orbit, &bench->plan->seed_effects[point]);
        for (uint32_t h = 1, done = 0; h <= n_harmonics; h++)
            for (uint32_t part = 0; part < h; part++, done += SEED_POINTS) {
                Tap taps[SEED_POINTS];
                for (uint32_t point = 0; point < SEED_POINTS; point++)
                    taps[point] = seed_tap(drifts[point], *layout, h, part, job->segment, point,
                                           bench->plan->turns);
                transform_tile(powers + done, n_powers, rows + job->first_lane, layout->row_length,
                               taps);
            }
        Ints keys[N_VECTORS];
        if (n_harmonics == 2)
            best_cells(keys, powers, (size_t)3 * SEED_POINTS, 2);
        else
            best_cells(keys, powers, n_powers, n_harmonics);
        for (size_t v = 0; v < N_VECTORS; v++) {
            const Lanes score =
                (Lanes)(keys[v] & -KEY_NUMBERS) * layout->score_scale + orbit->bonus;
            const Ints place = (keys[v] & (KEY_NUMBERS - 1)) + (int32_t)(number * KEY_NUMBERS);
            const Ints wins = score > (Lanes)scores[v];
            scores[v] = ((Ints)score & wins) | (scores[v] & ~wins);
            places[v] = (place & wins) | (places[v] & ~wins);
        }
    }
    for (size_t lane = 0; lane < TILE_LANES; lane++)
        seeds[lane] = (Seed){((Lanes)scores[lane / N_LANES])[lane % N_LANES],
                             (uint32_t)places[lane / N_LANES][lane % N_LANES]};
}

typedef struct {
    Words terms[N_TERMS], first_point, half_sample_phase;
    Lanes sizes[N_TERMS], bin;
} Survivors;

/* Lanes past the count repeat the first survivor. */
static Survivors side_by_side(const Survivor *survivors, size_t count, uint32_t n_points)
{
    Survivors all;
    for (size_t lane = 0; lane < N_LANES; lane++) {
        const Survivor *survivor = &survivors[lane < count ? lane : 0];
        for (size_t n = 0; n < N_TERMS; n++) {
            all.terms[n][lane] = (uint32_t)survivor->terms[n];
            all.sizes[n][lane] = (float)survivor->terms[n];
        }
        all.first_point[lane] = survivor->first_point;
        all.half_sample_phase[lane] = HALF_SAMPLE_PHASE(*survivor, n_points);
        all.bin[lane] = (float)survivor->bin;
    }
    return all;
}

SHARED Lanes gather(const float *values, Words places)
{
    float picked[N_LANES];
    UNROLL
    for (size_t lane = 0; lane < N_LANES; lane++)
        picked[lane] = values[places[lane]];
    return *(const Lanes *)picked;
}

/* Each harmonic along its track, with the survivor's phase undone, in blocks of time. */
static void follow_survivors(Phasors *blocks, const Survivors *survivors, const Step *step,
                             const float *rows, const Phasor *turns)
{
    const StepShape *shape = &step->shape;
    const size_t row_length = shape->row_length;
    const Lanes last_channel = (Lanes){0} + (float)(shape->n_channels - 1);
    memset(blocks, 0, sizeof *blocks * shape->n_harmonics * shape->n_blocks);
    for (uint32_t point = 0; point < step->new_points; point++) {
        const Words place = survivors->first_point + point, halves = 2 * place + 1;
        Words phase = survivors->half_sample_phase * halves;
        Lanes bin = survivors->bin;
        UNROLL
        for (size_t n = 0; n < N_TERMS; n++) {
            phase += survivors->terms[n] * step->effects[point].phases[n];
            bin += survivors->sizes[n] * step->effects[point].rates[n];
        }
        for (uint32_t h = 1; h <= shape->n_harmonics; h++) {
            const Lanes nearest = bin * ((float)h * shape->channels_per_bin) + 0.5F;
            const Ints is_inside = (nearest >= 0) & (nearest < last_channel);
            const Words channel = (Words) __builtin_convertvector(
                (Lanes)(((Ints)nearest & is_inside) | ((Ints)last_channel & ~is_inside)), Ints);
            const Words turn = ((channel * halves << 30) - h * phase + (1U << 23)) >> 24;
            const Words at = place * (2 * shape->row_length) + channel;
            const Lanes re = gather(rows, at), im = gather(rows + row_length, at);
            const Lanes cosine = gather(&turns->re, 2 * turn), sine = gather(&turns->im, 2 * turn);
            Phasors *sum = &blocks[(h - 1) * shape->n_blocks + point / shape->block_points];
            sum->re += re * cosine - im * sine;
            sum->im += re * sine + im * cosine;
        }
    }
}

static Ints best_offset(const Phasors *blocks, const Survivor *survivor, const Step *step,
                        const Phasor *turns)
{
    const StepShape *shape = &step->shape;
    const uint32_t n_blocks = shape->n_blocks;
    Ints best = {0};
    for (uint32_t number = 0; number < survivor->n_offsets; number++) {
        const uint16_t *phases =
            step->offset_phases + (size_t)(survivor->first_offset + number) * n_blocks;
        Lanes score = {0};
        /* Two harmonics at a time, so that no addition waits for the one before. */
        for (uint32_t h = 1; h <= shape->n_harmonics; h += 2) {
            const Phasors *lower = blocks + (size_t)(h - 1) * n_blocks, *upper = lower + n_blocks;
            Phasors first = {{0}, {0}}, second = first;
            for (uint32_t block = 0; block < n_blocks; block++) {
                const Phasor a = turns[OFFSET_TURN(phases[block], h)];
                const Phasor b = turns[OFFSET_TURN(phases[block], h + 1)];
                first = plus(first, turned(lower[block], a.re, a.im));
                second = plus(second, turned(upper[block], b.re, b.im));
            }
            score += power_of(first) * shape->weights[h - 1];
            score += power_of(second) * shape->weights[h];
        }
        best = LARGER(best, keyed(score, number));
    }
    return best;
}

static void try_offsets(uint32_t *keys, const Survivor *survivors, size_t count, const Step *step,
                        const float *rows, const Bench *bench)
{
    Phasors *blocks = (Phasors *)bench->scratch;
    for (size_t first = 0, n_alike; first < count; first += n_alike) {
        for (n_alike = 1; n_alike < MIN(N_LANES, count - first) &&
                          survivors[first + n_alike].first_offset == survivors[first].first_offset;)
            n_alike++;
        const Survivors group = side_by_side(survivors + first, n_alike, step->shape.n_points);
        follow_survivors(blocks, &group, step, rows, bench->plan->turns);
        const Ints best = best_offset(blocks, &survivors[first], step, bench->plan->turns);
        for (size_t lane = 0; lane < n_alike; lane++)
            keys[first + lane] = (uint32_t)best[lane];
    }
}

const StagedLoops LOOPS = {make_channels, find_seeds, try_offsets};

/* Part of loops_body.h: the direct sums of exact_bin_powers(). */

enum { LINE_VECTORS = LINE_SAMPLES / LANES, TILE_SAMPLES = TILE_VECTORS * LANES };

static double pair_lines(LinePair *pairs, const double *const *lines)
{
    Vector totals[LINE_VECTORS] = {0};
    for (size_t j = 0; j < PAIRED_LINES; j++) {
        const double *later = lines[PAIRED_LINES + j], *earlier = lines[PAIRED_LINES - 1 - j];
        UNROLL for (size_t v = 0; v < LINE_VECTORS; v++)
        {
            const Vector a = load(later + v * LANES), b = load(earlier + v * LANES);
            store(pairs[j].sums + v * LANES, a + b);
            store(pairs[j].differences + v * LANES, a - b);
            totals[v] += a + b;
        }
    }
    UNROLL for (size_t v = 1; v < LINE_VECTORS; v++) totals[0] += totals[v];
    return add_lanes(totals[0]);
}

/* Where the prefetching of the next block has got to, and how far each step takes it. */
typedef struct {
    const char *next;
    size_t step_bytes;
} Prefetcher;

/* A small matrix product, in registers. The sums of a pairs block meet only the real parts of the
 * weights, and its differences only the imaginary parts. */
INLINE void add_tile(BinSum *sums, size_t n_sums, const LinePair *pairs, size_t first,
                     bool imaginary, Prefetcher *ahead)
{
    Vector tile[TILE_BINS][TILE_VECTORS];
    UNROLL for (size_t b = 0; b < n_sums; b++) UNROLL for (size_t v = 0; v < TILE_VECTORS; v++)
        tile[b][v] = splat(0);
    for (size_t j = 0; j < PAIRED_LINES; j++) {
        const double *line = (imaginary ? pairs[j].differences : pairs[j].sums) + first;
        __builtin_prefetch(ahead->next, 0, 2);
        ahead->next += ahead->step_bytes;
        UNROLL for (size_t v = 0; v < TILE_VECTORS; v++)
        {
            const Vector samples = load(line + v * LANES);
            UNROLL for (size_t b = 0; b < n_sums; b++)
            {
                const Amplitude *weight = &sums[b].weights[j];
                tile[b][v] =
                    multiply_add(samples, splat(imaginary ? weight->im : weight->re), tile[b][v]);
            }
        }
    }
    UNROLL for (size_t b = 0; b < n_sums; b++)
    {
        const Amplitude phase = sums[b].phase;
        const Vector to_re = splat(imaginary ? -phase.im : phase.re);
        const Vector to_im = splat(imaginary ? phase.re : phase.im);
        UNROLL for (size_t v = 0; v < TILE_VECTORS; v++)
        {
            double *re = sums[b].total_re + first + v * LANES;
            double *im = sums[b].total_im + first + v * LANES;
            store(re, multiply_add(tile[b][v], to_re, load(re)));
            store(im, multiply_add(tile[b][v], to_im, load(im)));
        }
    }
}

INLINE void add_tiles(BinSum *sums, size_t n_sums, const LinePair *pairs, Prefetcher *ahead)
{
    for (size_t first = 0; first < LINE_SAMPLES; first += TILE_SAMPLES) {
        add_tile(sums, n_sums, pairs, first, false, ahead);
        add_tile(sums, n_sums, pairs, first, true, ahead);
    }
}

static void add_block(BinSum *sums, size_t n_sums, const LinePair *pairs, const double *ahead)
{
    const size_t n_tiles = (n_sums + TILE_BINS - 1) / TILE_BINS * (LINE_SAMPLES / TILE_SAMPLES);
    Prefetcher prefetcher = {(const char *)ahead, LINE_SAMPLES * sizeof(double) / n_tiles};
    size_t done = 0;
    for (; done + TILE_BINS <= n_sums; done += TILE_BINS)
        add_tiles(sums + done, TILE_BINS, pairs, &prefetcher);
    /* Unrolled, so that each size of the last tile is a constant. */
    UNROLL for (size_t n_left = 1; n_left < TILE_BINS; n_left++) if (n_sums - done == n_left)
        add_tiles(sums + done, n_left, pairs, &prefetcher);
    for (size_t b = 0; b < n_sums; b++)
        sums[b].phase = amplitude_product(sums[b].phase, sums[b].phase_step);
}

/* Part of loops_body.h: the grid's passes. Each lane carries a transform of its own, so no
 * butterfly shuffles. An inverse is the same transform with the two parts of each point swapped. */

/* Memory that the next transform will want, fetched a little at a time during this one: `count`
 * steps along the rows from `row` on, at one column or else along the rows' whole length. */
typedef struct {
    const char *next;
    size_t count;
    size_t step_bytes, leap_bytes; /* The leap is added after every WOVEN_ROWS steps. */
} Lookahead;

static inline void look_ahead(Lookahead *ahead)
{
    if (ahead->count == 0)
        return;
    __builtin_prefetch(ahead->next, 0, 2);
    ahead->next += ahead->step_bytes + (--ahead->count % WOVEN_ROWS ? 0 : ahead->leap_bytes);
}

static Lookahead rows_ahead(const Grid *grid, size_t row, size_t n_rows)
{
    const size_t n_lines = n_rows * grid->row_stride * sizeof(Amplitude) / 64;
    const bool is_due = row < grid->n_rows && row % WOVEN_ROWS == 0;
    return is_due ? (Lookahead){(const char *)grid_row(grid, row), n_lines, 64, 0} : (Lookahead){0};
}

static Lookahead column_ahead(const Grid *grid, size_t row, size_t end_row, size_t column)
{
    if (column >= grid->n_columns || row == end_row)
        return (Lookahead){0};
    return (Lookahead){(const char *)grid_at(grid, row, column), end_row - row,
                       GRID_PIECE * sizeof(Amplitude),
                       WOVEN_ROWS * (grid->row_stride - GRID_PIECE) * sizeof(Amplitude)};
}

static void radix_2_stage(Point *points, size_t half, const Amplitude *twiddles)
{
    for (size_t j = 0; j < half; j++) {
        const Point a = points[j], b = points[j + half];
        points[j] = plus(a, b);
        points[j + half] = turned(minus(a, b), twiddles[j]);
    }
}

static void radix_3_stage(Point *points, size_t third, const Amplitude *twiddles)
{
    const Vector cosine = splat(-0.5), sine = splat(0.86602540378443864676);
    for (size_t j = 0; j < third; j++) {
        const Point a = points[j], b = points[j + third], c = points[j + 2 * third];
        const Point sum = plus(b, c), gap = minus(b, c);
        const Point middle = {multiply_add(cosine, sum.re, a.re),
                              multiply_add(cosine, sum.im, a.im)};
        const Point side = {sine * gap.im, -sine * gap.re};
        points[j] = plus(a, sum);
        points[j + third] = turned(plus(middle, side), twiddles[2 * j]);
        points[j + 2 * third] = turned(minus(middle, side), twiddles[2 * j + 1]);
    }
}

INLINE void radix_4_butterfly(Point *at, size_t quarter, const Amplitude *twiddles)
{
    const Point a = at[0], b = at[quarter], c = at[2 * quarter], d = at[3 * quarter];
    const Point even_sum = plus(a, c), even_gap = minus(a, c);
    const Point odd_sum = plus(b, d), odd_gap = {b.im - d.im, d.re - b.re};
    const Point legs[] = {plus(even_gap, odd_gap), minus(even_sum, odd_sum),
                          minus(even_gap, odd_gap)};
    at[0] = plus(even_sum, odd_sum);
    UNROLL for (size_t leg = 0; leg < 3; leg++) at[(leg + 1) * quarter] =
        twiddles ? turned(legs[leg], twiddles[leg]) : legs[leg];
}

/* Over n_points, as transforms of 4 * quarter each. */
static void radix_4_stage(Point *points, size_t n_points, size_t quarter, const Amplitude *twiddles,
                          Lookahead *lookahead)
{
    Lookahead ahead = *lookahead;
    for (Point *block = points; block < points + n_points; block += 4 * quarter) {
        radix_4_butterfly(block, quarter, NULL);
        for (size_t j = 1; j < quarter; j++) {
            look_ahead(&ahead);
            radix_4_butterfly(block + j, quarter, twiddles + 3 * j);
        }
    }
    *lookahead = ahead;
}

enum { FIRST_CACHE_POINTS = 16384 / sizeof(Point) };

/* Depth first until a part fits the first cache. `lookaheads` are two, served in turn. */
static void transform(Point *points, size_t length, const Amplitude *twiddles,
                      Lookahead *lookaheads)
{
    const size_t radix = short_fft_radix(length), part = length / radix;
    if (radix == 4 && length <= FIRST_CACHE_POINTS) {
        for (size_t quarter = part; quarter > 0; twiddles += 3 * quarter, quarter /= 4)
            radix_4_stage(points, length, quarter, twiddles, lookaheads + !lookaheads[0].count);
        return;
    }
    if (radix == 2)
        radix_2_stage(points, part, twiddles);
    else if (radix == 3)
        radix_3_stage(points, part, twiddles);
    else
        radix_4_stage(points, length, part, twiddles, lookaheads + !lookaheads[0].count);
    for (size_t leg = 0; leg < radix; leg++)
        transform(points + leg * part, part, twiddles + (radix - 1) * part, lookaheads);
}

static Status plan(Grid *grid, Error *err)
{
    return short_ffts_plan(grid, LANES, err);
}

INLINE void transform_columns(const Grid *grid, size_t column, bool inverse, Point *points)
{
    const ShortFft *fft = &((const ShortFfts *)grid->plans)->column;
    for (size_t first = 0; first < grid->n_rows; first += WOVEN_ROWS) {
        const Amplitude *from = grid_at(grid, first, column);
        UNROLL for (size_t r = 0; r < WOVEN_ROWS; r++)
        {
            Point *to = points + first + r;
            split(inverse ? &to->im : &to->re, inverse ? &to->re : &to->im, from + r * GRID_PIECE);
        }
    }
    Lookahead ahead[] = {column_ahead(grid, 0, grid->n_head_rows, column + LANES),
                         column_ahead(grid, grid->n_head_rows, grid->n_rows, column + LANES)};
    transform(points, fft->length, fft->twiddles, ahead);
    for (size_t first = 0; first < grid->n_rows; first += WOVEN_ROWS) {
        Amplitude *to = grid_at(grid, first, column);
        const uint32_t *places = fft->places + first;
        UNROLL for (size_t r = 0; r < WOVEN_ROWS; r++)
        {
            const Point bin = points[places[r]];
            join(to + r * GRID_PIECE, inverse ? bin.im : bin.re, inverse ? bin.re : bin.im);
        }
    }
}

static void columns(const Grid *grid, size_t first_column, bool inverse, void *scratch)
{
    const size_t end = MIN(first_column + GRID_GROUP, grid->n_columns);
    for (size_t column = first_column; column < end; column += LANES)
        if (inverse)
            transform_columns(grid, column, true, scratch);
        else
            transform_columns(grid, column, false, scratch);
}

/* A complex transform takes two real rows, so one call takes twice as many as there are lanes. */
enum { ROWS_AT_ONCE = 2 * LANES, COLUMN_STRETCH = 32 };

/* The factors between the passes for those rows: a column's is that of its stretch's first column
 * times that of its place in the stretch. */
typedef struct {
    Amplitude *rows[ROWS_AT_ONCE];
    Point in_stretch[COLUMN_STRETCH][2];
} RowSet;

static void row_factors(Point factors[2], const Grid *grid, size_t first_row, size_t column,
                        double scale)
{
    Amplitude roots[ROWS_AT_ONCE];
    for (size_t r = 0; r < ROWS_AT_ONCE; r++)
        roots[r] = root_table_at(&grid->roots, (first_row + r) * column);
    for (size_t half = 0; half < 2; half++) {
        Point root;
        split(&root.re, &root.im, roots + half * LANES);
        factors[half] = (Point){splat(scale) * root.re, splat(scale) * root.im};
    }
}

static void row_set_init(RowSet *set, const Grid *grid, size_t first_row, double scale)
{
    for (size_t r = 0; r < ROWS_AT_ONCE; r++)
        set->rows[r] = grid_row(grid, first_row + r);
    for (size_t k = 0; k < MIN(COLUMN_STRETCH, grid->n_columns); k++)
        row_factors(set->in_stretch[k], grid, first_row, k, scale);
}

static inline Vector load_levelled(GridInput input, size_t first)
{
    static const double steps[] = {0, 1, 2, 3, 4, 5, 6, 7};
    _Static_assert(LANES <= COUNT_OF(steps), "each lane has its step");
    const Vector places = splat((double)first) + load(steps);
    return widen(input.floats + first) - splat(input.start) - splat(input.slope) * places;
}

static inline Point load_samples(GridInput input, size_t first, size_t n_samples)
{
    if (first + ROWS_AT_ONCE > n_samples) {
        double last[ROWS_AT_ONCE] = {0};
        for (size_t i = first; i < n_samples; i++)
            last[i - first] = grid_input_at(input, i);
        return (Point){load(last), load(last + LANES)};
    }
    if (input.floats)
        return (Point){load_levelled(input, first), load_levelled(input, first + LANES)};
    return (Point){load(input.doubles + first), load(input.doubles + first + LANES)};
}

/* Returns the sum of the squared samples. */
static double load_rows(Point *points, const Grid *grid, size_t first_row, GridInput input)
{
    Vector energy = splat(0);
    size_t j = 0;
    for (size_t at = first_row; at < grid->n_samples; j++, at += grid->n_rows) {
        const Point point = load_samples(input, at, grid->n_samples);
        energy += multiply_add(point.re, point.re, point.im * point.im);
        points[j] = point;
    }
    memset(points + j, 0, (grid->row_length - j) * sizeof *points);
    return add_lanes(energy);
}

/* Parts the two real rows of each lane, by the symmetry of their spectra. */
static void store_row_spectra(const Grid *grid, size_t first_row, const Point *points)
{
    const uint32_t *places = ((const ShortFfts *)grid->plans)->row.places;
    const size_t length = grid->row_length, n_columns = grid->n_columns;
    RowSet set;
    row_set_init(&set, grid, first_row, 0.5);
    for (size_t first = 0; first < n_columns; first += COLUMN_STRETCH) {
        Point base[2];
        row_factors(base, grid, first_row, first, 1);
        for (size_t k = first; k < MIN(first + COLUMN_STRETCH, n_columns); k++) {
            const Point a = points[places[k]], b = points[places[k ? length - k : 0]];
            const Point spectra[] = {{a.re + b.re, a.im - b.im}, {a.im + b.im, b.re - a.re}};
            UNROLL for (size_t half = 0; half < 2; half++)
            {
                const Point bin =
                    times(spectra[half], times(base[half], set.in_stretch[k - first][half]));
                scatter(set.rows + half * LANES, column_offset(k, WOVEN_ROWS), bin.re, bin.im);
            }
        }
    }
}

static double rows_forward(const Grid *grid, size_t first_row, GridInput input, void *scratch)
{
    const ShortFft *fft = &((const ShortFfts *)grid->plans)->row;
    double energy = 0;
    for (size_t row = first_row; row < first_row + GRID_GROUP; row += ROWS_AT_ONCE) {
        energy += load_rows(scratch, grid, row, input);
        Lookahead ahead[2] = {rows_ahead(grid, row, ROWS_AT_ONCE)};
        transform(scratch, fft->length, fft->twiddles, ahead);
        store_row_spectra(grid, row, scratch);
    }
    return energy;
}

/* Undoes store_row_spectra(), and leaves the parts of each point swapped. */
static void load_row_spectra(Point *points, const Grid *grid, size_t first_row, double scale)
{
    const size_t length = grid->row_length, n_columns = grid->n_columns;
    RowSet set;
    row_set_init(&set, grid, first_row, scale);
    for (size_t first = 0; first < n_columns; first += COLUMN_STRETCH) {
        Point base[2];
        row_factors(base, grid, first_row, first, 1);
        for (size_t k = first; k < MIN(first + COLUMN_STRETCH, n_columns); k++) {
            Point swapped[2];
            UNROLL for (size_t half = 0; half < 2; half++)
            {
                Point bin;
                gather(&bin.im, &bin.re, set.rows + half * LANES, column_offset(k, WOVEN_ROWS));
                swapped[half] = times(bin, times(base[half], set.in_stretch[k - first][half]));
            }
            const Point a = swapped[0], b = swapped[1];
            points[k ? length - k : 0] = (Point){b.im - a.re, a.im + b.re};
            points[k] = (Point){a.re + b.im, a.im - b.re};
        }
    }
}

static void store_rows(RowOutput output, const Grid *grid, size_t first_row, const Point *points)
{
    const uint32_t *places = ((const ShortFfts *)grid->plans)->row.places;
    for (size_t j = 0, at = first_row; at < grid->n_samples; j++, at += grid->n_rows) {
        const Vector samples[] = {points[places[j]].im, points[places[j]].re};
        double *to = output.samples + j * output.stride + first_row;
        if (at + ROWS_AT_ONCE <= grid->n_samples) {
            stream(to, samples[0]);
            stream(to + LANES, samples[1]);
        } else {
            memcpy(to, samples, (grid->n_samples - at) * sizeof *to);
        }
    }
}

static void rows_inverse(const Grid *grid, size_t first_row, RowOutput output, double scale,
                         void *scratch)
{
    const ShortFft *fft = &((const ShortFfts *)grid->plans)->row;
    for (size_t row = first_row; row < first_row + GRID_GROUP; row += ROWS_AT_ONCE) {
        load_row_spectra(scratch, grid, row, scale);
        Lookahead ahead[2] = {rows_ahead(grid, row + ROWS_AT_ONCE, ROWS_AT_ONCE)};
        transform(scratch, fft->length, fft->twiddles, ahead);
        store_rows(output, grid, row, scratch);
    }
    finish_streams();
}

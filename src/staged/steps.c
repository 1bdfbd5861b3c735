#include "staged/steps.h"

#include "base/memory.h"
#include "staged/legendre.h"

#include <gsl/gsl_linalg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { N_PUPILS = 3072, MOST_DRAWS = 16 * N_PUPILS, MOST_OFFSETS = 768, POLISH_BLOCKS = 16 };
/* Pupils are numbered apart from the draws that chose the templates. */
#define FIRST_DRAW (UINT64_C(1) << 32)

/* A drawn pulsar, as faint as can be found, on its way through the steps. */
typedef struct {
    DrawnOrbit orbit;
    uint64_t draw;
    double spin_hz, strength_rad;
    double truth[N_ORDERS], guess[N_ORDERS]; /* Radians, over the present span. */
} Pupil;

typedef struct {
    Response response;
    Pupil pupils[N_PUPILS];
    size_t n_pupils;
    float wanted[N_PUPILS][N_ORDERS];
    double point_s; /* The time between a channel's samples. */
} School;

/* Near enough to Gaussian, and the same with any maths library. */
static double jitter(uint64_t draw, size_t lesson, size_t order)
{
    const uint64_t own = (draw << 6) + lesson;
    return 2 * (drawn_share(own, 8 + (unsigned)order) + drawn_share(own, 24 + (unsigned)order) +
                drawn_share(own, 40 + (unsigned)order) - 1.5);
}

static void find_truth(double *truth, Response *response, const Pupil *pupil)
{
    const Lead lead = lead_over_span(response, &pupil->orbit, response->length_s / 2);
    for (size_t n = 0; n < N_ORDERS; n++)
        truth[n] = 2 * PI * pupil->spin_hz * lead.orders[n];
}

static void enrol(School *school, const Sweep *sweep, const SweepScope *scope)
{
    const SpinBand *last = &sweep->bands[sweep->n_bands - 1];
    const double top_hz = (last->first_tile + last->n_tiles) * sweep->tile_hz;
    const double noise_rad = 0.2 * sweep->spacing_rad;
    response_reset(&school->response, scope->duration_s / sweep->n_segments);
    for (uint64_t i = 0; i < MOST_DRAWS && school->n_pupils < N_PUPILS; i++) {
        Pupil *pupil = &school->pupils[school->n_pupils];
        pupil->draw = FIRST_DRAW + i;
        pupil->orbit = draw_orbit(&scope->population, pupil->draw);
        pupil->spin_hz = fmin(top_hz, scope->top_spin_hz) * drawn_share(pupil->draw, 8);
        /* Some are isolated, so that there are always pupils. */
        if (i % 16 == 0)
            pupil->orbit.radius_lt_s = 0;
        else if (pupil->spin_hz > pupil->orbit.top_spin_hz)
            continue;
        find_truth(pupil->truth, &school->response, pupil);
        double seen[N_ORDERS];
        for (size_t n = 0; n < N_ORDERS; n++)
            seen[n] = pupil->truth[n] + noise_rad * jitter(pupil->draw, MOST_STEPS, n);
        const SeedTemplate *seed = sweep_template_at(sweep, pupil->spin_hz, seen);
        if (!seed && !(seed = sweep_template_at(sweep, pupil->spin_hz, pupil->truth)))
            continue;
        pupil->guess[0] = pupil->truth[0] + 1.5 * (seen[0] - pupil->truth[0]);
        for (size_t n = 0; n < N_TERMS; n++)
            pupil->guess[n + 1] = n < SEED_TERMS ? seed->terms[n] * TERM_UNIT_RAD : 0;
        school->n_pupils++;
    }
}

static double strength_of(double second_rad, double third_rad)
{
    return fabs(second_rad) + 4 * fabs(third_rad);
}

static int by_strength(const void *left, const void *right)
{
    const Pupil *a = left, *b = right;
    return a->strength_rad != b->strength_rad ? COMPARE(a->strength_rad, b->strength_rad)
                                              : COMPARE(a->draw, b->draw);
}

static int by_draw(const void *left, const void *right)
{
    return COMPARE(((const Pupil *)left)->draw, ((const Pupil *)right)->draw);
}

/* What a polynomial becomes over a span that is `growth` times as long. */
static void extrapolation(float map[N_ORDERS][N_TERMS], double growth)
{
    enum { N_NODES = 256 };
    double sums[N_ORDERS][N_TERMS] = {{0}};
    for (size_t j = 0; j < N_NODES; j++) {
        const Legendre longer = legendre_in_part(j, N_NODES);
        const Legendre shorter = legendre_at(growth * (2 * (double)j + 1) / N_NODES - 1);
        for (size_t n = 0; n < N_ORDERS; n++)
            for (size_t m = n ? n - 1 : 0; m < N_TERMS; m++)
                sums[n][m] += longer.values[n] * shorter.values[m + 1] / N_NODES;
    }
    for (size_t n = 0; n < N_ORDERS; n++)
        for (size_t m = 0; m < N_TERMS; m++)
            map[n][m] = (float)sums[n][m];
}

/* Least squares, with a pull of the first two terms towards the plain extrapolation. That keeps a
 * source that is stronger than any pupil, in a term that they hardly have, on its course. */
static void learn_prediction(Grade *grade, const Pupil *pupils, size_t count, double growth)
{
    double normal[N_TERMS][N_TERMS] = {{0}}, moments[N_ORDERS][N_TERMS] = {{0}};
    extrapolation(grade->prediction, growth);
    for (size_t m = 0; m < N_TERMS; m++) {
        normal[m][m] = 0.01 + 1e-4 * (double)count;
        for (size_t n = 0; m < 2 && n < N_ORDERS; n++)
            moments[n][m] = normal[m][m] * grade->prediction[n][m];
    }
    for (const Pupil *pupil = pupils; pupil < pupils + count; pupil++)
        for (size_t m = 0; m < N_TERMS; m++) {
            for (size_t k = 0; k < N_TERMS; k++)
                normal[m][k] += pupil->guess[m + 1] * pupil->guess[k + 1];
            for (size_t n = 0; n < N_ORDERS; n++)
                moments[n][m] +=
                    pupil->guess[m + 1] * (pupil->truth[n] - (n ? 0 : growth * pupil->guess[0]));
        }
    gsl_matrix_view matrix = gsl_matrix_view_array(&normal[0][0], N_TERMS, N_TERMS);
    gsl_linalg_cholesky_decomp1(&matrix.matrix);
    for (size_t n = 0; n < N_ORDERS; n++) {
        gsl_vector_view row = gsl_vector_view_array(moments[n], N_TERMS);
        gsl_linalg_cholesky_svx(&matrix.matrix, &row.vector);
        for (size_t m = 0; m < N_TERMS; m++)
            grade->prediction[n][m] = (float)(round(moments[n][m] * 0x1p16) * 0x1p-16);
    }
}

static void predict(double *orders, const Grade *grade, const double *terms)
{
    for (size_t n = 0; n < N_ORDERS; n++) {
        orders[n] = 0;
        for (size_t m = 0; m < N_TERMS; m++)
            orders[n] += grade->prediction[n][m] * terms[m];
    }
}

static size_t nearest_offset(float *least, const Offset *offsets, size_t count, const float *wanted,
                             float enough)
{
    size_t nearest = 0;
    *least = INFINITY;
    for (size_t i = 0; i < count && !(*least <= enough); i++) {
        float squares[N_ORDERS];
        for (size_t n = 0; n < N_ORDERS; n++)
            squares[n] =
                (offsets[i].orders_rad[n] - wanted[n]) * (offsets[i].orders_rad[n] - wanted[n]);
        const float square = ((squares[0] + squares[4]) + (squares[2] + squares[6])) +
                             ((squares[1] + squares[5]) + (squares[3] + squares[7]));
        if (square < *least) {
            *least = square;
            nearest = i;
        }
    }
    return nearest;
}

/* Takes each pupil's error, and its opposite, unless one that is taken lies within the radius. The
 * radius grows until the table fits. */
static size_t cover_errors(Offset *offsets, float (*errors)[N_ORDERS], size_t count, float radius)
{
    for (;; radius *= 1.15F) {
        size_t n_offsets = 1, i = 0;
        offsets[0] = (Offset){{0}};
        for (; i < count && n_offsets + 2 <= MOST_OFFSETS; i++) {
            float square;
            nearest_offset(&square, offsets, n_offsets, errors[i], radius * radius);
            if (square <= radius * radius)
                continue;
            for (size_t n = 0; n < N_ORDERS; n++) {
                offsets[n_offsets].orders_rad[n] = errors[i][n];
                offsets[n_offsets + 1].orders_rad[n] = -errors[i][n];
            }
            n_offsets += 2;
        }
        /* If many pupils each need an offset of their own, the next pulsar will lie between. */
        if (i == count && n_offsets <= MAX(2 * count / 3, 32))
            return n_offsets;
    }
}

/* Going backwards in time turns the odd orders over. */
static float mirror_sign(size_t order_index)
{
    return order_index % 2 ? 1 : -1;
}

typedef struct {
    double radius_rad, noise_rad;
    size_t number;
} Lesson;

static void teach_grade(Step *step, Grade *grade, School *school, Pupil *pupils, size_t count,
                        Lesson lesson)
{
    const double growth = (double)step->new_points / step->old_points;
    qsort(pupils, count, sizeof *pupils, by_draw);
    learn_prediction(grade, pupils, count, growth);
    for (size_t i = 0; i < count; i++) {
        double predicted[N_ORDERS];
        predict(predicted, grade, pupils[i].guess + 1);
        predicted[0] += growth * pupils[i].guess[0];
        for (size_t n = 0; n < N_ORDERS; n++) {
            pupils[i].guess[n] = predicted[n];
            school->wanted[i][n] =
                (float)(round((pupils[i].truth[n] - predicted[n]) * 1024) / 1024);
        }
    }
    Offset *offsets = step->offsets + step->n_offsets;
    grade->first_offset = (uint32_t)step->n_offsets;
    grade->n_offsets =
        (uint32_t)cover_errors(offsets, school->wanted, count, (float)lesson.radius_rad);
    for (size_t i = 0; i < grade->n_offsets; i++)
        for (size_t n = 0; n < N_ORDERS; n++)
            offsets[grade->n_offsets + i].orders_rad[n] = mirror_sign(n) * offsets[i].orders_rad[n];
    step->n_offsets += (size_t)2 * grade->n_offsets;
    for (size_t i = 0; i < count; i++) {
        float square, *seen = school->wanted[i];
        for (size_t n = 0; n < N_ORDERS; n++)
            seen[n] += (float)(lesson.noise_rad * jitter(pupils[i].draw, lesson.number, n));
        const Offset *taken = &offsets[nearest_offset(&square, offsets, grade->n_offsets, seen, 0)];
        /* A pupil's own error may be in the table, as no real pulsar's is. */
        for (size_t n = 0; n < N_ORDERS; n++)
            pupils[i].guess[n] +=
                taken->orders_rad[n] +
                0.2 * lesson.radius_rad * jitter(pupils[i].draw, lesson.number + MOST_STEPS + 1, n);
    }
}

static Status fill_tables(Step *step, Error *err)
{
    const uint32_t n_blocks = step->shape.n_blocks;
    if (!(step->effects = allocate(step->new_points, sizeof(TermEffects), err)) ||
        !(step->offset_phases = allocate(step->n_offsets * n_blocks, sizeof(uint16_t), err)))
        return STATUS_NO_MEMORY;
    fill_term_effects(step->effects, step->new_points,
                      (double)step->shape.n_points / step->new_points);
    for (size_t block = 0; block < n_blocks; block++) {
        const Legendre basis = legendre_in_part(block, n_blocks);
        for (size_t i = 0; i < step->n_offsets; i++) {
            double phase_rad = 0;
            for (size_t n = 0; n < N_ORDERS; n++)
                phase_rad += step->offsets[i].orders_rad[n] * basis.values[n];
            step->offset_phases[i * n_blocks + block] =
                (uint16_t)(int64_t)(phase_rad * (-65536 / (2 * PI)));
        }
    }
    return STATUS_OK;
}

static Status teach_step(Step *step, School *school, Lesson lesson, Error *err)
{
    static const double GRADE_ENDS[N_GRADES] = {0.3, 0.55, 0.78, 1};
    if (!(step->offsets = allocate((size_t)2 * N_GRADES * MOST_OFFSETS, sizeof(Offset), err)))
        return STATUS_NO_MEMORY;
    Pupil *pupils = school->pupils;
    response_reset(&school->response, step->new_points * school->point_s);
    for (size_t i = 0; i < school->n_pupils; i++) {
        find_truth(pupils[i].truth, &school->response, &pupils[i]);
        pupils[i].strength_rad =
            round(64 * strength_of(pupils[i].guess[1], pupils[i].guess[2])) / 64;
    }
    qsort(pupils, school->n_pupils, sizeof *pupils, by_strength);
    for (size_t g = 0, first = 0; g < N_GRADES && first < school->n_pupils; g++) {
        size_t end = MAX((size_t)(GRADE_ENDS[g] * (double)school->n_pupils), first + 1);
        while (end < school->n_pupils && pupils[end].strength_rad == pupils[end - 1].strength_rad)
            end++;
        if (8 * (school->n_pupils - end) < school->n_pupils)
            end = school->n_pupils;
        step->grades[g].top_strength_rad =
            end < school->n_pupils ? pupils[end - 1].strength_rad + 1.0 / 128 : INFINITY;
        teach_grade(step, &step->grades[g], school, pupils + first, end - first, lesson);
        first = end;
    }
    return fill_tables(step, err);
}

typedef struct {
    Steps *steps;
    School *school;
    StepShape shape;
    uint32_t n_points, seed_points;
} Course;

/* The radius is in radians at the top harmonic. */
static Status add_step(Course *course, uint32_t new_points, uint32_t n_harmonics, double radius_rad,
                       double kept_share, Error *err)
{
    Step *step = &course->steps->steps[course->steps->count++];
    *step = (Step){.shape = course->shape,
                   .old_points = course->n_points,
                   .new_points = new_points,
                   .kept_share = kept_share};
    step->shape.n_harmonics = n_harmonics;
    step->shape.n_blocks = new_points % 3 == 0             ? 24
                           : new_points > course->n_points ? MOST_BLOCKS
                                                           : POLISH_BLOCKS;
    step->shape.block_points = new_points / step->shape.n_blocks;
    for (uint32_t h = 1; h <= n_harmonics; h++) {
        const double height = h / (0.8 * n_harmonics + 0.5);
        step->shape.weights[h - 1] =
            (float)(1 / (1 + height * height) / ((double)new_points * course->shape.n_points));
    }
    course->n_points = new_points;
    const double noise_rad = 0.45 / n_harmonics * sqrt((double)course->seed_points / new_points);
    const Lesson lesson = {radius_rad / n_harmonics, noise_rad, course->steps->count - 1};
    return teach_step(step, course->school, lesson, err);
}

static Status add_steps(Course *course, uint32_t seed_harmonics, Error *err)
{
    const uint32_t n_harmonics = MAX(seed_harmonics, 4);
    TRY(add_step(course, course->n_points, n_harmonics, 0.9, 0.25, err));
    while (course->n_points < course->shape.n_points) {
        const uint32_t half = course->n_points / 2;
        TRY(add_step(course, 2 * half, n_harmonics, 0.5, 0.8, err));
        TRY(add_step(course, 3 * half, n_harmonics, 1.0, 0.4, err));
        TRY(add_step(course, 3 * half, n_harmonics, 0.55, 0.8, err));
        TRY(add_step(course, 4 * half, n_harmonics, 1.0, 0.4, err));
    }
    TRY(add_step(course, course->n_points, MAX(seed_harmonics, 6), 0.9, 0.2, err));
    return add_step(course, course->n_points, MAX(seed_harmonics, 8), 0.7, 0, err);
}

Status steps_plan(Steps *steps, const Sweep *sweep, const SweepScope *scope,
                  const StepShape *channels, Error *err)
{
    *steps = (Steps){0};
    School *school = allocate(1, sizeof *school, err);
    if (!school)
        return STATUS_NO_MEMORY;
    school->point_s = scope->duration_s / channels->n_points;
    enrol(school, sweep, scope);
    const uint32_t seed_points = channels->n_points / sweep->n_segments;
    Course course = {steps, school, *channels, seed_points, seed_points};
    const Status status = add_steps(&course, sweep->n_harmonics, err);
    free(school);
    return status;
}

void steps_free(Steps *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        free(steps->steps[i].effects);
        free(steps->steps[i].offsets);
        free(steps->steps[i].offset_phases);
    }
    steps->count = 0;
}

void survivor_set_bin(Survivor *survivor, double bin)
{
    const int64_t fine = (int64_t)(fmin(fmax(bin, 0), INT32_MAX) * 65536);
    survivor->bin = (int)(fine >> 16);
    survivor->bin_fraction = (int)(fine & 65535);
}

static void add_orders(const Step *step, Survivor *survivor, const double *orders_rad)
{
    const double bins_per_rad = step->shape.n_points / (BIN_RAD * step->new_points);
    survivor_set_bin(survivor, survivor_bin(survivor) + orders_rad[0] * bins_per_rad);
    for (size_t n = 0; n < N_TERMS; n++) {
        const double units = orders_rad[n + 1] * (1 / TERM_UNIT_RAD);
        survivor->terms[n] += (int)MIN(MAX(units + (units < 0 ? -0.5 : 0.5), -1e9), 1e9);
    }
}

void step_predict(const Step *step, Survivor *survivor)
{
    /* A span grows to fill the pair of segments that it started in. */
    const uint32_t pair_points = step->old_points % 3 ? 2 * step->old_points : step->new_points;
    const bool is_backwards =
        step->new_points > step->old_points && survivor->first_point % pair_points != 0;
    double terms[N_TERMS], orders[N_ORDERS];
    for (size_t n = 0; n < N_TERMS; n++) {
        terms[n] = survivor->terms[n] * TERM_UNIT_RAD * (is_backwards ? mirror_sign(n + 1) : 1);
        survivor->terms[n] = 0;
    }
    const Grade *grade = step->grades;
    while (strength_of(terms[0], terms[1]) > grade->top_strength_rad)
        grade++;
    predict(orders, grade, terms);
    for (size_t n = 0; is_backwards && n < N_ORDERS; n++)
        orders[n] *= mirror_sign(n);
    add_orders(step, survivor, orders);
    survivor->first_point -= is_backwards ? step->new_points - step->old_points : 0;
    survivor->first_offset = grade->first_offset + (is_backwards ? grade->n_offsets : 0);
    survivor->n_offsets = grade->n_offsets;
}

void step_accept(const Step *step, Survivor *survivor, uint32_t number)
{
    double orders[N_ORDERS];
    for (size_t n = 0; n < N_ORDERS; n++)
        orders[n] = step->offsets[survivor->first_offset + number].orders_rad[n];
    add_orders(step, survivor, orders);
}

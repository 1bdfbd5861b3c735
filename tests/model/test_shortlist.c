#include "check.h"
#include "model/circular.h"
#include "model/shortlist.h"
#include "model/statistics.h"
#include "search/finalists.h"
#include "top_list.h"

#include <stdio.h>

enum { N_BINS = 100000, N_TEMPLATES = 12, N_ORBITS = 8, MAX_INDICES = 4096 };

/* Sums are drawn from low ... high, plus `per_harmonic` for each harmonic, in multiples of `step`.
 */
typedef struct {
    double false_alarm, low, high, per_harmonic, step;
} Spread;

typedef struct {
    Bank bank;
    size_t orbit_of[N_TEMPLATES];
    double sums[N_ORBITS][N_LEVELS][MAX_INDICES]; /* 0 where there is none. */
    uint32_t n_indices;
} Scene;

/* Some templates are twins. Orbit 0 is none at all, whatever its period. */
static void make_scene(Scene *scene, const Spread *spread)
{
    scene->n_indices = 64U << test_random() % 7;
    for (size_t t = 0; t < N_TEMPLATES; t++) {
        const size_t orbit = scene->orbit_of[t] = test_random() % N_ORBITS;
        const Template twin = circular_template(1000 + (float)(orbit ? 0 : t), (float)orbit, 1);
        CHECK_OK(bank_add(&scene->bank, &twin, &test_error));
    }
    const double share_present = exp(test_uniform(-6, -2));
    for (size_t orbit = 0; orbit < N_ORBITS; orbit++)
        for (uint32_t level = 0; level < N_LEVELS; level++)
            for (uint32_t index = 0; index < scene->n_indices; index++) {
                const double sum =
                    test_uniform(spread->low, spread->high) + spread->per_harmonic * (1U << level);
                scene->sums[orbit][level][index] = test_uniform(0, 1) < share_present
                                                       ? spread->step * ceil(sum / spread->step)
                                                       : 0;
            }
}

static void make_some_exact(Shortlist *list, const Scene *scene, double share)
{
    for (size_t n = 0; n < list->count; n++) {
        Contender *c = &list->contenders[n];
        if (test_uniform(0, 1) <= share)
            c->low = c->high = scene->sums[scene->orbit_of[c->template_number]][c->level][c->index];
    }
    shortlist_prune(list);
}

/* An interval may end right at its sum. */
static double random_slack(double width)
{
    return test_random() % 4 ? test_uniform(0, width) : 0;
}

static void add_template(Shortlist *list, TopList *plain, const Scene *scene, uint32_t number)
{
    const double width = exp(test_uniform(-9, -1));
    for (uint32_t level = 0; level < N_LEVELS; level++)
        for (uint32_t index = 0; index < scene->n_indices; index++) {
            const double sum = scene->sums[scene->orbit_of[number]][level][index];
            if (sum == 0)
                continue;
            top_list_offer(plain, number, index, level, sum);
            const Contender contender = {number, index, level, sum * (1 - random_slack(width)),
                                         sum * (1 + random_slack(width))};
            CHECK_OK(shortlist_add(list, contender, &test_error));
        }
}

static void check_scene(RowList *rows, Scene *scene, const Spread *spread, const char *name)
{
    make_scene(scene, spread);
    Shortlist list = shortlist_make(&scene->bank, spread->false_alarm, N_BINS);
    TopList plain = top_list_make(spread->false_alarm, N_BINS, scene->n_indices);
    /* Each of these strides visits every template, in an order of its own. */
    static const uint32_t strides[] = {1, 5, 7, 11};
    const uint32_t stride = strides[test_random() % COUNT_OF(strides)];
    for (uint32_t t = 1; t <= N_TEMPLATES; t++) {
        add_template(&list, &plain, scene, t * stride % N_TEMPLATES);
        if (test_random() % 2)
            make_some_exact(&list, scene, test_random() % 2 ? 0 : 0.5);
    }
    make_some_exact(&list, scene, 1);
    CHECK(list.count <= (size_t)N_LEVELS * MAX_ROWS);
    CHECK_THAT(finalists_bear_out_floors(&list), "%s: a floor rose too far", name);
    RowList expected;
    shortlist_rows(rows, &list, 100);
    top_list_rows(&expected, &plain, &scene->bank, 100);
    check_same_rows(rows, &expected, name);
    shortlist_free(&list);
    bank_free(&scene->bank);
}

static void check_scenes(int n_rounds)
{
    static const Spread spreads[] = {
        {0.04, 10, 20, 2, 1e-7},   /* About the thresholds. */
        {0.04, 20, 60, 2, 1e-7},   /* The levels compete. */
        {0.04, 40, 43, 2, 1},      /* Nearly all are ties. */
        {0.04, 600, 900, 0, 1e-7}, /* Across the start of saturation. */
        {0.04, 685, 712, 4, 0.01}, /* Where the floors stop rising, and significances jump. */
        {0.04, 1e3, 1e9, 0, 1e8},  /* Saturated, with ties. */
        {1, 0, 2, 0, 1e-3},        /* Significances that round to 0. */
        {0, 0, 1e9, 0, 1},         /* Nothing passes. */
    };
    Scene *scene = test_memory(1, sizeof *scene);
    size_t n_full = 0, n_short = 0, n_across_the_jump = 0;
    for (int round = 0; round < n_rounds; round++)
        for (size_t s = 0; s < COUNT_OF(spreads); s++) {
            char name[64];
            snprintf(name, sizeof name, "round %d, spread %zu", round, s);
            RowList rows;
            check_scene(&rows, scene, &spreads[s], name);
            n_full += rows.count == MAX_ROWS;
            n_short += rows.count > 0 && rows.count < MAX_ROWS;
            n_across_the_jump += rows.count > 0 &&
                                 rows.rows[0].significance == SATURATED_SIGNIFICANCE &&
                                 rows.rows[rows.count - 1].significance < SATURATED_SIGNIFICANCE;
        }
    CHECK(n_full > 0 && n_short > 0 && n_across_the_jump > 0);
}

TEST(shortlist_gives_the_plain_top_list)
{
    check_scenes(25);
}

TEST(long_shortlist_gives_the_plain_top_list)
{
    check_scenes(300);
}

#include "staged/plan.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "staged/legendre.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

/* FFTs of the first stage for each second of data, at depth 1. */
#define WORK_PER_S 8e4
/* What following one seed may cost, in the same FFTs. */
#define WORK_PER_SEED 700.0
#define ENOUGH_COVERAGE 0.985

enum {
    MOST_SEGMENTS = MOST_POINTS / (2 * SEED_POINTS),
    JOB_TRANSFORMS = 96,
    STRETCH_FLOATS = 8 << 20,
    FEWEST_SEEDS = 64,
};

/* Even, and of factors that FFTs take quickly. Zeros would waste part of the last segment. */
static uint32_t transform_length(uint32_t n_samples)
{
    const uint32_t tuned = next_tuned_length(MAX(n_samples, 2));
    if (tuned - n_samples <= n_samples / 32)
        return tuned;
    uint64_t best = tuned;
    for (uint64_t sevens = 2; sevens < best; sevens *= 7)
        for (uint64_t fives = sevens; fives < best; fives *= 5)
            for (uint64_t threes = fives; threes < best; threes *= 3) {
                uint64_t length = threes;
                while (length < n_samples)
                    length *= 2;
                best = MIN(best, length);
            }
    return (uint32_t)best;
}

static Status add_sweep(StagedPlan *plan, uint32_t n_segments, uint32_t n_harmonics, double work,
                        Error *err)
{
    Sweep *sweep = &plan->sweeps[plan->n_sweeps++];
    TRY(sweep_plan(sweep, &plan->scope, n_segments, n_harmonics, work, err));
    plan->work += sweep->work;
    return STATUS_OK;
}

static void drop_last_sweep(StagedPlan *plan)
{
    plan->work -= plan->sweeps[--plan->n_sweeps].work;
    sweep_free(&plan->sweeps[plan->n_sweeps]);
}

/* The longest segments for which this much work covers nearly all. */
static Status add_widest_sweep(StagedPlan *plan, double work, Error *err)
{
    for (uint32_t n_segments = 1;; n_segments *= 2) {
        TRY(add_sweep(plan, n_segments, 2, work, err));
        const bool can_halve = n_segments < MOST_SEGMENTS && plan->highest_bin > 256.0 * n_segments;
        if (plan->sweeps[0].coverage >= ENOUGH_COVERAGE || !can_halve)
            return STATUS_OK;
        drop_last_sweep(plan);
    }
}

static Status choose_sweeps(StagedPlan *plan, Error *err)
{
    const double usual_work = WORK_PER_S * plan->scope.duration_s;
    double work = usual_work * plan->request.depth;
    TRY(add_widest_sweep(plan, 0.4 * work, err));
    const uint32_t most_segments = plan->sweeps[0].n_segments;
    /* Whoever names orbits that need such short segments has asked for a long search. */
    if (plan->request.is_space_alone && most_segments > 2)
        work *= 3;
    /* Longer segments find fainter pulsars, in the gentler orbits that they can afford. */
    double left = work - plan->work;
    for (uint32_t n_segments = most_segments / 2; n_segments > 0; n_segments /= 2) {
        TRY(add_sweep(plan, n_segments, 2, left * (n_segments > 1 ? 0.5 : 0.4), err));
        left = work - plan->work;
    }
    const double slow_work = 0.05 * fmin(work, usual_work * sqrt(plan->request.depth));
    if (most_segments > 1)
        TRY(add_sweep(plan, most_segments, 4, (left - 2 * slow_work) * 0.5, err));
    TRY(add_sweep(plan, 1, 4, work - plan->work - 2 * slow_work, err));
    TRY(add_sweep(plan, 1, 8, slow_work, err));
    TRY(add_sweep(plan, 1, 16, slow_work, err));
    const uint32_t n_points = 2 * SEED_POINTS * most_segments;
    const uint32_t n_channels = plan->n_bins / (n_points / 2) + 2;
    /* The last channel is empty, and stands for all beyond the spectrum. */
    plan->channels = (StepShape){.n_points = n_points,
                                 .n_channels = n_channels + 1,
                                 .channels_per_bin = 2.0F / (float)n_points,
                                 .row_length = (n_channels / 32 + 1) * 32 + 16};
    return STATUS_OK;
}

static Status plan_steps(void *context, size_t number, unsigned worker, Error *err)
{
    (void)worker;
    StagedPlan *plan = context;
    return steps_plan(&plan->steps[number], &plan->sweeps[number], &plan->scope, &plan->channels,
                      err);
}

static const SpinBand *band_of_tile(const Sweep *sweep, uint32_t tile)
{
    const SpinBand *band = sweep->bands;
    while (tile >= band->first_tile + band->n_tiles)
        band++;
    return band;
}

static uint32_t jobs_per_segment(const Sweep *sweep, const SpinBand *band)
{
    const uint32_t size = MAX(JOB_TRANSFORMS / transforms_per_lane(band->n_harmonics), 4);
    return MIN((band->n_templates + size - 1) / size, MOST_JOBS / sweep->n_segments);
}

void stretch_jobs(SeedJob *jobs, const StagedPlan *plan, const Stretch *stretch)
{
    const Sweep *sweep = &plan->sweeps[stretch->sweep];
    for (uint32_t tile = 0; tile < stretch->n_tiles; tile++) {
        const SpinBand *band = band_of_tile(sweep, stretch->first_tile + tile);
        const uint64_t n_jobs = jobs_per_segment(sweep, band);
        for (uint32_t segment = 0; segment < sweep->n_segments; segment++)
            for (uint64_t job = 0; job < n_jobs; job++) {
                const uint32_t first = (uint32_t)(band->n_templates * job / n_jobs);
                const uint32_t end = (uint32_t)(band->n_templates * (job + 1) / n_jobs);
                *jobs++ = (SeedJob){tile * TILE_LANES, segment, band->first_template + first,
                                    end - first};
            }
    }
}

/* As many tiles from the first on as memory and the limits on jobs and seeds allow. */
static Stretch stretch_from(const StagedPlan *plan, uint32_t number, uint32_t first_tile)
{
    const Sweep *sweep = &plan->sweeps[number];
    const SpinBand *last = &sweep->bands[sweep->n_bands - 1];
    /* A deep search follows more seeds, though not in proportion. */
    const double usual_work = WORK_PER_S * plan->scope.duration_s;
    const double all_seeds = (fmin(sweep->work, sqrt(sweep->work * usual_work)) +
                              usual_work * fmin(plan->request.depth, 1) / 20) /
                             WORK_PER_SEED * 2 / sweep->n_harmonics;
    Stretch stretch = {.sweep = number, .first_tile = first_tile};
    double n_seeds = FEWEST_SEEDS;
    for (uint32_t tile = first_tile; tile < last->first_tile + last->n_tiles; tile++) {
        const SpinBand *band = band_of_tile(sweep, tile);
        const double work = (double)band->n_templates * TILE_LANES * sweep->n_segments *
                            transforms_per_lane(band->n_harmonics);
        Stretch longer = stretch;
        longer.n_tiles++;
        longer.n_jobs += jobs_per_segment(sweep, band) * sweep->n_segments;
        longer.work += work;
        n_seeds += all_seeds * (band->share / band->n_tiles + work / sweep->work) / 2;
        longer.n_seeds = (uint32_t)fmin(n_seeds, MOST_SEEDS);
        const uint32_t margin = MAX(stretch.layout.margin, band->margin);
        const uint32_t n_points = SEED_POINTS * sweep->n_segments;
        longer.layout = (SeedLayout){band->n_harmonics, n_points, margin,
                                     seed_row_length(longer.n_tiles, margin),
                                     1.0F / (float)(SEED_POINTS * n_points)};
        longer.first_template = band_of_tile(sweep, first_tile)->first_template;
        longer.n_templates = band->first_template + band->n_templates - longer.first_template;
        if (stretch.n_tiles > 0 && (longer.n_jobs > MOST_JOBS || n_seeds > MOST_SEEDS ||
                                    layout_floats(&longer.layout) > STRETCH_FLOATS ||
                                    band->n_harmonics != stretch.layout.n_harmonics))
            break;
        stretch = longer;
    }
    return stretch;
}

static Status cut_stretches(StagedPlan *plan, Error *err)
{
    size_t capacity = 0;
    for (uint32_t number = 0; number < plan->n_sweeps; number++)
        for (Stretch stretch = stretch_from(plan, number, 0); stretch.n_tiles > 0;
             stretch = stretch_from(plan, number, stretch.first_tile + stretch.n_tiles)) {
            Stretch *stretches =
                grow_array(plan->stretches, &capacity, plan->n_stretches + 1, sizeof stretch, err);
            if (!stretches)
                return STATUS_NO_MEMORY;
            plan->stretches = stretches;
            stretches[plan->n_stretches++] = stretch;
        }
    return STATUS_OK;
}

enum { N_CHECKS = 4096 };
/* What the polynomial leaves out must be far less than a radian, for the steps to keep up. */
#define FITTING_RAD 0.05
#define FIRST_CHECK (UINT64_C(1) << 33)

typedef struct {
    Response response;
    double terms_s[N_TERMS][N_CHECKS];
    bool is_covered[N_CHECKS], is_coherent[N_CHECKS];
} Audit;

/* With fresh draws. */
static Status measure_coverage(StagedPlan *plan, Error *err)
{
    Audit *audit = allocate(1, sizeof *audit, err);
    if (!audit)
        return STATUS_NO_MEMORY;
    double total = 0;
    for (size_t s = 0; s < plan->n_sweeps; s++) {
        const Sweep *sweep = &plan->sweeps[s];
        response_reset(&audit->response, plan->scope.duration_s / sweep->n_segments);
        for (size_t i = 0; i < N_CHECKS; i++) {
            const DrawnOrbit orbit = draw_orbit(&plan->scope.population, FIRST_CHECK + i);
            const double spin_hz = plan->scope.top_spin_hz * drawn_share(FIRST_CHECK + i, 8);
            Lead lead = lead_over_span(&audit->response, &orbit, 0);
            for (size_t n = 0; sweep->n_segments == 1 && n < N_TERMS; n++)
                audit->terms_s[n][i] = fabs(lead.orders[n + 1]);
            for (size_t n = 0; n < N_ORDERS; n++)
                lead.orders[n] *= 2 * PI * spin_hz;
            const double weight = spin_hz > orbit.top_spin_hz ? 0 : spin_density(spin_hz);
            total += s == 0 ? weight : 0;
            if (s + 1 == plan->n_sweeps && 2 * PI * spin_hz * lead.remainder < FITTING_RAD)
                plan->fitting_share += weight;
            if (!sweep_template_at(sweep, spin_hz, lead.orders))
                continue;
            plan->coverage += audit->is_covered[i] ? 0 : weight;
            plan->coherent_coverage += audit->is_coherent[i] || sweep->n_segments > 1 ? 0 : weight;
            audit->is_covered[i] = true;
            audit->is_coherent[i] |= sweep->n_segments == 1;
        }
    }
    plan->coverage /= total;
    plan->fitting_share /= total;
    plan->coherent_coverage /= total;
    for (size_t n = 0; n < N_TERMS; n++)
        plan->scales.terms_s[n] = gsl_stats_median(audit->terms_s[n], 1, N_CHECKS);
    free(audit);
    return STATUS_OK;
}

/* Exact zeros at the quarters, whatever the maths library. */
static Phasor root_of(size_t j, size_t n)
{
    const double angle_rad = 2 * PI * (double)j / (double)n;
    return (Phasor){(float)(round(cos(angle_rad) * 0x1p23) * 0x1p-23),
                    (float)(round(sin(angle_rad) * 0x1p23) * 0x1p-23)};
}

static Status fill_plan(StagedPlan *plan, const Caller *caller, Error *err)
{
    for (size_t j = 0; j < COUNT_OF(plan->turns); j++)
        plan->turns[j] = root_of(j, COUNT_OF(plan->turns));
    for (size_t j = 0; j < COUNT_OF(plan->roots); j++)
        plan->roots[j] = root_of(j, COUNT_OF(plan->roots));
    fill_term_effects(plan->seed_effects, SEED_POINTS, 1);
    TRY(choose_sweeps(plan, err));
    TRY(parallel_try(caller, plan->n_sweeps, plan_steps, plan, err));
    TRY(cut_stretches(plan, err));
    return measure_coverage(plan, err);
}

Status staged_plan_make(StagedPlan **made, const StagedRequest *request, const Geometry *geometry,
                        const Caller *caller, Error *err)
{
    StagedPlan *plan = *made = allocate(1, sizeof *plan, err);
    if (!plan)
        return STATUS_NO_MEMORY;
    plan->request = *request;
    plan->length = transform_length(geometry->n_samples);
    plan->n_bins = plan->length / 2 + 1;
    const double duration_s = plan->length * geometry->sample_time_s;
    const double bins_per_bin = duration_s / geometry->padded_duration_s;
    plan->lowest_bin = geometry->edge * bins_per_bin;
    plan->highest_bin = MAX(geometry->top, geometry->edge + 1) * bins_per_bin;
    plan->n_listed_bins = fmax((double)geometry->top - geometry->edge, 1);
    const double top_spin_hz = plan->highest_bin / duration_s;
    plan->scope = (SweepScope){
        {staged_orbit_space(request, geometry->n_samples * geometry->sample_time_s, top_spin_hz),
         !request->is_space_alone},
        duration_s,
        top_spin_hz,
        0.5 / geometry->sample_time_s};
    const Status status = fill_plan(plan, caller, err);
    if (status != STATUS_OK) {
        staged_plan_free(plan);
        *made = NULL;
    }
    return status;
}

void staged_plan_free(StagedPlan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->n_sweeps; i++) {
        sweep_free(&plan->sweeps[i]);
        steps_free(&plan->steps[i]);
    }
    free(plan->stretches);
    free(plan);
}

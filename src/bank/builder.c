#include "bank/builder.h"

#include "bank/draft.h"
#include "os/clock.h"

#include <math.h>

enum {
    MIN_ROUND_SIGNALS = 8000,
    ROUNDS_PER_CYCLE = 5,
    ROUNDS_TO_SETTLE = 2, /* Before new templates are judged. */
    MIN_CYCLES = 5,
    REFINEMENT_GAIN = 2, /* About how many times smaller a bank ends than it starts. */
    PILOT_TEMPLATES = 20000,
    ECCENTRIC_PILOT_TEMPLATES = 2000,
    PILOT_SIGNALS = 4000,
    CENSUS_SIGNALS = 50000,
    PROOF_SIGNALS = 100000,
};

/* Test signals for the whole refinement of a bank in four dimensions, unless that leaves a
 * template too few in a round. It sets the time that a big bank takes. */
static const double SIGNAL_BUDGET = 9e7;
static const double MIN_SIGNALS_PER_TEMPLATE = 12, MAX_SIGNALS_PER_TEMPLATE = 64;

/* How many times smaller a big bank ends than a pilot that has the true reach. */
static const double PILOT_GAIN = 1.8;

/* An eccentric orbit takes about this many times as long to place on the map. */
static const double ECCENTRIC_SIGNAL_COST = 16;

/* Only for the estimate of time, and the reports of progress: the rough cover's share of it; what
 * the proofs cost together, against one round of as many signals; and the power of the size with
 * which a signal gets slower. */
static const double GROWTH_SHARE = 0.1, PROOF_COST = 10, TREE_SLOWING = 0.2;

/* Templates that go together cost more than each alone, so only this share of a surplus is spent.
 */
static const double PRUNED_SHARE = 0.6;

/* The coverage exceeds its goal by the standard error of a check with this many test signals. */
static const double MARGIN_SIGNALS = 2500;

typedef struct {
    const BankRequest *request;
    const Caller *caller;
    OrbitMap map;
    BankDraft draft;
    double goal[N_COVERAGE_LEVELS];        /* By the true mismatch, margin included. */
    double metric_goal[N_COVERAGE_LEVELS]; /* The same, as the metric counts it. */
    double signals_per_template, tight_weight;
    double expected_size;
} Builder;

static Status report(const Builder *builder, double fraction_done, Error *err)
{
    return report_progress(builder->caller, "Building the bank", fraction_done, err);
}

static double two_digits(double value)
{
    const double unit = pow(10, floor(log10(value)) - 1);
    return round(value / unit) * unit;
}

static double surplus(const double *covered, const double *goal)
{
    return fmin(covered[LEVEL_ASKED] - goal[LEVEL_ASKED], covered[LEVEL_TIGHT] - goal[LEVEL_TIGHT]);
}

static Status run_round(Builder *builder, double softness, double stride, double *covered,
                        Error *err)
{
    const DraftRound round = {
        .n_signals = (size_t)fmax(builder->signals_per_template * (double)builder->draft.count,
                                  MIN_ROUND_SIGNALS),
        .tight_weight = builder->tight_weight,
        .softness = softness,
        .stride = stride,
    };
    return bank_draft_round(&builder->draft, &round, covered, err);
}

/* The size goes with about this power of the frequency. */
static Status refuse_size(const Builder *builder, double n_templates, double power, Error *err)
{
    const OrbitSpace *space = &builder->request->space;
    const double fitting_hz =
        space->f0_hz * pow(0.25 * MAX_BUILT_TEMPLATES / n_templates, 1 / power);
    return fail(err, STATUS_BAD_VALUE,
                "this bank would need about %.2g templates, and the limit is %d; ask for a "
                "frequency of about %g Hz or less, a shorter observation, longer periods%s or a "
                "lighter companion",
                n_templates, MAX_BUILT_TEMPLATES, two_digits(fitting_hz),
                space->max_eccentricity > 0 ? ", a lower eccentricity" : "");
}

static double count_parameters(const Builder *builder)
{
    return (double)delay_model(orbit_space_kind(&builder->request->space))->n_parameters;
}

/* Adds templates at uncovered signals, a share of the draft at a time, until the goal is met or
 * there are `most`. */
static Status grow(const Builder *builder, BankDraft *draft, size_t census_signals, double share,
                   size_t most, Error *err)
{
    while (draft->count <= most) {
        const double done = (double)draft->count / (REFINEMENT_GAIN * builder->expected_size);
        TRY(report(builder, GROWTH_SHARE * fmin(done, 1), err));
        double covered[N_COVERAGE_LEVELS];
        const DraftRound census = {.n_signals = census_signals, .softness = 0.1};
        TRY(bank_draft_round(draft, &census, covered, err));
        if (surplus(covered, builder->metric_goal) >= 0)
            break;
        TRY(bank_draft_add(draft, (size_t)(share * (double)draft->count) + 1, builder->tight_weight,
                           err));
    }
    return STATUS_OK;
}

/* Covers the space with templates of far too wide a reach, shortens that until there are enough to
 * show a trend, and follows the trend to the true reach. *power is the trend's. */
static Status estimate_size(const Builder *builder, BankDraft *pilot, double *size, double *power,
                            Error *err)
{
    const OrbitSpace *space = &builder->request->space;
    const float asked = pilot->variance[LEVEL_ASKED], tight = pilot->variance[LEVEL_TIGHT];
    const double largest_phase_rad =
        2 * PI * space->f0_hz * orbit_space_max_radius(space, space->max_period_s);
    /* A step multiplies the count by no more than 8 or so. */
    const bool is_eccentric = space->max_eccentricity > 0;
    const int steps_per_halving = is_eccentric ? 2 : 1;
    const size_t enough = is_eccentric ? ECCENTRIC_PILOT_TEMPLATES : PILOT_TEMPLATES;
    for (int step = steps_per_halving * ((int)log2(fmax(largest_phase_rad, 1)) + 2);; step--) {
        const double halvings = (double)step / steps_per_halving;
        pilot->variance[LEVEL_ASKED] = asked * (float)exp2(2 * halvings);
        pilot->variance[LEVEL_TIGHT] = tight * (float)exp2(2 * halvings);
        const double count_before = (double)pilot->count;
        TRY(grow(builder, pilot, PILOT_SIGNALS, 0.15, SIZE_MAX, err));
        if (pilot->count >= enough || step == 0) {
            *power = fmin(fmax(steps_per_halving * log2((double)pilot->count / count_before), 1),
                          count_parameters(builder));
            /* It goes on rising, towards the number of parameters. */
            *power = (*power + count_parameters(builder)) / 2;
            *size = (double)pilot->count * exp2(*power * halvings) / PILOT_GAIN;
            return STATUS_OK;
        }
    }
}

static Status start_draft(const Builder *builder, BankDraft *draft, Error *err)
{
    const BankRequest *request = builder->request;
    return bank_draft_init(draft, &builder->map, request->mismatch, request->seed, builder->caller,
                           err);
}

/* Measures the draft as a bank, by the true mismatch, and learns how the metric's count differs. */
static Status prove(Builder *builder, Bank *bank, double *spare, Error *err)
{
    bank_free(bank);
    TRY(bank_draft_export(&builder->draft, bank, err));
    const CoverageTest test = {builder->request->space, builder->request->mismatch, PROOF_SIGNALS,
                               builder->draft.next_stream++};
    Coverage coverage;
    TRY(bank_measure(&coverage, bank, &test, builder->caller, err));
    double covered[N_COVERAGE_LEVELS];
    for (int level = 0; level < N_COVERAGE_LEVELS; level++) {
        covered[level] = coverage_share(&coverage.all, level);
        builder->metric_goal[level] =
            builder->goal[level] + coverage_share(&coverage.by_metric, level) - covered[level];
    }
    *spare = surplus(covered, builder->goal);
    return STATUS_OK;
}

/* Adds templates, lets all find better places, and removes those that the goal can do without.
 * From cycle to cycle the changes get smaller and the edges sharper. */
static Status run_cycle(Builder *builder, int cycle, int n_cycles, Error *err)
{
    const double heat = 1 - (double)cycle / (n_cycles - 1);
    BankDraft *draft = &builder->draft;
    const double added_share = 0.005 + 0.025 * heat;
    const double softness = 0.12 + 0.35 * heat, stride = 0.25 + 0.6 * heat;
    TRY(bank_draft_add(draft, (size_t)(added_share * (double)draft->count) + 1,
                       builder->tight_weight, err));
    double covered[N_COVERAGE_LEVELS];
    for (int round = 0; round < ROUNDS_PER_CYCLE; round++) {
        const double done = (cycle + (double)round / ROUNDS_PER_CYCLE) / (n_cycles + 0.5);
        TRY(report(builder, GROWTH_SHARE + (1 - GROWTH_SHARE) * done, err));
        if (round == ROUNDS_TO_SETTLE)
            bank_draft_forget_worth(draft);
        TRY(run_round(builder, softness, stride, covered, err));
    }
    /* Weight shifts to the level that lags. */
    const double lag = covered[LEVEL_ASKED] - builder->metric_goal[LEVEL_ASKED] -
                       (covered[LEVEL_TIGHT] - builder->metric_goal[LEVEL_TIGHT]);
    builder->tight_weight = fmin(fmax(builder->tight_weight + 2 * lag, 0.0), 0.9);
    return bank_draft_prune(draft, PRUNED_SHARE * surplus(covered, builder->metric_goal), err);
}

/* For all cycles' first rounds together. */
static double signal_budget(const Builder *builder)
{
    const double cost = builder->request->space.max_eccentricity > 0 ? ECCENTRIC_SIGNAL_COST : 1;
    return SIGNAL_BUDGET * 4 / builder->map.n_dims / ROUNDS_PER_CYCLE / cost;
}

/* The pattern settles from the edges inwards, so a wider bank gains from more cycles. */
static int count_cycles(const Builder *builder, double size)
{
    const double budget = signal_budget(builder);
    const double affordable = budget / size / (2 * MIN_SIGNALS_PER_TEMPLATE);
    return (int)fmax(fmin(2 * sqrt(size), affordable), MIN_CYCLES);
}

static double signals_per_template(const Builder *builder, int n_cycles, double size)
{
    return fmin(fmax(signal_budget(builder) / n_cycles / size, MIN_SIGNALS_PER_TEMPLATE),
                MAX_SIGNALS_PER_TEMPLATE);
}

static Status refine(Builder *builder, Bank *bank, Error *err)
{
    const int n_cycles = count_cycles(builder, (double)builder->draft.count);
    for (int cycle = 0; cycle < n_cycles; cycle++) {
        builder->signals_per_template =
            signals_per_template(builder, n_cycles, (double)builder->draft.count);
        double spare;
        if (cycle == n_cycles / 2)
            TRY(prove(builder, bank, &spare, err));
        TRY(run_cycle(builder, cycle, n_cycles, err));
    }
    return STATUS_OK;
}

/* Ends only on a bank that fresh test signals have shown to meet the goal. */
static Status finish(Builder *builder, Bank *bank, Error *err)
{
    for (int attempt = 0;; attempt++) {
        double covered[N_COVERAGE_LEVELS];
        for (int round = 0; round < 2; round++)
            TRY(run_round(builder, 0.12, 0.15, covered, err));
        double spare;
        TRY(prove(builder, bank, &spare, err));
        /* The margin is many times the proof's own error, which is forgiven. */
        const double goal = builder->goal[LEVEL_ASKED];
        if (spare >= -sqrt(goal * (1 - goal) / PROOF_SIGNALS))
            return STATUS_OK;
        if (bank->count > (size_t)REFINEMENT_GAIN * MAX_BUILT_TEMPLATES || attempt == 100)
            return fail(err, STATUS_BAD_VALUE, "%zu templates still fall short of the coverage",
                        bank->count);
        TRY(report(builder, 1, err));
        const double share = fmin(0.002 * (attempt + 1) - 4 * spare, 0.5);
        TRY(bank_draft_add(&builder->draft, (size_t)(share * (double)bank->count) + 1,
                           builder->tight_weight, err));
    }
}

static Status builder_init(Builder *builder, const BankRequest *request, double expected_size,
                           const Caller *caller, Error *err)
{
    *builder = (Builder){request, caller, .tight_weight = 0.1, .expected_size = expected_size};
    if (!(request->mismatch >= MIN_MISMATCH && request->mismatch <= MAX_MISMATCH))
        return fail(err, STATUS_BAD_VALUE, "the mismatch must be from %g to %g, not %g",
                    MIN_MISMATCH, MAX_MISMATCH, request->mismatch);
    if (!(request->coverage >= MIN_COVERAGE && request->coverage <= MAX_COVERAGE))
        return fail(err, STATUS_BAD_VALUE, "the coverage must be from %g to %g, not %g",
                    MIN_COVERAGE, MAX_COVERAGE, request->coverage);
    for (int level = 0; level < N_COVERAGE_LEVELS; level++) {
        const double share = request->coverage * (level == LEVEL_TIGHT ? TIGHT_COVERAGE_SHARE : 1);
        builder->goal[level] = share + sqrt(share * (1 - share) / MARGIN_SIGNALS);
        builder->metric_goal[level] = builder->goal[level];
    }
    return orbit_map_init(&builder->map, &request->space, err);
}

static Status build(Builder *builder, Bank *bank, Error *err)
{
    TRY(start_draft(builder, &builder->draft, err));
    /* Room for the last step's overshoot. */
    const size_t most = 3 * (size_t)REFINEMENT_GAIN * MAX_BUILT_TEMPLATES / 2;
    TRY(grow(builder, &builder->draft, CENSUS_SIGNALS, 0.5, most, err));
    if (builder->draft.count > most)
        return refuse_size(builder, (double)builder->draft.count, count_parameters(builder), err);
    if (builder->draft.count > 1)
        TRY(refine(builder, bank, err));
    return finish(builder, bank, err);
}

/* Times a round on the pilot, and counts the signals of all the rounds to come. */
static Status estimate_time(Builder *builder, double size, double *seconds, Error *err)
{
    const double pilot_size = (double)builder->draft.count, started_s = clock_monotonic_s();
    double covered[N_COVERAGE_LEVELS];
    builder->signals_per_template = MIN_SIGNALS_PER_TEMPLATE;
    TRY(run_round(builder, 0.3, 0.5, covered, err));
    const double signal_s = (clock_monotonic_s() - started_s) /
                            fmax(MIN_SIGNALS_PER_TEMPLATE * pilot_size, MIN_ROUND_SIGNALS);
    const int n_cycles = count_cycles(builder, REFINEMENT_GAIN * size);
    /* With few cycles the draft stays near its first size. */
    const double mean_size = size * (1 + (REFINEMENT_GAIN - 1.0) * MIN_CYCLES / n_cycles);
    const double round_signals =
        fmax(signals_per_template(builder, n_cycles, mean_size) * mean_size, MIN_ROUND_SIGNALS);
    const double n_rounds = (n_cycles * ROUNDS_PER_CYCLE + 2) / (1 - GROWTH_SHARE);
    *seconds = signal_s * (n_rounds * round_signals + PROOF_COST * PROOF_SIGNALS) *
               pow(fmax(mean_size / pilot_size, 1), TREE_SLOWING);
    return STATUS_OK;
}

static Status run_pilot(Builder *builder, BankEstimate *estimate, Error *err)
{
    double size, power;
    TRY(start_draft(builder, &builder->draft, err));
    TRY(estimate_size(builder, &builder->draft, &size, &power, err));
    if (size > MAX_BUILT_TEMPLATES)
        return refuse_size(builder, size, power, err);
    estimate->n_templates = two_digits(ceil(size));
    return estimate_time(builder, size, &estimate->build_s, err);
}

static void builder_free(Builder *builder)
{
    bank_draft_free(&builder->draft);
    orbit_map_free(&builder->map);
}

Status bank_estimate(BankEstimate *estimate, const BankRequest *request, const Caller *caller,
                     Error *err)
{
    Builder builder;
    Status status = builder_init(&builder, request, INFINITY, caller, err);
    if (status == STATUS_OK)
        status = run_pilot(&builder, estimate, err);
    builder_free(&builder);
    return status;
}

Status bank_build_as_estimated(Bank *bank, const BankRequest *request, const BankEstimate *estimate,
                               const Caller *caller, Error *err)
{
    *bank = (Bank){0};
    Builder builder;
    Status status = builder_init(&builder, request, estimate->n_templates, caller, err);
    if (status == STATUS_OK)
        status = build(&builder, bank, err);
    if (status != STATUS_OK)
        bank_free(bank);
    builder_free(&builder);
    return status;
}

Status bank_build(Bank *bank, const BankRequest *request, const Caller *caller, Error *err)
{
    *bank = (Bank){0};
    BankEstimate estimate;
    TRY(bank_estimate(&estimate, request, caller, err));
    return bank_build_as_estimated(bank, request, &estimate, caller, err);
}

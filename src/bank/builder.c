#include "bank/builder.h"

#include "bank/draft.h"

#include <math.h>

enum {
    MIN_ROUND_SIGNALS = 8000,
    ROUNDS_PER_CYCLE = 5,
    ROUNDS_TO_SETTLE = 2, /* Before new templates are judged. */
    MIN_CYCLES = 5,
    REFINEMENT_GAIN = 2, /* About how many times smaller a bank ends than it starts. */
    PILOT_TEMPLATES = 2000,
    PILOT_SIGNALS = 4000,
    CENSUS_SIGNALS = 50000,
    PROOF_SIGNALS = 100000,
};

/* Test signals for the whole refinement of a bank in four dimensions, unless that leaves a
 * template too few in a round. It sets the time that a big bank takes. */
static const double SIGNAL_BUDGET = 9e7;
static const double MIN_SIGNALS_PER_TEMPLATE = 12, MAX_SIGNALS_PER_TEMPLATE = 64;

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
} Builder;

static Status report(const Builder *builder, double fraction_done, Error *err)
{
    return report_progress(builder->caller, "Building the bank", fraction_done, err);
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

static Status refuse_size(double n_templates, Error *err)
{
    return fail(err, STATUS_BAD_VALUE,
                "this bank would need about %.0e templates, and the limit is %d; ask for a shorter "
                "observation, a lower frequency, longer periods or a lighter companion",
                n_templates, MAX_BUILT_TEMPLATES);
}

/* Adds templates at uncovered signals, a share of the draft at a time, until the goal is met. */
static Status grow(const Builder *builder, BankDraft *draft, size_t census_signals, double share,
                   Error *err)
{
    for (;;) {
        TRY(report(builder, 0, err));
        double covered[N_COVERAGE_LEVELS];
        const DraftRound census = {.n_signals = census_signals, .softness = 0.1};
        TRY(bank_draft_round(draft, &census, covered, err));
        if (surplus(covered, builder->metric_goal) >= 0)
            return STATUS_OK;
        if (draft->count > (size_t)REFINEMENT_GAIN * MAX_BUILT_TEMPLATES)
            return refuse_size((double)draft->count, err);
        TRY(bank_draft_add(draft, (size_t)(share * (double)draft->count) + 1, builder->tight_weight,
                           err));
    }
}

/* Covers the space with templates of far too wide a reach, halves that until there are enough to
 * show a trend, and follows the trend to the true reach. */
static Status estimate_size(const Builder *builder, BankDraft *pilot, double *size, Error *err)
{
    const OrbitSpace *space = &builder->request->space;
    const float asked = pilot->variance[LEVEL_ASKED], tight = pilot->variance[LEVEL_TIGHT];
    const double largest_phase_rad =
        2 * PI * space->f0_hz * orbit_space_max_radius(space, space->max_period_s);
    *size = 1;
    for (int halvings = (int)log2(fmax(largest_phase_rad, 1)) + 2; halvings >= 0; halvings--) {
        pilot->variance[LEVEL_ASKED] = ldexpf(asked, 2 * halvings);
        pilot->variance[LEVEL_TIGHT] = ldexpf(tight, 2 * halvings);
        const double count_before = (double)pilot->count;
        TRY(grow(builder, pilot, PILOT_SIGNALS, 0.15, err));
        if (pilot->count >= PILOT_TEMPLATES) {
            /* Orbits have three parameters, so a halving costs from 2 to 8 times as many. */
            const double growth = fmin(fmax((double)pilot->count / count_before, 2), 8);
            *size = (double)pilot->count * pow(growth, halvings) / REFINEMENT_GAIN;
            break;
        }
    }
    return STATUS_OK;
}

static Status start_draft(const Builder *builder, BankDraft *draft, Error *err)
{
    const BankRequest *request = builder->request;
    return bank_draft_init(draft, &builder->map, request->mismatch, request->seed, builder->caller,
                           err);
}

static Status check_size(const Builder *builder, Error *err)
{
    BankDraft pilot;
    double size = 0;
    Status status = start_draft(builder, &pilot, err);
    if (status == STATUS_OK)
        status = estimate_size(builder, &pilot, &size, err);
    bank_draft_free(&pilot);
    return status == STATUS_OK && size > MAX_BUILT_TEMPLATES ? refuse_size(size, err) : status;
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
 * As `heat` falls from 1 to 0, the changes get smaller and the edges sharper. */
static Status run_cycle(Builder *builder, double heat, Error *err)
{
    BankDraft *draft = &builder->draft;
    const double added_share = 0.005 + 0.025 * heat;
    const double softness = 0.12 + 0.35 * heat, stride = 0.25 + 0.6 * heat;
    TRY(bank_draft_add(draft, (size_t)(added_share * (double)draft->count) + 1,
                       builder->tight_weight, err));
    double covered[N_COVERAGE_LEVELS];
    for (int round = 0; round < ROUNDS_PER_CYCLE; round++) {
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

static Status refine(Builder *builder, Bank *bank, Error *err)
{
    const double budget = SIGNAL_BUDGET * 4 / builder->map.n_dims / ROUNDS_PER_CYCLE;
    /* The pattern settles from the edges inwards, so a wider bank gains from more cycles. */
    const double size = (double)builder->draft.count;
    const double affordable = budget / size / (2 * MIN_SIGNALS_PER_TEMPLATE);
    const int n_cycles = (int)fmax(fmin(2 * sqrt(size), affordable), MIN_CYCLES);
    for (int cycle = 0; cycle < n_cycles; cycle++) {
        TRY(report(builder, (double)cycle / n_cycles, err));
        builder->signals_per_template =
            fmin(fmax(budget / n_cycles / (double)builder->draft.count, MIN_SIGNALS_PER_TEMPLATE),
                 MAX_SIGNALS_PER_TEMPLATE);
        double spare;
        if (cycle == n_cycles / 2)
            TRY(prove(builder, bank, &spare, err));
        TRY(run_cycle(builder, 1 - (double)cycle / (n_cycles - 1), err));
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

static Status build(Builder *builder, Bank *bank, Error *err)
{
    const BankRequest *request = builder->request;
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
    TRY(orbit_map_init(&builder->map, &request->space, err));
    TRY(check_size(builder, err));
    TRY(start_draft(builder, &builder->draft, err));
    TRY(grow(builder, &builder->draft, CENSUS_SIGNALS, 0.5, err));
    if (builder->draft.count > 1)
        TRY(refine(builder, bank, err));
    return finish(builder, bank, err);
}

Status bank_build(Bank *bank, const BankRequest *request, const Caller *caller, Error *err)
{
    *bank = (Bank){0};
    Builder builder = {.request = request, .caller = caller, .tight_weight = 0.1};
    const Status status = build(&builder, bank, err);
    if (status != STATUS_OK)
        bank_free(bank);
    bank_draft_free(&builder.draft);
    orbit_map_free(&builder.map);
    return status;
}

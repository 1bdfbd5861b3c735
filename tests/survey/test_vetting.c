#include "check.h"
#include "survey/vetting.h"

#include <math.h>

typedef struct {
    double significance, fold_snr;
    FoldChecks checks;
    unsigned flags_before, flags_after;
    size_t place_after;
} Case;

#define DISPERSED .dispersion_gain = 30, .dm_pc_cm3 = 50, .dm_error_pc_cm3 = 9
#define AT_ZERO .dispersion_gain = 1, .dm_pc_cm3 = 2, .dm_error_pc_cm3 = 2
#define VAGUE .dispersion_gain = 1, .dm_pc_cm3 = 50, .dm_error_pc_cm3 = 50

/* As the sift ranks them. */
static const Case cases[] = {
    {90, 4, {DISPERSED}, 0, SOURCE_FAINT_FOLD, 3},
    {80, 20, {AT_ZERO, .band_concentration = 0.9}, 0, SOURCE_NARROW_BAND, 4},
    {70, 20, {AT_ZERO}, 0, SOURCE_ZERO_DM, 5},
    {60, 20, {NAN, .time_concentration = 0.9}, 0, SOURCE_BRIEF, 6},
    {50, 20, {DISPERSED, .time_concentration = 0.9}, 0, 0, 0}, /* A pulsar that is seldom on. */
    {3, 6, {VAGUE, .band_concentration = 0.3, .time_concentration = 0.5}, 0, 0, 2},
    {40, 20, {DISPERSED}, SOURCE_ZERO_DM, 0, 1},
    {30, 20, {VAGUE, .dip = 1}, SOURCE_ZERO_DM, SOURCE_ZERO_DM, 7},
    {20, 900, {30, .dm_pc_cm3 = 0.2, .dm_error_pc_cm3 = 0.04}, SOURCE_ZERO_DM, SOURCE_ZERO_DM, 8},
    {0, 2, {AT_ZERO, .band_concentration = 0.9, .time_concentration = 0.9}, 0, 0, 9},
};

TEST(survey_vetting_flags_clears_and_ranks_sources_with_their_folds_and_rows)
{
    const size_t count = COUNT_OF(cases);
    Survey survey = {
        .n_results = 1, .folds = test_memory(count, sizeof(FoldJob)), .n_folds = count};
    SourceList *list = &survey.sources;
    list->sources = test_memory(count, sizeof(Source));
    list->source_of_row = test_memory(MAX_ROWS, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++) {
        list->sources[i] = (Source){.significance = cases[i].significance,
                                    .single_trial_significance = cases[i].significance + 8,
                                    .flags = cases[i].flags_before};
        list->source_of_row[i] = i;
        FoldJob *fold = &survey.folds[i];
        fold->is_folded = true;
        fold->fit.signal_to_noise = cases[i].fold_snr;
        fold->views.checks = cases[i].checks;
    }
    survey_vet(&survey);
    for (size_t i = 0; i < count; i++) {
        const size_t place = cases[i].place_after;
        CHECK_THAT(list->source_of_row[i] == place, "source %zu is at %u", i,
                   list->source_of_row[i]);
        CHECK(list->sources[place].significance == cases[i].significance);
        CHECK(list->sources[place].flags == cases[i].flags_after);
        CHECK(survey.folds[place].fit.signal_to_noise == cases[i].fold_snr);
    }
}

typedef struct {
    const char *name;
    Source source;
    FoldChecks checks;
    unsigned flags_after;
} Neighbour;

#define SLOW(sure, width_s, before)                                                                \
    {                                                                                              \
        .frequency_hz = 0.2, .significance = (sure), .single_trial_significance = (sure) + 9,      \
        .slow_width_turns = 0.2 * (width_s), .flags = (before)                                     \
    }

static const Neighbour neighbours[] = {
    {"a broad pulse of vague DM", SLOW(50, 0.2, SOURCE_ZERO_DM), {VAGUE, .clean_snr = 18}, 0},
    {"a sharp one, best at DM 0",
     SLOW(50, 0.01, SOURCE_ZERO_DM),
     {VAGUE, .clean_snr = 18},
     SOURCE_ZERO_DM},
    {"a thin one near DM 0",
     SLOW(50, 0.05, SOURCE_ZERO_DM),
     {.dm_error_pc_cm3 = 30, .clean_snr = 18},
     SOURCE_ZERO_DM},
    {"a broad one near DM 0",
     SLOW(50, 0.2, SOURCE_ZERO_DM),
     {.dm_error_pc_cm3 = 30, .clean_snr = 18},
     0},
    {"swamped to nothing", SLOW(50, 0.2, 0), {VAGUE, .own_noise_share = 0.02}, 0},
    {"nothing, in clean data", SLOW(50, 0.2, 0), {VAGUE, .own_noise_share = 1}, SOURCE_FAINT_FOLD},
    {"drowned", SLOW(50, 0.2, SOURCE_ZERO_DM), {VAGUE, .dip = 1, .time_concentration = 1}, 0},
    {"drowned and faint", SLOW(15, 0.2, 0), {VAGUE}, SOURCE_FAINT_FOLD},
    {"drowned radar", SLOW(50, 0.2, 0), {VAGUE, .band_contrast = 5}, SOURCE_NARROW_BAND},
    {"a peak of the bright one's floor",
     {.significance = 3},
     {DISPERSED, .clean_snr = 6},
     SOURCE_FAINT_FOLD},
    {"a faint pulsar", {.significance = 3}, {DISPERSED, .clean_snr = 19}, 0},
    {"radar in a quarter of the band",
     {.significance = 30},
     {DISPERSED, .quarter_band_concentration = 0.85, .clean_snr = 12},
     SOURCE_NARROW_BAND},
};

TEST(survey_vetting_allows_for_what_a_bright_source_leaks_into_a_fold)
{
    FoldJob *fold = test_memory(1, sizeof *fold);
    fold->is_folded = true;
    fold->top_mhz = 1500;
    fold->bottom_mhz = 1300;
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        Source sources[] = {neighbours[i].source, {.significance = 5000, .flags = SOURCE_ZERO_DM}};
        Survey survey = {.plan.format = 1,
                         .sources = {.sources = sources, .count = COUNT_OF(sources)},
                         .folds = fold,
                         .n_folds = 1};
        fold->views.checks = neighbours[i].checks;
        fold->fit.signal_to_noise = fold->views.checks.own_noise_share > 0 ? 0 : 20;
        survey_vet(&survey);
        CHECK_THAT(sources->flags == neighbours[i].flags_after, "%s has flags %u",
                   neighbours[i].name, sources->flags);
    }
}

TEST(survey_vetting_knows_a_radar_by_the_sidebands_of_its_pulses)
{
    ZapRange lines[] = {{668.02, 668.05}, {668.22, 668.25}, {668.42, 668.45}, {668.62, 668.65}};
    Source sources[] = {SLOW(50, 0.2, 0), SLOW(40, 0.2, 0), SLOW(30, 0.2, 0)};
    Survey survey = {.plan.format = 1,
                     .sources = {.sources = sources, .count = 3},
                     .folds = test_memory(3, sizeof(FoldJob)),
                     .n_folds = 3,
                     .zaps = {lines, COUNT_OF(lines)}};
    for (size_t i = 0; i < 3; i++) {
        sources[i].slow_snr = survey.folds[i].fit.signal_to_noise = 20;
        survey.folds[i].is_folded = true;
        survey.folds[i].views.checks = (FoldChecks){VAGUE, .clean_snr = 18};
    }
    sources[0].frequency_hz = 0.23;
    survey.folds[1].views.checks = (FoldChecks){DISPERSED, .clean_snr = 18};
    survey_vet(&survey);
    CHECK(sources[0].flags == 0 && sources[1].flags == 0 && sources[2].flags == SOURCE_ZERO_DM);
}

TEST(survey_vetting_joins_twins_and_sidebands_but_no_lone_neighbour)
{
    static const struct {
        double hz, dm, snr;
        uint32_t joined;
    } rows[] = {{96.54, 48, 700, 0}, {96.54, 140, 90, 1}, {96.541, 48.1, 80, 0}, {61.3, 20, 600, 2},
                {62.1, 20, 12, 3},   {95.0, 48, 12, 0},   {194.87, 47, 9, 0},    {120, 48, 9, 4}};
    enum { COUNT = COUNT_OF(rows) };
    Source sources[COUNT];
    SiftInput input = {.result.rows.count = COUNT};
    uint32_t source_of_row[MAX_ROWS] = {0};
    Survey survey = {.plan.reader = test_memory(1, 1),
                     .results = &input,
                     .n_results = 1,
                     .sources = {sources, COUNT, .source_of_row = source_of_row},
                     .folds = test_memory(COUNT, sizeof(FoldJob)),
                     .n_folds = COUNT};
    for (uint32_t i = 0; i < COUNT; i++) {
        sources[i] = (Source){.observed_frequency_hz = rows[i].hz, .significance = 50};
        source_of_row[i] = i;
        FoldJob *fold = &survey.folds[i];
        fold->is_folded = true;
        fold->fit.model.dm_pc_cm3 = rows[i].dm;
        fold->fit.signal_to_noise = rows[i].snr;
        fold->observation = (Observation){.n_samples = 270, .sample_time_s = 1};
        fold->top_mhz = 1500;
        fold->bottom_mhz = 1300;
    }
    Error err;
    CHECK(survey_join_twins(&survey, &err) == STATUS_OK);
    CHECK(survey.sources.count == 5 && survey.n_folds == 5);
    for (size_t i = 0; i < COUNT; i++)
        CHECK_THAT(source_of_row[i] == rows[i].joined, "row %zu is in %u", i, source_of_row[i]);
    CHECK(survey.folds[2].fit.signal_to_noise == 600);
}

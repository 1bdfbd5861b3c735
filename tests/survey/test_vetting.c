#include "check.h"
#include "survey/interference.h"

#include <math.h>

typedef struct {
    double significance, fold_snr, dm;
    FoldChecks checks;
    unsigned flags_before, flags_after;
    size_t place_after;
} Case;

/* As the sift ranks them. */
static const Case cases[] = {
    {90, 4, 50, {30, 0, 0}, 0, SOURCE_FAINT_FOLD, 3},
    {80, 20, 50, {0, 0.9, 0}, 0, SOURCE_NARROW_BAND, 4},
    {70, 20, 50, {3, 0, 0}, 0, SOURCE_ZERO_DM, 5},
    {60, 20, 50, {NAN, 0, 0.9}, 0, SOURCE_BRIEF, 6},
    {50, 20, 50, {30, 0, 0.9}, 0, 0, 0}, /* A pulsar that is seldom on. */
    {3, 6, 50, {9, 0.3, 0.5}, 0, 0, 2},
    {40, 20, 50, {30, 0, 0}, SOURCE_ZERO_DM, 0, 1},
    {30, 20, 50, {9, 0, 0}, SOURCE_ZERO_DM, SOURCE_ZERO_DM, 7},
    {20, 900, 0.2, {30, 0, 0}, SOURCE_ZERO_DM, SOURCE_ZERO_DM, 8},
    {0, 2, 50, {0, 0.9, 0.9}, 0, 0, 9},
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
        fold->fit.model.dm_pc_cm3 = cases[i].dm;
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

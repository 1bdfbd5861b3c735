#include "survey/peeling.h"

#include "base/memory.h"
#include "formats/zap_file.h"
#include "sift/comb.h"
#include "sift/revise.h"
#include "survey/identity.h"
#include "survey/interference.h"
#include "survey/search.h"
#include "survey/trial_view.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PASSES = 24, MOST_CHECKS = 512 };
/* Series and spectra that are made for checks, in all; and series that each cost a reading. */
enum { MOST_VIEWS = 128, MOST_READINGS = 4 };
/* The rows of a source this significant may have taken in those of a faint one. */
static const double BRIGHT = 100;
/* How many times over all lines may cover the spectrum. The search refuses twice that. */
static const double MOST_COVERAGE = 4;
static const size_t NONE = SIZE_MAX;

/* What its spectrum has shown of a source of some sift. */
typedef struct {
    size_t input, row; /* That name it. */
    size_t owner;      /* The check of the signal that it belongs to, perhaps itself; or NONE. */
    double sifted_hz, spin_hz; /* As observed. */
    double orbital_hz;         /* The spin with the source's orbit undone. */
    bool is_interference;
    LineList lines;
} Check;

typedef struct {
    Survey *survey;
    Check *checks;
    size_t n_checks, n_views, n_readings;
    ZapDraft zaps;   /* The survey's, and then the lines of every check. */
    double coverage; /* Of those lines. */
    TrialView view;
    bool *is_wanted; /* For each trial: in the next pass. */
} Peeling;

static const Result *result_of(const Survey *survey, size_t input)
{
    return &survey->results[input].result;
}

static bool are_one_beam(const Survey *survey, size_t input, size_t other)
{
    const ResultFacts *a = &result_of(survey, input)->facts, *b = &result_of(survey, other)->facts;
    return a->start_mjd == b->start_mjd && a->ra_hhmmss == b->ra_hhmmss &&
           a->dec_ddmmss == b->dec_ddmmss;
}

static const Check *find_check(const Peeling *self, const Source *source)
{
    for (const Check *check = self->checks; check < self->checks + self->n_checks; check++)
        if (check->input == source->input && check->row == source->row)
            return check;
    return NULL;
}

/* What the observation saw of a frequency with the tone's orbit. */
static ZapRange sweep_of(const Tone *tone, double orbital_hz)
{
    const double mean_hz = orbital_hz * tone->mean_hz / tone->frequency_hz;
    ZapRange sweep = {mean_hz, mean_hz};
    for (size_t k = 0; k < TRACK_POINTS; k++) {
        sweep.low_hz = fmin(sweep.low_hz, mean_hz * (1.0 + tone->track[k]));
        sweep.high_hz = fmax(sweep.high_hz, mean_hz * (1.0 + tone->track[k]));
    }
    return sweep;
}

/* The sift keeps a second peak in DM apart, which matters if only one of them is interference. */
static bool is_second_peak(const Peeling *self, const Check *check, const Check *other)
{
    return check->is_interference != other->is_interference &&
           fabs(check->sifted_hz - other->sifted_hz) < self->view.raw.resolution_hz;
}

/* For a tone that has vanished with the lines of earlier checks: the signal that gives it most.
 * None if it lay among those lines, but is too strong to be theirs. */
static size_t find_lender(const Peeling *self, const Check *check, const Tone *tone)
{
    const double rounding_hz = search_scope(result_of(self->survey, check->input)).bin_hz / 2;
    const ZapRange sweep = {sweep_of(tone, tone->frequency_hz - rounding_hz).low_hz,
                            sweep_of(tone, tone->frequency_hz + rounding_hz).high_hz};
    Leakage total = {0};
    double most = 0;
    const Check *lender = NULL;
    for (const Check *other = self->checks; other < check; other++) {
        const Leakage leak =
            lines_leak(&other->lines, sweep, tone->n_harmonics, self->view.raw.resolution_hz);
        total.meets_zone |= leak.meets_zone;
        if (!are_one_beam(self->survey, check->input, other->input))
            continue;
        total.power += leak.power;
        lender = leak.power > most ? other : lender;
        most = fmax(most, leak.power);
    }
    const bool is_theirs = lender && (!total.meets_zone || total.power > tone->excess / 3);
    return is_theirs && !is_second_peak(self, check, lender) ? lender->owner : NONE;
}

/* The harmonics of a pulse with steep sides, or two peaks, can fade and come back, also at
 * other DMs. The sparser they are, the less often chance puts another source on one. */
static bool is_late_harmonic(const Peeling *self, const Check *check, const Check *other)
{
    enum { FEWEST_TURNS = 30, FEWEST_TURNS_AT_ANY_DM = 300, HIGHEST = 64 };
    const double resolution_hz = self->view.raw.resolution_hz;
    const double k = round(check->spin_hz / other->spin_hz);
    const double dm = result_of(self->survey, check->input)->facts.dm_pc_cm3;
    const double other_dm = result_of(self->survey, other->input)->facts.dm_pc_cm3;
    const double fewest_turns =
        fabs(dm - other_dm) <= 0.1 * other_dm ? FEWEST_TURNS : FEWEST_TURNS_AT_ANY_DM;
    return k >= 2 && k <= HIGHEST && other->spin_hz > fewest_turns * resolution_hz &&
           fabs(check->spin_hz - k * other->spin_hz) < resolution_hz / 2;
}

static size_t find_same_spin(const Peeling *self, const Check *check)
{
    for (const Check *other = self->checks; other < check; other++) {
        if (other->lines.count == 0 || !are_one_beam(self->survey, check->input, other->input) ||
            is_second_peak(self, check, other))
            continue;
        const ZapRange core = other->lines.lines->core;
        const double reach_hz = self->view.raw.resolution_hz + DOPPLER_WINDOW * check->spin_hz;
        if ((check->spin_hz > core.low_hz - reach_hz && check->spin_hz < core.high_hz + reach_hz) ||
            is_late_harmonic(self, check, other))
            return other->owner;
    }
    return (size_t)(check - self->checks);
}

static bool has_vanished(const Peeling *self, const Tone *tone, double sum)
{
    const double significance =
        terms_significance(sum, tone->n_harmonics) - log10(self->survey->sources.n_sums);
    return significance < SIGNIFICANT && sum - tone->n_harmonics < tone->excess / 2;
}

/* How many times over. */
static double coverage_of(const LineList *list, const PowerSpectrum *spectrum)
{
    double width_hz = 0;
    for (size_t i = 0; i < list->count; i++)
        width_hz += list->lines[i].zone.high_hz - list->lines[i].zone.low_hz;
    return width_hz / ((double)spectrum->n_bins * spectrum->bin_hz);
}

/* The fragments of a line that wanders can pass for the harmonics of a very slow spin, whose lines
 * would then cover everything. The sift's frequency stands in that case. */
static Status find_lines(Peeling *self, Check *check, const Tone *tone, const PowerSpectrum *steady,
                         double sifted_hz, Error *err)
{
    const double spins_hz[] = {harmonics_find_spin(steady, sifted_hz, tone->n_harmonics),
                               sifted_hz};
    for (size_t i = 0; i < COUNT_OF(spins_hz) && check->lines.count == 0; i++) {
        free(check->lines.lines);
        check->lines.lines = NULL;
        check->orbital_hz = spins_hz[i];
        const Spin spin = {steady, &self->view.raw, spins_hz[i], sweep_of(tone, spins_hz[i])};
        TRY(harmonics_list_lines(&check->lines, spin, err));
        if (self->coverage + coverage_of(&check->lines, &self->view.raw) > MOST_COVERAGE)
            check->lines.count = 0;
    }
    self->coverage += coverage_of(&check->lines, &self->view.raw);
    return STATUS_OK;
}

/* `steady` lacks the lines of all earlier checks, but not their aliases in a downsampled tier. */
static Status judge(Peeling *self, Check *check, const Tone *tone, const PowerSpectrum *steady,
                    Error *err)
{
    double hz = tone->frequency_hz;
    const double sum = harmonics_best_sum(steady, &hz, tone->n_harmonics);
    if (has_vanished(self, tone, sum)) {
        check->owner = find_lender(self, check, tone);
        return STATUS_OK;
    }
    for (const Check *other = self->checks; self->survey->beam && other < check; other++) {
        const double aliased = lines_aliased_power(&other->lines, steady, hz, tone->n_harmonics);
        if (has_vanished(self, tone, sum - aliased)) {
            check->owner = other->owner;
            return STATUS_OK;
        }
    }
    TRY(find_lines(self, check, tone, steady, hz, err));
    check->spin_hz = check->orbital_hz * tone->mean_hz / tone->frequency_hz;
    check->owner = find_same_spin(self, check);
    spectrum_empty_lines(&self->view.raw, &check->lines);
    for (size_t i = 0; i < check->lines.count && self->zaps.list.count < MAX_ZAP_RANGES; i++)
        TRY(zap_draft_add(&self->zaps, check->lines.lines[i].zone, err));
    return STATUS_OK;
}

static bool take_allowance(Peeling *self, size_t trial, bool has_orbit)
{
    const Beam *beam = self->survey->beam;
    const bool is_new = !self->view.raw.powers || self->view.trial != trial;
    const bool reads = is_new && beam && !beam_place(beam).is_read_once;
    if (self->n_checks == MOST_CHECKS || (self->n_views >= MOST_VIEWS && (is_new || has_orbit)) ||
        (reads && self->n_readings == MOST_READINGS))
        return false;
    self->n_views += is_new || has_orbit;
    self->n_readings += reads;
    return true;
}

static Status check_source(Peeling *self, const Source *source, Error *err)
{
    Survey *survey = self->survey;
    const size_t trial = survey_trial_of(survey, source);
    const bool has_orbit = orbit_moves(&source->orbit);
    if (!take_allowance(self, trial, has_orbit))
        return STATUS_OK;
    TRY(report_progress(survey->plan.caller, "Searching", 1, err));
    TRY(trial_view_show(&self->view, survey, trial, &self->zaps.list, err));
    PowerSpectrum steady = self->view.raw;
    if (has_orbit)
        TRY(trial_view_undo_orbit(&steady, &self->view, survey, &source->orbit, &self->zaps.list,
                                  err));
    const Result *result = result_of(survey, source->input);
    const SearchScope scope = search_scope(result);
    const Tone tone = tone_make(&result->rows.rows[source->row], &scope);
    Check *check = &self->checks[self->n_checks++];
    *check = (Check){source->input, source->row, NONE, .sifted_hz = source->observed_frequency_hz,
                     .is_interference = source->flags & SOURCE_INTERFERENCE};
    const Status status = judge(self, check, &tone, &steady, err);
    if (has_orbit)
        free_large(steady.powers);
    self->is_wanted[trial] |= check->lines.count > 0 && source->single_trial_significance > BRIGHT;
    return status;
}

/* Whether a significant source may have been pushed out of a result. */
static bool is_crowded(const Survey *survey, size_t input)
{
    const RowList *list = &result_of(survey, input)->rows;
    return list->count == MAX_ROWS &&
           list->rows[MAX_ROWS - 1].significance > notable_significance(survey->sources.n_sums);
}

/* Interference matters only for what it hides or gives rise to. */
static bool is_worth_a_check(const Survey *survey, const Source *source)
{
    return source_is_promising(source) || source->single_trial_significance > BRIGHT ||
           is_crowded(survey, source->input);
}

static Status check_sources(Peeling *self, Error *err)
{
    const SourceList *list = &self->survey->sources;
    /* Each of the list's two parts is best first. */
    size_t n_promising = 0;
    while (n_promising < list->count && source_is_promising(&list->sources[n_promising]))
        n_promising++;
    const Source *first = list->sources, *const middle = first + n_promising, *second = middle;
    for (;;) {
        const bool has_second =
            second < list->sources + list->count && second->significance >= SIGNIFICANT;
        if (first == middle && !has_second)
            return STATUS_OK;
        const Source *source =
            first == middle || (has_second && second->significance > first->significance) ? second++
                                                                                          : first++;
        if (!find_check(self, source) && is_worth_a_check(self->survey, source))
            TRY(check_source(self, source, err));
    }
}

static size_t want_crowded_trials(Peeling *self, size_t first_input)
{
    const Survey *survey = self->survey;
    for (size_t input = first_input; input < survey->n_results; input++)
        self->is_wanted[survey->places[input].trial] |= is_crowded(survey, input);
    size_t count = 0;
    for (size_t trial = 0; trial < survey->plan.n_trials; trial++)
        count += self->is_wanted[trial];
    return count;
}

static Status sift_all(Survey *survey, Error *err)
{
    source_list_free(&survey->sources);
    survey_settle_sites(survey);
    return sift(&survey->sources, survey->results, survey->n_results, &survey->plan.zaps, err);
}

static Status peel(Peeling *self, Error *err)
{
    Survey *survey = self->survey;
    const Caller *caller = survey->plan.caller;
    for (size_t i = 0; i < survey_zaps(survey)->count; i++)
        TRY(zap_draft_add(&self->zaps, survey_zaps(survey)->ranges[i], err));
    for (size_t pass = 2, first_input = 0;; pass++) {
        const size_t n_zaps = self->zaps.list.count;
        TRY(check_sources(self, err));
        const size_t n_wanted = want_crowded_trials(self, first_input);
        if (n_wanted == 0)
            return STATUS_OK;
        if (self->zaps.list.count == n_zaps || pass > MOST_PASSES) {
            log_line(
                caller, LOG_WARN,
                "Trials whose results are still full of bright sources: %zu. Faint ones may be "
                "hidden there; list the bright ones with -l, and survey again",
                n_wanted);
            return STATUS_OK;
        }
        log_line(caller, LOG_INFO, "Pass %zu, without the sources found so far. Trials: %zu", pass,
                 n_wanted);
        trial_view_free(&self->view);
        first_input = survey->n_results;
        TRY(survey_search(survey, &(SearchPass){pass, &self->zaps.list, self->is_wanted}, err));
        for (size_t trial = 0; trial < survey->plan.n_trials; trial++)
            self->is_wanted[trial] = false;
        TRY(sift_all(survey, err));
    }
}

/* The source that a check was made for, if the latest sift still has it apart. */
static size_t source_of_check(const Peeling *self, size_t check)
{
    const Check *made = &self->checks[check];
    return self->survey->sources.source_of_row[made->input * MAX_ROWS + made->row];
}

static Status apply_checks(const Peeling *self, Error *err)
{
    Survey *survey = self->survey;
    SourceList *list = &survey->sources;
    uint32_t *joins = allocate(list->count, sizeof *joins, err);
    if (!joins)
        return STATUS_NO_MEMORY;
    for (uint32_t i = 0; i < list->count; i++) {
        Source *source = &list->sources[i];
        const Check *check = source->significance >= SIGNIFICANT ? find_check(self, source) : NULL;
        joins[i] = i;
        if (!check || check->owner == NONE)
            continue;
        if (check == &self->checks[check->owner])
            source_set_spin(source, check->orbital_hz, result_of(survey, source->input));
        else
            joins[i] = (uint32_t)source_of_check(self, check->owner);
    }
    source_list_join(list, joins, survey->results, survey->n_results);
    free(joins);
    return STATUS_OK;
}

/* The sift counts results, of which a trial has one for each pass. */
static Status count_trials(Survey *survey, Error *err)
{
    SourceList *list = &survey->sources;
    size_t *seen_in =
        allocate(list->count, sizeof *seen_in,
                 err); /* The latest result for which it was met in an earlier pass. */
    if (!seen_in)
        return STATUS_NO_MEMORY;
    const size_t n_trials = survey->plan.n_trials;
    for (size_t later = n_trials; later < survey->n_results; later++) {
        const size_t trial = survey->places[later].trial;
        for (size_t input = trial; input <= later; input = MAX(input + 1, n_trials))
            for (size_t row = 0;
                 survey->places[input].trial == trial && row < result_of(survey, input)->rows.count;
                 row++) {
                const uint32_t source = list->source_of_row[input * MAX_ROWS + row];
                list->sources[source].n_results -= input == later && seen_in[source] == later;
                seen_in[source] = input == later ? 0 : later;
            }
    }
    free(seen_in);
    return STATUS_OK;
}

/* The search in stages has made these checks itself, with as many harmonics as a faint source has.
 */
static bool needs_peeling(const Survey *survey)
{
    bool is_needed = !survey->plan.in_stages;
    for (size_t i = 0; i < survey->sources.count; i++)
        is_needed |= survey->sources.sources[i].single_trial_significance > BRIGHT;
    for (size_t input = 0; input < survey->n_results; input++)
        is_needed |= is_crowded(survey, input);
    return is_needed && survey->plan.format > 1;
}

Status survey_sift_and_peel(Survey *survey, Error *err)
{
    TRY(sift_all(survey, err));
    if (!needs_peeling(survey))
        return STATUS_OK;
    Peeling self = {survey, allocate(MOST_CHECKS, sizeof(Check), err),
                    .is_wanted = allocate(survey->plan.n_trials, sizeof(bool), err)};
    Status status = self.checks && self.is_wanted ? peel(&self, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        status = apply_checks(&self, err);
    if (status == STATUS_OK)
        status = count_trials(survey, err);
    trial_view_free(&self.view);
    for (size_t i = 0; i < self.n_checks; i++)
        free(self.checks[i].lines.lines);
    free(self.checks);
    free(self.zaps.list.ranges);
    free(self.is_wanted);
    return status;
}

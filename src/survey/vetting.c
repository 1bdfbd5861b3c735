#include "survey/vetting.h"

#include "base/memory.h"
#include "model/dispersion.h"
#include "sift/revise.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

/* In chi-squared over DM 0. */
static const double DISPERSED_GAIN = 16, CHANCE_GAIN_PER_SNR = 6;
/* Pulsars spread about evenly over this range of DMs, and no fold tells one better than this. */
static const double USUAL_DM_RANGE = 150, LEAST_DM_ERROR = 0.4;
/* The odds for DM 0 from which a candidate is flagged. Hum and noise diodes dip about as far as
 * they rise. Slow pulsars, whose DM is hard to measure, do not. */
static const double USUAL_ODDS = 10, ODDS_IF_SUSPECT = 0.02, DEEPEST_DIP_OF_A_PULSE = 0.45;
/* Few pulsars are on for so little of a turn, but a radar's beam is. */
static const double THIN_TURNS = 0.012, ODDS_IF_THIN = 1.5;
static const double CONCENTRATED = 2.0 / 3, CONCENTRATED_IN_A_QUARTER = 0.76;
/* A fold is faint below this S/N, and below this share of the search's. */
static const double CLEAR_SNR = 8, FAINT_SHARE = 0.7;
/* For a narrow pulse that other sources may drown in its fold. */
static const double NARROW_TURNS = 0.1, LEAST_CLEAN_SNR = 5, NARROW_CONTRAST = 3,
                    DIP_TIMES_SNR = 1.5, SWAMPED_SHARE = 0.25;
/* A source this significant leaves more than Gaussian noise behind. That seldom reaches the next
 * two significances, and makes up much of a fold's S/N. */
static const double GLARING = 200, SURE_IN_GLARE = 10, SURE_IF_DROWNED = 25, CLEAN_SHARE = 0.7;

static const double ZAPPED_REACH_HZ = 0.01, FOUND_REACH_HZ = 0.002, LOWEST_RADAR_HZ = 100;
enum { FEWEST_SIDEBAND_PAIRS = 3, MOST_SIDEBANDS_APART = 6 };

/* Of the S/N. A fraction of a spin folds as well as the spin does, and no better; a side lobe or a
 * harmonic folds worse. */
static const double FRACTION_SHARE = 1.1, SIDE_LOBE_SHARE = 0.7;
/* Of delay across the band. */
static const double TWIN_TURNS = 0.05, SIDEBAND_TURNS = 0.2;
static const double SIDEBAND_CONTRAST = 30, WIDEST_SIDEBAND_HZ = 4, HIGHEST_WITH_SIDEBANDS = 4.5;

/* Grids keep within this share of their frequency. Hum is strongest in the first harmonics. */
static const double MAINS_WANDER = 1e-3;
enum { MAINS_HARMONICS = 3 };

/* The gain over DM 0 as far as the least error allows it. NAN for a series. */
static double sure_gain(const FoldChecks *checks)
{
    const double most = pow(checks->dm_pc_cm3 / LEAST_DM_ERROR, 2);
    return checks->dispersion_gain > most ? most : checks->dispersion_gain;
}

/* How much likelier the fold is at DM 0 than at a pulsar's DM. About 1 if it cannot tell. */
static double odds_for_zero_dm(const FoldChecks *checks)
{
    const double gain = sure_gain(checks), error = hypot(checks->dm_error_pc_cm3, LEAST_DM_ERROR);
    const double fitting_range = sqrt(2 * PI) * error * gsl_cdf_ugaussian_P(sqrt(gain));
    return exp(-gain / 2) * hypot(1, USUAL_DM_RANGE / fitting_range);
}

/* Fast folding resolves shorter pulses than a fold does, so its best DM counts for those. */
static bool is_sharp_at_zero_dm(const Source *source, const FoldJob *fold, double dm_pc_cm3)
{
    return source->flags & SOURCE_ZERO_DM && source->slow_width_turns > 0 &&
           source->slow_width_turns / source->frequency_hz <
               dispersion_delay_s(dm_pc_cm3, fold->bottom_mhz, fold->top_mhz);
}

static bool is_narrow_and_slow(const Source *source)
{
    return source->slow_width_turns > 0 && source->slow_width_turns < NARROW_TURNS;
}

/* Leaks from other sources leave nothing of it to judge. */
static bool is_drowned(const Source *source, const FoldChecks *checks)
{
    return is_narrow_and_slow(source) && checks->clean_snr < LEAST_CLEAN_SNR;
}

static bool is_undispersed(const Source *source, const FoldJob *fold)
{
    const FoldChecks *checks = &fold->views.checks;
    if (is_drowned(source, checks))
        return is_sharp_at_zero_dm(source, fold, USUAL_DM_RANGE);
    const double dip_by_noise = is_narrow_and_slow(source) ? DIP_TIMES_SNR / checks->clean_snr : 0;
    const bool is_suspect = checks->dip - dip_by_noise > DEEPEST_DIP_OF_A_PULSE ||
                            is_sharp_at_zero_dm(source, fold, USUAL_DM_RANGE / 2);
    const bool is_thin = source->flags & SOURCE_ZERO_DM && is_narrow_and_slow(source) &&
                         source->slow_width_turns < THIN_TURNS;
    return odds_for_zero_dm(checks) > (is_suspect ? ODDS_IF_SUSPECT
                                       : is_thin  ? ODDS_IF_THIN
                                                  : USUAL_ODDS);
}

/* A pulsar may have one scintle. But where most bands hold only noise, some DM always lines that up
 * with the signal, for a gain that grows with the S/N. */
static bool is_narrow_in_band(const Source *source, const FoldChecks *checks)
{
    if (is_drowned(source, checks))
        return checks->band_contrast > NARROW_CONTRAST;
    return checks->band_concentration > CONCENTRATED ||
           (checks->quarter_band_concentration > CONCENTRATED_IN_A_QUARTER &&
            sure_gain(checks) < DISPERSED_GAIN + CHANCE_GAIN_PER_SNR * checks->clean_snr);
}

/* Fast folding has taken other sources out, which a fold does not, and has more harmonics. */
static double expected_snr(const Source *source, const FoldChecks *checks)
{
    const double search_snr = sqrt(2 * log(10) * source->single_trial_significance);
    if (source->slow_width_turns == 0)
        return search_snr;
    const double reach = PI * source->slow_width_turns * MAX_FOLD_HARMONICS / sqrt(2 * log(2));
    return search_snr * sqrt(checks->own_noise_share * erf(reach));
}

/* The search has added up unrelated lines, or what a bright source has left. */
static bool is_faint(const Source *source, const FoldJob *fold, bool has_glare)
{
    const FoldChecks *checks = &fold->views.checks;
    const double snr = fold->fit.signal_to_noise;
    const bool may_vanish =
        has_glare && is_narrow_and_slow(source) && checks->own_noise_share < SWAMPED_SHARE;
    if (!may_vanish && snr < fmin(CLEAR_SNR, FAINT_SHARE * expected_snr(source, checks)))
        return true;
    return has_glare && checks->clean_snr <= CLEAN_SHARE * snr &&
           source->significance < (is_drowned(source, checks) ? SURE_IF_DROWNED : SURE_IN_GLARE);
}

static unsigned vetted_flags(const Source *source, const FoldJob *fold, bool has_glare)
{
    const FoldChecks *checks = &fold->views.checks;
    const bool is_dispersed = sure_gain(checks) > DISPERSED_GAIN;
    unsigned flags = source->flags & ~(is_dispersed ? (unsigned)SOURCE_ZERO_DM : 0);
    if (source->significance < SIGNIFICANT) /* Noise needs no other explanation. */
        return flags;
    if (is_faint(source, fold, has_glare)) /* The other tests would only judge noise. */
        return flags | SOURCE_FAINT_FOLD;
    /* A slow pulsar's power hardly changes with DM, so the search can take it for interference. The
     * fold times the pulse across the band, which tells far more. */
    if (is_narrow_in_band(source, checks))
        flags |= SOURCE_NARROW_BAND;
    else if (!isnan(checks->dispersion_gain))
        flags = is_undispersed(source, fold) ? flags | SOURCE_ZERO_DM
                                             : flags & ~(unsigned)SOURCE_ZERO_DM;
    /* Pulsars too can be on for a short while. */
    if (checks->time_concentration > CONCENTRATED && !is_dispersed && !is_drowned(source, checks))
        flags |= SOURCE_BRIEF;
    return flags;
}

/* North America's grid runs at 60 Hz, and that of the other observatories at 50. 0 if unknown. */
static double mains_hz_at(const char *telescope)
{
    Site site;
    if (!site_find(&site, telescope))
        return 0;
    const double east_deg = atan2(site.itrf_m[1], site.itrf_m[0]) * 180 / PI;
    return site.itrf_m[2] > 0 && east_deg < -50 ? 60 : 50;
}

/* A series has no channels to tell hum from a pulsar by, so its frequency has to. */
static bool is_at_mains(const Survey *survey, const Source *source)
{
    if (survey->plan.reader || survey->plan.format == 1 || source->significance < SIGNIFICANT)
        return false;
    const ResultFacts *facts = &survey->results[source->input].result.facts;
    const double mains_hz = mains_hz_at(facts->site), hz = source->observed_frequency_hz;
    const double reach = MAINS_WANDER + fmin(1 / (hz * facts->duration_s), MAINS_WANDER);
    for (int harmonic = 1; harmonic <= MAINS_HARMONICS && mains_hz > 0; harmonic++)
        if (fabs(hz / (harmonic * mains_hz) - 1) < reach)
            return true;
    return false;
}

static bool are_turns_apart(double apart_hz, const Source *source, int most_turns, double reach_hz)
{
    const double turns = round(apart_hz / source->frequency_hz);
    return turns >= 1 && turns <= most_turns &&
           fabs(apart_hz - turns * source->frequency_hz) < reach_hz;
}

/* As a radar turns, its pulses come and go, so their lines get sidebands at the rate of turning. */
static bool is_turning_radar(const Survey *survey, size_t index)
{
    const Source *sources = survey->sources.sources, *source = &sources[index];
    const FoldJob *fold = survey_fold_of(survey, index);
    if (!fold || source->slow_snr == 0 || !(sure_gain(&fold->views.checks) < DISPERSED_GAIN))
        return false;
    size_t n_pairs = 0;
    for (size_t i = 1; i < survey->zaps.count; i++) {
        const ZapRange *low = &survey->zaps.ranges[i - 1], *high = low + 1;
        const double apart_hz = (high->low_hz + high->high_hz - low->low_hz - low->high_hz) / 2;
        n_pairs += are_turns_apart(apart_hz, source, 1, ZAPPED_REACH_HZ);
    }
    for (const Source *low = sources; low < sources + survey->n_folds; low++)
        for (const Source *high = sources; high < sources + survey->n_folds; high++)
            n_pairs += low->flags & high->flags & SOURCE_INTERFERENCE &&
                       low->observed_frequency_hz > LOWEST_RADAR_HZ &&
                       are_turns_apart(high->observed_frequency_hz - low->observed_frequency_hz,
                                       source, MOST_SIDEBANDS_APART, FOUND_REACH_HZ);
    return n_pairs >= FEWEST_SIDEBAND_PAIRS;
}

static bool ranks_higher(const Source *a, const Source *b)
{
    return source_is_promising(a) != source_is_promising(b)
               ? source_is_promising(a)
               : a->single_trial_significance > b->single_trial_significance;
}

/* Moves a folded source up the list, past those from `to` on. */
static void promote(Survey *survey, size_t from, size_t to)
{
    SourceList *list = &survey->sources;
    for (size_t i = from; i > to; i--) {
        const Source source = list->sources[i];
        list->sources[i] = list->sources[i - 1];
        list->sources[i - 1] = source;
        const FoldJob fold = survey->folds[i];
        survey->folds[i] = survey->folds[i - 1];
        survey->folds[i - 1] = fold;
    }
    for (size_t i = 0; from > to && i < survey->n_results * MAX_ROWS; i++) {
        uint32_t *index = &list->source_of_row[i];
        if (*index >= to && *index <= from)
            *index = *index == from ? (uint32_t)to : *index + 1;
    }
}

void survey_vet(Survey *survey)
{
    Source *sources = survey->sources.sources;
    bool has_changed = false, has_glare = false;
    for (size_t i = 0; i < survey->sources.count; i++) {
        sources[i].flags |= is_at_mains(survey, &sources[i]) ? SOURCE_MAINS : 0U;
        has_changed |= (sources[i].flags & SOURCE_MAINS) != 0;
        has_glare |= sources[i].significance > GLARING;
    }
    for (size_t i = 0; i < survey->n_folds; i++) {
        const FoldJob *fold = survey_fold_of(survey, i);
        const unsigned flags = fold ? vetted_flags(&sources[i], fold, has_glare) : sources[i].flags;
        has_changed |= flags != sources[i].flags;
        sources[i].flags = flags;
    }
    for (size_t i = 0; i < survey->n_folds; i++) {
        if (source_is_promising(&sources[i]) && is_turning_radar(survey, i)) {
            sources[i].flags |= SOURCE_ZERO_DM;
            has_changed = true;
        }
    }
    for (size_t i = 1; has_changed && i < survey->n_folds; i++) {
        size_t to = i;
        while (to > 0 && ranks_higher(&sources[i], &sources[to - 1]))
            to--;
        promote(survey, i, to);
    }
}

/* Whether both are promising and folded, at a DM that the second cannot tell from the first's. */
static bool share_a_dm(const Survey *survey, size_t one, size_t other, double turns)
{
    const Source *sources = survey->sources.sources;
    const FoldJob *fold = survey_fold_of(survey, one), *other_fold = survey_fold_of(survey, other);
    if (!fold || !other_fold || !source_is_promising(&sources[one]) ||
        !source_is_promising(&sources[other]))
        return false;
    const double dm_apart = fabs(fold->fit.model.dm_pc_cm3 - other_fold->fit.model.dm_pc_cm3);
    return sources[other].observed_frequency_hz *
               dispersion_delay_s(dm_apart, fold->bottom_mhz, fold->top_mhz) <
           turns;
}

static bool are_twins(const Survey *survey, size_t one, size_t other)
{
    const Source *sources = survey->sources.sources;
    const double apart_hz =
        fabs(sources[one].observed_frequency_hz - sources[other].observed_frequency_hz);
    return share_a_dm(survey, one, other, TWIN_TURNS) &&
           apart_hz * observation_duration_s(&survey->folds[one].observation) < 1;
}

static bool may_be_sideband(const Survey *survey, size_t bright, size_t faint)
{
    const Source *sources = survey->sources.sources;
    const double spin_hz = sources[bright].observed_frequency_hz,
                 hz = sources[faint].observed_frequency_hz;
    return share_a_dm(survey, bright, faint, SIDEBAND_TURNS) &&
           survey->folds[bright].fit.signal_to_noise >
               SIDEBAND_CONTRAST * survey->folds[faint].fit.signal_to_noise &&
           hz > spin_hz / 2 && hz < HIGHEST_WITH_SIDEBANDS * spin_hz &&
           fabs(remainder(hz, spin_hz)) < fmin(WIDEST_SIDEBAND_HZ, spin_hz / 10);
}

/* Masks that come and go with a radar chop a bright pulsar. One neighbour alone could be another
 * pulsar of its cluster. */
static bool is_sideband(const Survey *survey, size_t bright, size_t faint)
{
    if (!may_be_sideband(survey, bright, faint))
        return false;
    size_t count = 0;
    for (size_t other = 0; other < survey->n_folds; other++)
        count += may_be_sideband(survey, bright, other);
    return count > 1;
}

/* A search that misses a tight orbit sees side lobes all over the range of its Doppler shifts. Once
 * a fold has fixed the orbit, they are known by coming to its spin or a fraction of it, or by being
 * weaker there. */
static bool is_side_lobe(const Survey *survey, size_t bright, size_t other)
{
    const FoldJob *fold = survey_fold_of(survey, bright), *lobe = survey_fold_of(survey, other);
    if (!fold || !lobe || !fold->fit.arc.orbit_is_fixed ||
        (survey->plan.reader && !share_a_dm(survey, bright, other, SIDEBAND_TURNS)))
        return false;
    const double duration_s = observation_duration_s(&fold->observation),
                 spin_hz = fold->fit.model.frequency_hz;
    const double share = lobe->fit.signal_to_noise / fold->fit.signal_to_noise;
    if (lobe->fit.arc.orbit_is_fixed && share < FRACTION_SHARE &&
        fabs(remainder(spin_hz, lobe->fit.model.frequency_hz)) * duration_s < 1)
        return true;
    const double hz = survey->sources.sources[other].observed_frequency_hz,
                 harmonic = round(hz / spin_hz);
    return share < SIDE_LOBE_SHARE && harmonic <= fold->fit.n_harmonics &&
           fabs(hz - harmonic * spin_hz) <
               hz * orbit_bounds(&fold->fit.model.orbit, duration_s).speed;
}

static bool are_one_source(const Survey *survey, size_t earlier, size_t later)
{
    return is_side_lobe(survey, earlier, later) ||
           (survey->plan.reader &&
            (are_twins(survey, earlier, later) || is_sideband(survey, earlier, later)));
}

Status survey_join_twins(Survey *survey, Error *err)
{
    SourceList *list = &survey->sources;
    uint32_t *joins = allocate(list->count, sizeof *joins, err);
    if (!joins)
        return STATUS_NO_MEMORY;
    for (uint32_t i = 0; i < list->count; i++) {
        joins[i] = i;
        for (uint32_t earlier = 0; i < survey->n_folds && earlier < joins[i]; earlier++)
            joins[i] = are_one_source(survey, earlier, i) ? earlier : i;
    }
    size_t n_kept = 0;
    for (size_t i = 0; i < survey->n_folds; i++) {
        if (joins[i] == i)
            survey->folds[n_kept++] = survey->folds[i];
        else
            free(survey->folds[i].parts);
    }
    if (n_kept < survey->n_folds)
        source_list_join(list, joins, survey->results, survey->n_results);
    survey->n_folds = n_kept;
    free(joins);
    return STATUS_OK;
}

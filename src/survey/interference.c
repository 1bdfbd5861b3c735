#include "survey/interference.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Gains in chi-squared over DM 0. Between the two, the sift's verdict stands. */
static const double UNDISPERSED_GAIN = 4, DISPERSED_GAIN = 16;
static const double CONCENTRATED = 2.0 / 3;
/* A fold is faint below this S/N, and below this share of the search's. */
static const double CLEAR_SNR = 8, FAINT_SHARE = 0.5;

/* Grids keep within this share of their frequency. Hum is strongest in the first harmonics. */
static const double MAINS_WANDER = 1e-3;
enum { MAINS_HARMONICS = 3 };

Status survey_take_findings(Survey *survey, Error *err)
{
    const Findings *findings = beam_findings(survey->beam);
    const ZapList *listed = &survey->plan.zaps, *found = &findings->lines.ranges;
    free(survey->zaps.ranges);
    survey->zaps = (ZapList){allocate(listed->count + found->count, sizeof(ZapRange), err), 0};
    if (!survey->zaps.ranges ||
        (!survey->findings && !(survey->findings = allocate(1, sizeof *findings, err))))
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < listed->count + found->count; i++)
        survey->zaps.ranges[survey->zaps.count++] =
            i < listed->count ? listed->ranges[i] : found->ranges[i - listed->count];
    *survey->findings = *findings;
    survey->findings->lines.ranges.ranges = NULL;
    survey->findings->lines.bins = NULL;
    return STATUS_OK;
}

static unsigned vetted_flags(const Source *source, const FoldJob *fold)
{
    const FoldChecks *checks = &fold->views.checks;
    const bool is_at_zero = fold->fit.model.dm_pc_cm3 < ZERO_DM_PC_CM3;
    /* A slow pulsar's power hardly changes with DM, so the search can take it for interference. The
     * fold times the pulse across the band, which tells far more. */
    const bool is_dispersed = checks->dispersion_gain > DISPERSED_GAIN && !is_at_zero;
    unsigned flags = source->flags & ~(is_dispersed ? (unsigned)SOURCE_ZERO_DM : 0);
    if (source->significance < SIGNIFICANT) /* Noise needs no other explanation. */
        return flags;
    /* The search has added up unrelated lines, and the other tests would only judge noise. */
    const double search_snr = sqrt(2 * log(10) * source->single_trial_significance);
    if (fold->fit.signal_to_noise < fmin(CLEAR_SNR, FAINT_SHARE * search_snr))
        return flags | SOURCE_FAINT_FOLD;
    if (checks->band_concentration > CONCENTRATED)
        flags |= SOURCE_NARROW_BAND;
    else if (!isnan(checks->dispersion_gain) &&
             (checks->dispersion_gain < UNDISPERSED_GAIN || is_at_zero))
        flags |= SOURCE_ZERO_DM;
    /* Pulsars too can be on for a short while. */
    if (checks->time_concentration > CONCENTRATED && !is_dispersed)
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
    bool has_changed = false;
    for (size_t i = 0; i < survey->sources.count; i++) {
        sources[i].flags |= is_at_mains(survey, &sources[i]) ? SOURCE_MAINS : 0U;
        has_changed |= (sources[i].flags & SOURCE_MAINS) != 0;
    }
    for (size_t i = 0; i < survey->n_folds; i++) {
        const FoldJob *fold = survey_fold_of(survey, i);
        const unsigned flags = fold ? vetted_flags(&sources[i], fold) : sources[i].flags;
        has_changed |= flags != sources[i].flags;
        sources[i].flags = flags;
    }
    for (size_t i = 1; has_changed && i < survey->n_folds; i++) {
        size_t to = i;
        while (to > 0 && ranks_higher(&sources[i], &sources[to - 1]))
            to--;
        promote(survey, i, to);
    }
}

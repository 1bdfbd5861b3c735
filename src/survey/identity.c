#include "survey/identity.h"

#include <math.h>

/* The beam's width at half power, which as a radius reaches about to its first null. */
static double beam_width_deg(const Observation *observation)
{
    const double mhz = observation->channel_mhz[observation->n_channels / 2];
    Site site;
    if (!site_find(&site, observation->telescope) || site.dish_m == 0 || mhz == 0)
        return USUAL_FIELD_RADIUS_DEG;
    return fmin(1.2 * LIGHT_M_PER_S / (1e6 * mhz * site.dish_m), PI / 2) * 180 / PI;
}

Status survey_read_catalogue(Survey *survey, Error *err)
{
    const SurveyPlan *plan = &survey->plan;
    const CatalogueOptions *options = &plan->options->known;
    if (!options->path)
        return STATUS_OK;
    TRY(catalogue_read(&survey->catalogue, options->path, plan->caller, err));
    Reader *series = NULL;
    if (!plan->reader)
        TRY(reader_open(&series, &plan->trials[0].path, 1, &plan->options->reading, plan->caller,
                        err));
    survey->field_radius_deg =
        options->field_radius_arcmin > 0
            ? options->field_radius_arcmin / 60
            : beam_width_deg(reader_observation(series ? series : plan->reader));
    reader_close(series);
    return STATUS_OK;
}

void survey_settle_sites(Survey *survey)
{
    const SurveyPlan *plan = &survey->plan;
    for (size_t input = 0; input < survey->n_results; input++) {
        ResultFacts *facts = &survey->results[input].result.facts;
        const SurveyTrial *trial = &plan->trials[survey->places[input].trial];
        if (trial->path)
            result_facts_set_site(facts, trial->telescope, trial->is_barycentred);
        else
            result_facts_set_site(facts, plan->observation.telescope,
                                  plan->observation.barycentred);
    }
}

void survey_name_sources(Survey *survey)
{
    if (survey->catalogue.count > 0)
        sources_name_known(&survey->sources, survey->results, &survey->catalogue,
                           survey->field_radius_deg);
    /* Nobody expects barycentric frequencies of a bare array. */
    const Observation *observation = &survey->plan.observation;
    if (observation->format != FORMAT_MEMORY || observation->start.day || survey->catalogue.count)
        source_list_warn_of_lacks(&survey->sources, survey->catalogue.count > 0,
                                  survey->plan.caller);
}

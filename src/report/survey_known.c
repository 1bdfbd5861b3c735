#include "base/memory.h"
#include "report/page.h"
#include "report/survey_report.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    bool is_in_field;
    double offset_rad;
    size_t rank; /* Of the best source that it names, or 0. */
} Outcome;

/* Returns false if no result has a position. */
static bool find_outcomes(Outcome *outcomes, const Survey *survey)
{
    const Catalogue *catalogue = &survey->catalogue;
    double direction[3], previous[3] = {0};
    bool has_position = false;
    for (size_t trial = 0; trial < survey->plan.n_trials; trial++) {
        if (!result_direction(direction, &survey->results[trial].result.facts) ||
            (has_position && separation_rad(direction, previous) == 0))
            continue;
        has_position = result_direction(previous, &survey->results[trial].result.facts);
        for (const KnownPulsar *pulsar = NULL;
             (pulsar = catalogue_next_near(catalogue, pulsar, direction,
                                           survey->field_radius_deg * PI / 180));) {
            Outcome *outcome = &outcomes[pulsar - catalogue->pulsars];
            const double offset_rad = separation_rad(direction, pulsar->direction);
            if (!outcome->is_in_field || offset_rad < outcome->offset_rad)
                *outcome = (Outcome){true, .offset_rad = offset_rad};
        }
    }
    for (size_t i = survey->sources.count; i-- > 0;) {
        const Source *source = &survey->sources.sources[i];
        if (!source->known)
            continue;
        Outcome *outcome = &outcomes[source->known - catalogue->pulsars];
        result_direction(direction, &survey->results[source->input].result.facts);
        *outcome = (Outcome){true, separation_rad(direction, source->known->direction), i + 1};
    }
    return has_position;
}

static const char *likely_cause(const KnownPulsar *pulsar, const SurveyPlan *plan)
{
    if (pulsar->spin_hz == 0)
        return ": its spin is not in the catalogue";
    if (pulsar->spin_hz > plan->options->f0_hz)
        return ": faster than was searched";
    if (pulsar->dm_pc_cm3 < plan->trials[0].dm - 1 ||
        pulsar->dm_pc_cm3 > plan->trials[plan->n_trials - 1].dm + 1)
        return ": its DM was not searched";
    return pulsar->is_binary && plan->options->no_orbits ? ": a binary, and no orbits were searched"
                                                         : "";
}

static void write_pulsar(FILE *stream, const KnownPulsar *pulsar, const Outcome *outcome,
                         const Survey *survey)
{
    fprintf(stream, "<tr class='%s'><td class='text'>%s</td>", outcome->rank ? "seen" : "unseen",
            pulsar->name);
    page_field_write(stream, outcome->offset_rad * 180 / PI * 60, 1, true);
    double spread_hz;
    const double mjd = survey->results[0].result.facts.start_mjd;
    page_field_write(stream, known_spin_hz(pulsar, mjd, &spread_hz), 5, pulsar->spin_hz > 0);
    page_field_write(stream, pulsar->dm_pc_cm3, 2, !isnan(pulsar->dm_pc_cm3));
    if (outcome->rank)
        fprintf(stream, "<td class='text'>Candidate %zu</td></tr>\n", outcome->rank);
    else
        fprintf(stream, "<td class='text'>Not seen%s</td></tr>\n",
                likely_cause(pulsar, &survey->plan));
}

Status survey_known_write(FILE *stream, const Survey *survey, Error *err)
{
    const Catalogue *catalogue = &survey->catalogue;
    Outcome *outcomes = allocate(catalogue->count, sizeof *outcomes, err);
    if (!outcomes)
        return STATUS_NO_MEMORY;
    const bool has_position = find_outcomes(outcomes, survey);
    size_t n_listed = 0;
    fputs("<section id='known'>\n<div class='heading'><h2>Known pulsars</h2></div>\n", stream);
    for (int is_seen = 1; is_seen >= 0; is_seen--) {
        for (size_t i = 0; i < catalogue->count; i++) {
            if (!outcomes[i].is_in_field || (outcomes[i].rank > 0) != is_seen)
                continue;
            if (n_listed++ == 0)
                fputs("<div class='scroll'><table>\n<thead><tr><th "
                      "class='text'>Pulsar</th><th>Offset (′)</th>"
                      "<th>Frequency (Hz)</th><th>DM "
                      "(pc/cm³)</th><th>Outcome</th></tr></thead>\n<tbody>\n",
                      stream);
            write_pulsar(stream, &catalogue->pulsars[i], &outcomes[i], survey);
        }
    }
    fputs(n_listed > 0 ? "</tbody></table></div>\n" : "", stream);
    if (has_position)
        fprintf(stream,
                "<p class='note'>Pulsars that were seen or may lie within %.3g′: %zu of the "
                "catalogue's %zu. Their frequencies are barycentric, and spun down to the data's "
                "date if there is one.</p>\n",
                60 * survey->field_radius_deg, n_listed, catalogue->count);
    else
        fputs("<p class='note'>The data have no position, so none can be looked up.</p>\n", stream);
    fputs("</section>\n", stream);
    free(outcomes);
    return STATUS_OK;
}

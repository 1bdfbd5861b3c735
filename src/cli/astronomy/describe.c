#include "cli/astronomy/describe.h"

#include "cli/console.h"
#include "formats/bank_file.h"
#include "formats/result_file.h"
#include "model/eccentric.h"
#include "search/checkpoint.h"
#include "search/staged_checkpoint.h"
#include "telescope/interference.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Without the digits that a float never had: 0.12, not 0.119999997318. */
static double float_digits(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.7g", value);
    return strtod(text, NULL);
}

void describe_zaps(DetailList *list, const ZapList *zaps, ZapFormat format)
{
    detail_text(list, "kind", "Kind", "interference list");
    detail_text(list, "format", "Format", zap_format_names[format]);
    detail_number(list, "ranges", "Ranges", (double)zaps->count);
    if (zaps->count == 0)
        return;
    double lowest_hz = INFINITY, highest_hz = -INFINITY, summed_hz = 0;
    for (const ZapRange *range = zaps->ranges; range < zaps->ranges + zaps->count; range++) {
        lowest_hz = fmin(lowest_hz, range->low_hz);
        highest_hz = fmax(highest_hz, range->high_hz);
        summed_hz += range->high_hz - range->low_hz;
    }
    detail_number(list, "lowest_hz", "Lowest frequency (Hz)", lowest_hz);
    detail_number(list, "highest_hz", "Highest frequency (Hz)", highest_hz);
    detail_number(list, "summed_width_hz", "Sum of the widths (Hz)", summed_hz);
}

Status describe_bank(DetailList *list, const char *path, Error *err)
{
    Bank bank;
    TRY(bank_read(&bank, path, &console, err));
    double shortest_s = INFINITY, longest_s = 0, largest_lt_s = 0, n_isolated = 0;
    double largest_eccentricity = 0;
    for (size_t t = 0; t < bank.count; t++) {
        const Template orbit = bank_template(&bank, t);
        const Circle circle = circle_of(&orbit);
        if (!orbit_moves(&orbit)) {
            n_isolated++;
            continue;
        }
        shortest_s = fmin(shortest_s, fabs(circle.period_s));
        longest_s = fmax(longest_s, fabs(circle.period_s));
        largest_lt_s = fmax(largest_lt_s, fabs(circle.radius_lt_s));
        largest_eccentricity = fmax(largest_eccentricity, ellipse_of(&orbit).eccentricity);
    }
    detail_text(list, "kind", "Kind", "bank");
    detail_number(list, "templates", "Templates", (double)bank.count);
    detail_number(list, "isolated_templates", "Those without an orbit", n_isolated);
    bank_free(&bank);
    if (largest_lt_s == 0)
        return STATUS_OK;
    detail_number(list, "shortest_period_s", "Shortest period (s)", float_digits(shortest_s));
    detail_number(list, "longest_period_s", "Longest period (s)", float_digits(longest_s));
    detail_number(list, "largest_radius_lt_s", "Largest radius (light-s)",
                  float_digits(largest_lt_s));
    if (largest_eccentricity > 0)
        detail_number(list, "largest_eccentricity", "Largest eccentricity",
                      float_digits(largest_eccentricity));
    return STATUS_OK;
}

static void describe_code(DetailList *list, const char *key, const char *label, uint64_t code,
                          int n_digits)
{
    char text[sizeof code * 2 + 1];
    snprintf(text, sizeof text, "%0*" PRIx64, n_digits, code);
    detail_text(list, key, label, text);
}

Status describe_result(DetailList *list, const char *path, Error *err)
{
    Result result;
    TRY(result_read(&result, path, err));
    const ResultFacts *facts = &result.facts;
    detail_text(list, "kind", "Kind", "result");
    if (facts->present) {
        describe_position(list, 15 * sexagesimal_unpack(facts->ra_hhmmss),
                          sexagesimal_unpack(facts->dec_ddmmss));
        if (facts->start_mjd != 0)
            detail_number(list, "start_mjd", "Start (MJD)", facts->start_mjd);
        detail_number(list, "dm", "DM (pc/cm^3)", facts->dm_pc_cm3);
        detail_number(list, "duration_s", "Duration (s)", facts->duration_s);
        detail_number(list, "templates", "Templates", facts->n_templates);
    }
    detail_number(list, "rows", "Rows", (double)result.rows.count);
    describe_code(list, "digest", "Digest of the rows", rows_digest(&result.rows), 8);
    if (result.rows.count == 0)
        return STATUS_OK;
    const Row *best = &result.rows.rows[0];
    detail_number(list, "best_frequency_hz", "Best: frequency (Hz)", best->frequency_hz);
    detail_number(list, "best_significance", "Best: significance", best->significance);
    detail_number(list, "best_harmonics", "Best: harmonics", best->n_harmonics);
    const Circle circle = circle_of(&best->orbit);
    detail_number(list, "best_period_s", "Best: orbit (s)", float_digits(circle.period_s));
    detail_number(list, "best_radius_lt_s", "Best: radius (light-s)",
                  float_digits(circle.radius_lt_s));
    detail_number(list, "best_phase_rad", "Best: phase (rad)", float_digits(circle.phase_rad));
    if (best->orbit.kind != DELAY_ECCENTRIC)
        return STATUS_OK;
    const Ellipse ellipse = ellipse_of(&best->orbit);
    detail_number(list, "best_eccentricity", "Best: eccentricity",
                  float_digits(ellipse.eccentricity));
    detail_number(list, "best_periastron_rad", "Best: periastron (rad)",
                  float_digits(ellipse.periastron_rad));
    return STATUS_OK;
}

Status describe_checkpoint(DetailList *list, const char *path, Error *err)
{
    CheckpointFacts facts;
    TRY(checkpoint_describe(&facts, path, err));
    detail_text(list, "kind", "Kind", "checkpoint");
    detail_number(list, "version", "Version", facts.version);
    detail_number(list, "templates", "Templates", facts.identity.n_templates);
    detail_number(list, "templates_done", "Templates done", facts.n_templates_done);
    detail_number(list, "contenders", "Candidates kept", facts.n_contenders);
    describe_code(list, "series_fingerprint", "Series fingerprint",
                  facts.identity.series_fingerprint, 16);
    describe_code(list, "bank_checksum", "Bank checksum", facts.identity.bank_checksum, 8);
    return STATUS_OK;
}

Status describe_staged_checkpoint(DetailList *list, const char *path, Error *err)
{
    StagedState *state;
    TRY(staged_checkpoint_read(&state, path, err));
    detail_text(list, "kind", "Kind", "checkpoint in stages");
    detail_number(list, "version", "Version", state->version);
    detail_number(list, "stretches", "Stretches", state->n_stretches);
    detail_number(list, "stretches_done", "Stretches done", state->n_done);
    detail_number(list, "contenders", "Candidates kept", state->n_finalists);
    describe_code(list, "series_fingerprint", "Series fingerprint", state->series_fingerprint, 16);
    describe_code(list, "plan_checksum", "Plan checksum", state->plan_checksum, 8);
    free(state);
    return STATUS_OK;
}

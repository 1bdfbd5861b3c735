#include "sift/sift.h"

#include "base/memory.h"
#include "base/parse.h"
#include "sift/stages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Results and beams ---- */

static int compare_reals(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : COMPARE(a, b);
}

static int compare_beams(const SiftResult *a, const SiftResult *b)
{
    int order = compare_reals(a->start_mjd, b->start_mjd);
    order = order ? order : compare_reals(a->ra_rad, b->ra_rad);
    return order ? order : compare_reals(a->dec_rad, b->dec_rad);
}

/* By content, so that neither the inputs' order nor their names decide anything. */
static int compare_results(const void *left, const void *right)
{
    const SiftResult *a = left, *b = right;
    const RowList *a_list = &a->input->result.rows, *b_list = &b->input->result.rows;
    int order = compare_beams(a, b);
    order = order ? order : compare_reals(a->dm_pc_cm3, b->dm_pc_cm3);
    order = order ? order : COMPARE(a_list->count, b_list->count);
    for (size_t i = 0; !order && i < a_list->count; i++) {
        order = compare_reals(a_list->rows[i].power, b_list->rows[i].power);
        order = order ? order
                      : compare_reals(a_list->rows[i].frequency_hz, b_list->rows[i].frequency_hz);
    }
    return order ? order : strcmp(a->input->name, b->input->name);
}

static SiftResult describe_result(const SiftInput *input)
{
    const ResultFacts *facts = &input->result.facts;
    const RowList *list = &input->result.rows;
    SiftResult result = {.input = input, .scope = search_scope(&input->result), .dm_pc_cm3 = NAN};
    if (facts->present) {
        result.dm_pc_cm3 = facts->dm_pc_cm3;
        result.start_mjd = facts->start_mjd;
        result.ra_rad = sexagesimal_unpack(facts->ra_hhmmss) * PI / 12;
        result.dec_rad = sexagesimal_unpack(facts->dec_ddmmss) * PI / 180;
    }
    direction_make(result.direction, result.ra_rad * 180 / PI, result.dec_rad * 180 / PI);
    result.floor_significance = list->count == MAX_ROWS ? INFINITY : log10(result.scope.n_sums);
    for (size_t i = 0; i < list->count; i++)
        result.floor_significance = fmin(result.floor_significance, list->rows[i].significance);
    return result;
}

static EarthMotion earth_motion(const SiftResult *result, double n_beam_sums)
{
    Observation observation = result_observation(&result->input->result.facts);
    observation.sample_time_s = result->scope.duration_s;
    Sightline line;
    const unsigned lacks = sightline_make(&line, &observation);
    const bool has_rate = !(lacks & (LACKS_DATE | LACKS_POSITION));
    return (EarthMotion){has_rate ? barycentre_rate(&line, result->scope.duration_s) : 1, lacks,
                         n_beam_sums};
}

/* The results come by their start. */
static void assign_dates(Sifter *sifter)
{
    double end_mjd = -INFINITY;
    for (SiftResult *result = sifter->results; result < sifter->results + sifter->n_results;
         result++) {
        if (result->start_mjd > end_mjd || sifter->n_dates == 0) {
            sifter->n_dates++;
            end_mjd = result->start_mjd + result->scope.duration_s / 2 / DAY_S;
        }
        result->date = (uint32_t)sifter->n_dates - 1;
    }
}

static Status sift_beams(Sifter *sifter, SourceList *list, const SiftInput *inputs, Error *err)
{
    SiftResult *results = sifter->results;
    for (uint32_t first = 0, end; first < sifter->n_results; first = end) {
        double n_sums = 0;
        for (end = first;
             end < sifter->n_results && !compare_beams(&results[first], &results[end]);)
            n_sums += results[end++].scope.n_sums;
        const size_t first_group = sifter->n_groups;
        for (uint32_t i = first; i < end; i++) {
            results[i].beam = (uint32_t)sifter->n_beams;
            results[i].n_beam_sums = n_sums;
            const bool is_as_before =
                i > first && strcmp(results[i].input->result.facts.site,
                                    results[i - 1].input->result.facts.site) == 0;
            results[i].motion =
                is_as_before ? results[i - 1].motion : earth_motion(&results[i], n_sums);
            list->motions[results[i].input - inputs] = results[i].motion;
            list->lacks |= results[i].motion.lacks;
            sift_result(sifter, i, list->source_of_row + (results[i].input - inputs) * MAX_ROWS);
        }
        sifter->n_beams++;
        list->n_sums += n_sums;
        if (sifter->n_groups > first_group)
            TRY(sift_beam(sifter, first_group, sifter->n_groups, err));
    }
    return STATUS_OK;
}

/* ---- Listed lines ---- */

static int compare_ranges(const void *left, const void *right)
{
    return compare_reals(((const ZapRange *)left)->low_hz, ((const ZapRange *)right)->low_hz);
}

static int locate_in_range(const void *key, const void *element)
{
    const ZapRange *wanted = key, *range = element;
    return (wanted->low_hz > range->high_hz) - (wanted->high_hz < range->low_hz);
}

static Status flag_listed_lines(Sifter *sifter, const ZapList *lines, Error *err)
{
    ZapRange *ranges = allocate(lines->count, sizeof *ranges, err);
    if (!ranges)
        return STATUS_NO_MEMORY;
    memcpy(ranges, lines->ranges, lines->count * sizeof *ranges);
    qsort(ranges, lines->count, sizeof *ranges, compare_ranges);
    size_t count = 0;
    for (size_t i = 0; i < lines->count; i++) {
        if (count > 0 && ranges[i].low_hz <= ranges[count - 1].high_hz)
            ranges[count - 1].high_hz = fmax(ranges[count - 1].high_hz, ranges[i].high_hz);
        else
            ranges[count++] = ranges[i];
    }
    for (Group *group = sifter->groups; group < sifter->groups + sifter->n_groups; group++) {
        const double half_bin_hz = 0.5 / sifter->results[group->result].scope.duration_s;
        const double head_hz = group->spin_hz * group->ratio.down / group->ratio.up;
        const ZapRange spin = {group->spin_hz - half_bin_hz, group->spin_hz + half_bin_hz};
        const ZapRange head = {head_hz - half_bin_hz, head_hz + half_bin_hz};
        if (bsearch(&spin, ranges, count, sizeof *ranges, locate_in_range) ||
            bsearch(&head, ranges, count, sizeof *ranges, locate_in_range))
            group->flags |= SOURCE_LISTED_LINE;
    }
    free(ranges);
    return STATUS_OK;
}

/* ---- The list ---- */

static Source describe_source(const Sifter *sifter, const Group *leader, const SiftInput *inputs,
                              double n_sums)
{
    const SiftResult *result = &sifter->results[leader->result];
    const Row *row = &result->input->result.rows.rows[leader->naming_row];
    const double scale =
        leader->flags & SOURCE_INFERRED_SPIN ? (double)leader->ratio.up / leader->ratio.down : 1;
    return (Source){
        .frequency_hz = row->frequency_hz * scale,
        .observed_frequency_hz = tone_make(row, &result->scope).mean_hz * scale,
        .dm_pc_cm3 = result->dm_pc_cm3,
        .significance = fmax(leader->significance - log10(n_sums), 0),
        .single_trial_significance = leader->significance,
        .n_harmonics = row->n_harmonics,
        .orbit = row->orbit,
        .flags = leader->flags | (result->scope.is_guessed ? SOURCE_GUESSED_SCOPE : 0U),
        .input = (size_t)(result->input - inputs),
        .row = leader->naming_row,
        .low_dm_pc_cm3 = NAN,
        .high_dm_pc_cm3 = NAN,
    };
}

/* The groups that lead a source, in the list's order. */
static size_t rank_leaders(const Sifter *sifter, double n_sums, GroupKey *leaders)
{
    size_t count = 0;
    for (int is_promising = 1; is_promising >= 0; is_promising--) {
        const size_t first = count;
        for (uint32_t i = 0; i < sifter->n_groups; i++) {
            const Group *group = &sifter->groups[i];
            if (group->leader == i &&
                is_promising == (!(group->flags & SOURCE_INTERFERENCE) &&
                                 group->significance - log10(n_sums) >= SIGNIFICANT))
                leaders[count++] = (GroupKey){-group->significance, i};
        }
        group_keys_sort(leaders + first, count - first);
    }
    return count;
}

static uint32_t source_of_group(const Sifter *sifter, uint32_t group,
                                const uint32_t *source_of_leader)
{
    while (sifter->groups[group].leader != group)
        group = sifter->groups[group].leader;
    return source_of_leader[group];
}

/* Turns each row's group into its source, and counts what each source holds. Results come in order,
 * so a source has a new result or beam when that differs from its latest. */
static void assign_rows(SourceList *list, const Sifter *sifter, const SiftInput *inputs,
                        const uint32_t *source_of_leader, uint32_t *latest_result)
{
    for (uint32_t r = 0; r < sifter->n_results; r++) {
        const SiftResult *result = &sifter->results[r];
        uint32_t *entries = list->source_of_row + (result->input - inputs) * MAX_ROWS;
        for (size_t row = 0; row < result->input->result.rows.count; row++) {
            const uint32_t index = entries[row] =
                source_of_group(sifter, entries[row], source_of_leader);
            Source *source = &list->sources[index];
            const bool is_first = source->n_rows++ == 0;
            source->n_results += is_first || latest_result[index] != r;
            source->n_beams +=
                is_first || sifter->results[latest_result[index]].beam != result->beam;
            source->low_dm_pc_cm3 = fmin(source->low_dm_pc_cm3, result->dm_pc_cm3);
            source->high_dm_pc_cm3 = fmax(source->high_dm_pc_cm3, result->dm_pc_cm3);
            latest_result[index] = r;
        }
    }
}

static Detection describe_detection(const Sifter *sifter, const Group *group,
                                    const SiftInput *inputs, size_t source)
{
    const Source alone = describe_source(sifter, group, inputs, 1);
    const double duration_s = sifter->results[group->result].scope.duration_s;
    const double slowing =
        orbit_motion(&alone.orbit, 0).speed - orbit_motion(&alone.orbit, duration_s).speed;
    return (Detection){source, alone.input, alone.observed_frequency_hz,
                       alone.single_trial_significance,
                       isfinite(slowing) ? slowing * LIGHT_M_PER_S / duration_s : 0};
}

/* Groups come by date, so each source's detections do too. `latest_date` is scratch memory. */
static Status list_detections(SourceList *list, const Sifter *sifter, const SiftInput *inputs,
                              const uint32_t *source_of_leader, uint32_t *latest_date, Error *err)
{
    for (uint32_t i = 0; i < sifter->n_groups; i++) {
        list->n_detections += sifter->groups[i].is_detection;
        if (sifter->groups[i].is_detection)
            list->sources[source_of_group(sifter, i, source_of_leader)].n_detections++;
    }
    if (!(list->detections = allocate(list->n_detections, sizeof(Detection), err)))
        return STATUS_NO_MEMORY;
    for (size_t i = 0, first = 0; i < list->count; i++) {
        list->sources[i].detections = list->detections + first;
        first += list->sources[i].n_detections;
        list->sources[i].n_detections = 0;
    }
    for (uint32_t i = 0; i < sifter->n_groups; i++) {
        const Group *group = &sifter->groups[i];
        if (!group->is_detection)
            continue;
        const uint32_t index = source_of_group(sifter, i, source_of_leader);
        const uint32_t date = sifter->results[group->result].date;
        Source *source = &list->sources[index];
        source->n_dates += source->n_detections == 0 || latest_date[index] != date;
        latest_date[index] = date;
        list->detections[(size_t)(source->detections - list->detections) + source->n_detections++] =
            describe_detection(sifter, group, inputs, index);
    }
    return STATUS_OK;
}

static Status list_sources(SourceList *list, const Sifter *sifter, const SiftInput *inputs,
                           Error *err)
{
    Status status = STATUS_NO_MEMORY;
    GroupKey *leaders = allocate(sifter->n_groups, sizeof *leaders, err);
    uint32_t *indices = allocate(2 * sifter->n_groups, sizeof *indices, err);
    if (leaders && indices) {
        list->count = rank_leaders(sifter, list->n_sums, leaders);
        list->sources = allocate(list->count, sizeof *list->sources, err);
    }
    if (list->sources && leaders && indices) {
        for (uint32_t i = 0; i < list->count; i++) {
            const Group *leader = &sifter->groups[leaders[i].group];
            list->sources[i] = describe_source(sifter, leader, inputs, list->n_sums);
            indices[leaders[i].group] = i;
        }
        assign_rows(list, sifter, inputs, indices, indices + sifter->n_groups);
        status = list_detections(list, sifter, inputs, indices, indices + sifter->n_groups, err);
    }
    free(leaders);
    free(indices);
    return status;
}

static Status run_stages(Sifter *sifter, SourceList *list, const SiftInput *inputs,
                         const ZapList *lines, Error *err)
{
    for (size_t i = 0; i < sifter->n_results; i++)
        sifter->results[i] = describe_result(&inputs[i]);
    qsort(sifter->results, sifter->n_results, sizeof *sifter->results, compare_results);
    assign_dates(sifter);
    TRY(sift_beams(sifter, list, inputs, err));
    TRY(sift_sky(sifter, err));
    if (lines && lines->count > 0)
        TRY(flag_listed_lines(sifter, lines, err));
    TRY(sift_days(sifter, err));
    list->n_beams = sifter->n_beams;
    return list_sources(list, sifter, inputs, err);
}

Status sift(SourceList *list, const SiftInput *inputs, size_t n_inputs, const ZapList *lines,
            Error *err)
{
    *list = (SourceList){0};
    if (n_inputs > MAX_SIFTED_RESULTS)
        return fail(err, STATUS_BAD_VALUE, "more than %d results; sift them in parts",
                    MAX_SIFTED_RESULTS);
    for (size_t i = 0; i < n_inputs; i++)
        list->n_rows += inputs[i].result.rows.count;
    list->source_of_row = allocate(n_inputs * MAX_ROWS, sizeof *list->source_of_row, err);
    list->motions = allocate(n_inputs, sizeof *list->motions, err);
    Sifter sifter = {
        .results = allocate(n_inputs, sizeof *sifter.results, err),
        .n_results = n_inputs,
        .groups = allocate(list->n_rows, sizeof *sifter.groups, err),
    };
    const Status status = list->source_of_row && list->motions && sifter.results && sifter.groups
                              ? run_stages(&sifter, list, inputs, lines, err)
                              : STATUS_NO_MEMORY;
    free(sifter.results);
    free(sifter.groups);
    if (status != STATUS_OK)
        source_list_free(list);
    return status;
}

double source_list_barycentre(const SourceList *list, size_t input, double frequency_hz)
{
    return list->motions[input].lacks ? NAN : frequency_hz / list->motions[input].rate;
}

void source_list_free(SourceList *list)
{
    free(list->sources);
    free(list->source_of_row);
    free(list->motions);
    free(list->detections);
    *list = (SourceList){0};
}

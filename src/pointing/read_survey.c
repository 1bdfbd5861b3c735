#include "base/memory.h"
#include "base/text.h"
#include "formats/text_table.h"
#include "os/file.h"
#include "pointing/merge.h"
#include "sift/stages.h"
#include "survey/folder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELDS = 128, MAX_NOTE_BYTES = 1 << 20 };

#define NUMBER(title, member, is_needed)                                                           \
    {                                                                                              \
        title, offsetof(BeamCandidate, member), is_needed                                          \
    }

/* Release 1.0 lacks the later ones. */
static const struct {
    const char *title;
    size_t offset;
    bool is_needed;
} numbers[] = {
    NUMBER("frequency_hz", frequency_hz, true),
    NUMBER("dm", dm_pc_cm3, true),
    NUMBER("significance", significance, true),
    NUMBER("single_trial_significance", single_trial_significance, true),
    NUMBER("harmonics", n_harmonics, true),
    NUMBER("orbit_period_s", orbit_period_s, true),
    NUMBER("orbit_radius_lt_s", orbit_radius_lt_s, true),
    NUMBER("orbit_phase_rad", orbit_phase_rad, true),
    NUMBER("fold_snr", fold_snr, false),
    NUMBER("pulse_width", pulse_width, false),
    NUMBER("orbit_eccentricity", ellipse.eccentricity, false),
    NUMBER("orbit_periastron_rad", ellipse.periastron_rad, false),
    NUMBER("barycentric_frequency_hz", barycentric_hz, false),
    NUMBER("known_harmonic", known_harmonic, false),
    NUMBER("acceleration_m_s2", acceleration_m_s2, false),
    NUMBER("orbit_is_fixed", orbit_is_fixed, false),
    NUMBER("fast_folding_snr", slow_snr, false),
};

typedef struct {
    Merge *merge;
    uint32_t survey;
    /* Places among the fields. A column that is not there has the place after the last. */
    size_t n_fields, numbers[COUNT_OF(numbers)], flags, known;
} TableReader;

/* No field of a survey's table has a comma. The one after the last is empty. */
static size_t split_fields(const char *fields[MAX_FIELDS + 1], char *line)
{
    size_t count = 0;
    while (line && count < MAX_FIELDS)
        fields[count++] = strsep(&line, ",");
    fields[count] = "";
    return count;
}

static size_t place_of(const char *title, const char *const *titles, size_t count)
{
    size_t place = 0;
    while (place < count && strcmp(titles[place], title) != 0)
        place++;
    return place;
}

static Status take_titles(TableReader *reader, const char *const *titles, size_t count, Error *err)
{
    reader->n_fields = count;
    reader->flags = place_of("flags", titles, count);
    reader->known = place_of("known_pulsar", titles, count);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if ((reader->numbers[i] = place_of(numbers[i].title, titles, count)) == count &&
            numbers[i].is_needed)
            return fail(err, STATUS_BAD_VALUE, "there is no column %s", numbers[i].title);
    return STATUS_OK;
}

static Status parse_numbers(BeamCandidate *candidate, const TableReader *reader,
                            const char *const *fields, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const char *text = fields[reader->numbers[i]], *end;
        double value = parse_leading_real(text, &end);
        value = end > text && isfinite(value) ? value : NAN;
        if (*end || (numbers[i].is_needed && isnan(value)))
            return fail(err, STATUS_BAD_VALUE, "its %s is '%.40s'", numbers[i].title, text);
        memcpy((char *)candidate + numbers[i].offset, &value, sizeof value);
    }
    if (!(candidate->frequency_hz > 0 && candidate->n_harmonics >= 0 &&
          candidate->n_harmonics <= UINT16_MAX))
        return fail(err, STATUS_BAD_VALUE, "its frequency or its harmonics are out of range");
    return STATUS_OK;
}

/* Many orbits and spins fit one stretch of data, but all give it the same mean frequency. */
static void observe(BeamCandidate *candidate, double duration_s)
{
    Row row = {.frequency_hz = candidate->frequency_hz, .n_harmonics = 1};
    if (candidate->orbit_period_s > 0 && candidate->orbit_radius_lt_s > 0) {
        row.orbit = circular_orbit(candidate->orbit_period_s, candidate->orbit_radius_lt_s,
                                   candidate->orbit_phase_rad);
        const Ellipse ellipse = candidate->ellipse;
        if (ellipse.eccentricity > 0 && ellipse.eccentricity <= MAX_ECCENTRICITY &&
            !isnan(ellipse.periastron_rad))
            row.orbit = eccentric_orbit(&row.orbit, ellipse);
    }
    const Tone tone = tone_make(&row, &(SearchScope){.duration_s = duration_s});
    candidate->observed_hz = tone.mean_hz;
    candidate->sweep = tone.sweep;
}

static Status take_line(void *context, char *line, size_t line_number, Error *err)
{
    (void)line_number;
    TableReader *reader = context;
    Merge *merge = reader->merge;
    MergedSurvey *survey = &merge->surveys[reader->survey];
    const char *fields[MAX_FIELDS + 1];
    const size_t count = split_fields(fields, line);
    if (reader->n_fields == 0)
        return take_titles(reader, fields, count, err);
    if (count != reader->n_fields)
        return fail(err, STATUS_BAD_VALUE, "has %zu fields, and the titles %zu", count,
                    reader->n_fields);
    survey->n_candidates++;
    BeamCandidate candidate = {reader->survey, .next = NO_CANDIDATE};
    TRY(parse_count(&candidate.rank, fields[0], "its rank", 1, UINT32_MAX, err));
    TRY(parse_numbers(&candidate, reader, fields, err));
    /* The rest is noise that nobody has looked at, and can be most of the table. */
    if (!(candidate.significance > 0) && isnan(candidate.fold_snr))
        return STATUS_OK;
    candidate.flags = source_flags_parse(fields[reader->flags]);
    snprintf(candidate.known, sizeof candidate.known, "%s", fields[reader->known]);
    observe(&candidate, survey->sky.duration_s);
    BeamCandidate *candidates = grow_array(merge->candidates, &merge->candidates_capacity,
                                           merge->n_candidates + 1, sizeof candidate, err);
    if (!candidates)
        return STATUS_NO_MEMORY;
    merge->candidates = candidates;
    candidates[merge->n_candidates++] = candidate;
    return STATUS_OK;
}

static Status read_table(Merge *merge, uint32_t index, const char *path, Error *err)
{
    const Caller quiet = caller_default();
    TableReader reader = {merge, .survey = index};
    const TextTable table = {path, STATUS_FILE, &quiet, .context = &reader};
    TRY(text_table_read_lines(&table, take_line, err));
    return reader.n_fields > 0 ? STATUS_OK : fail(err, STATUS_FILE, "%s: is empty", path);
}

/* The text after `label` in the record, or "". */
static const char *after(const char *record, const char *label)
{
    const char *place = strstr(record, label);
    return place ? place + strlen(label) : "";
}

static Status read_record(Merge *merge, uint32_t index, const char *path, Error *err)
{
    MergedSurvey *survey = &merge->surveys[index];
    Bytes bytes;
    TRY(file_read_all(&bytes, path, MAX_NOTE_BYTES, err));
    const char *record = (const char *)bytes.data, *dms = after(record, "\nDM trials: ");
    const double format = parse_leading_real(after(record, "Periastron survey, format "), NULL);
    const bool is_sound = *dms && format >= 1 && format <= SURVEY_FORMAT;
    survey->sky.low_dm_pc_cm3 = parse_leading_real(after(dms, " from "), NULL);
    survey->sky.high_dm_pc_cm3 = parse_leading_real(after(dms, " to "), NULL);
    survey->checksum = strtoull(after(record, "\n" SURVEY_CHECKSUM ": "), NULL, 16);
    survey->tests_dispersion = format > 1 && *after(record, "\nDM step: ");
    free(bytes.data);
    return is_sound
               ? STATUS_OK
               : fail(err, STATUS_FILE, "%s: is no survey's record that this release knows", path);
}

static Status read_place(Merge *merge, uint32_t index, const char *path, Error *err)
{
    MergedSurvey *survey = &merge->surveys[index];
    Result *result = allocate(1, sizeof *result, err);
    const Status status = result ? result_read(result, path, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        const Observation observation = result_observation(&result->facts);
        survey->ra_deg = observation.ra_deg;
        survey->dec_deg = observation.dec_deg;
        direction_make(survey->sky.direction, survey->ra_deg, survey->dec_deg);
        survey->sky.start_mjd = result->facts.start_mjd;
        survey->sky.duration_s = search_scope(result).duration_s;
    }
    free(result);
    return status;
}

static Status look_for_page(Merge *merge, uint32_t index, const char *path, Error *err)
{
    (void)err;
    if (!file_exists(path))
        merge->surveys[index].state = SURVEY_UNFINISHED;
    return STATUS_OK;
}

static Status read_failure(Merge *merge, uint32_t index, const char *path, Error *err)
{
    MergedSurvey *survey = &merge->surveys[index];
    Bytes note = {0};
    if (file_exists(path)) {
        TRY(file_read_all(&note, path, MAX_NOTE_BYTES, err));
        survey->state = SURVEY_FAILED;
    }
    char *text = (char *)note.data;
    survey->reason =
        format_text(err, "%.700s", text ? text_take_line(&text) : "its survey has not finished");
    free(note.data);
    return survey->reason ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status read_part(Merge *merge, uint32_t index, const char *name,
                        Status (*read)(Merge *, uint32_t, const char *, Error *), Error *err)
{
    const char *folder = merge->surveys[index].path;
    char *path = format_text(err, "%s/%s", folder, name);
    const Status status = path ? read(merge, index, path, err) : STATUS_NO_MEMORY;
    /* A reason reads the same wherever the folder lies. */
    if (path && status != STATUS_OK && strncmp(err->text, path, strlen(path)) == 0)
        error_set(err, "%s", err->text + strlen(folder) + 1);
    free(path);
    return status;
}

static Status read_parts(Merge *merge, uint32_t index, Error *err)
{
    TRY(read_part(merge, index, SURVEY_PAGE, look_for_page, err));
    if (merge->surveys[index].state != SURVEY_DONE)
        return read_part(merge, index, SURVEY_FAILURE, read_failure, err);
    char first_result[64];
    snprintf(first_result, sizeof first_result, SURVEY_RESULT, (size_t)1);
    TRY(read_part(merge, index, SURVEY_RECORD, read_record, err));
    TRY(read_part(merge, index, first_result, read_place, err));
    return read_part(merge, index, SURVEY_TABLE, read_table, err);
}

Status merge_read_survey(Merge *merge, uint32_t index, Error *err)
{
    const size_t count_before = merge->n_candidates;
    const Status status = read_parts(merge, index, err);
    if (status == STATUS_OK || status == STATUS_NO_MEMORY)
        return status;
    MergedSurvey *survey = &merge->surveys[index];
    merge->n_candidates = count_before;
    survey->state = SURVEY_DAMAGED;
    return (survey->reason = format_text(err, "%s", err->text)) ? STATUS_OK : STATUS_NO_MEMORY;
}

#include "pointing/grouping.h"

#include "base/memory.h"
#include "pointing/headers.h"
#include "telescope/layout.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A gap of more than this times a piece's length begins another observation. */
static const double LONGEST_GAP = 2.5;
/* What a header's date may be off by, beside a sample. */
static const double CLOCK_SLACK_S = 1e-3;
enum { MAX_NAMED_STRAYS = 10 };

/* Files at one position. `first` and `last` count the headers, which lie in order of time. */
typedef struct {
    size_t first, last, joined_to;
    Mjd end;
    double low_mhz, high_mhz, longest_s;
    bool has_neighbour; /* Another was recorded meanwhile, at nearly the same position. */
} FileGroup;

typedef struct {
    Header *headers;
    size_t n_headers; /* The sound ones, which come first. */
    FileGroup *groups;
    size_t count;
} Grouper;

/* A beam's series may differ in their sample times. */
static int compare_kinds(const Observation *a, const Observation *b)
{
    int order = strcmp(a->source, b->source);
    order = order ? order : COMPARE(a->beam, b->beam);
    order = order ? order : COMPARE(a->is_series, b->is_series);
    if (order || a->is_series)
        return order;
    order = COMPARE(a->format, b->format);
    order = order ? order : COMPARE((float)a->sample_time_s, (float)b->sample_time_s);
    order = order ? order : COMPARE(a->barycentred, b->barycentred);
    return order ? order : COMPARE(a->dm, b->dm);
}

static int compare_places(const Observation *a, const Observation *b)
{
    int order = compare_kinds(a, b);
    order = order ? order : COMPARE(a->ra_deg, b->ra_deg);
    return order ? order : COMPARE(a->dec_deg, b->dec_deg);
}

static int compare_paths(const char *a, const char *b)
{
    const int order = strcmp(path_base_name(a), path_base_name(b));
    return order ? order : strcmp(a, b);
}

static int rank_of(const Header *header)
{
    return !header->is_data ? 2 : header->damage != NULL;
}

static int by_place_and_time(const void *left, const void *right)
{
    const Header *a = left, *b = right;
    int order = COMPARE(rank_of(a), rank_of(b));
    order = order ? order : compare_places(&a->facts, &b->facts);
    order = order ? order : COMPARE(0, mjd_seconds_between(a->facts.start, b->facts.start));
    order = order ? order : COMPARE(a->facts.dm, b->facts.dm);
    order = order ? order : COMPARE(b->high_mhz, a->high_mhz);
    return order ? order : compare_paths(a->path, b->path);
}

/* Neighbouring bands may share a quarter of their channels. */
static bool bands_clash(double low_mhz, double high_mhz, double other_low_mhz,
                        double other_high_mhz)
{
    return fmin(high_mhz, other_high_mhz) - fmax(low_mhz, other_low_mhz) >
           0.26 * fmin(high_mhz - low_mhz, other_high_mhz - other_low_mhz);
}

static Mjd end_of(const Observation *facts)
{
    return mjd_add_seconds(facts->start, observation_duration_s(facts));
}

static double slack_s(const Observation *facts)
{
    return CLOCK_SLACK_S + facts->sample_time_s;
}

static bool have_alike_channels(const Observation *a, const Observation *b)
{
    return fabs(a->channel_width_mhz - b->channel_width_mhz) * a->n_channels <=
           a->channel_width_mhz / 10;
}

/* Its own piece of the time and the band, or for series its own DM. */
static bool fits(const Grouper *grouper, size_t index, size_t header_index)
{
    const FileGroup *group = &grouper->groups[index];
    const Header *header = &grouper->headers[header_index], *last = &grouper->headers[group->last];
    const Observation *facts = &header->facts;
    const double duration_s = observation_duration_s(facts);
    if (facts->is_series)
        return facts->dm != last->facts.dm &&
               mjd_seconds_between(last->facts.start, facts->start) < duration_s / 2;
    if (mjd_seconds_between(group->end, facts->start) >
            LONGEST_GAP * fmax(group->longest_s, duration_s) ||
        !have_alike_channels(facts, &last->facts))
        return false;
    bool follows_its_band = false;
    for (const Header *other = &grouper->headers[group->first]; other <= last; other++) {
        if (other->group != index ||
            !bands_clash(header->low_mhz, header->high_mhz, other->low_mhz, other->high_mhz))
            continue;
        if (mjd_seconds_between(end_of(&other->facts), facts->start) < -slack_s(facts) ||
            other->facts.n_channels != facts->n_channels ||
            fabs(other->high_mhz - header->high_mhz) > facts->channel_width_mhz / 10)
            return false;
        follows_its_band = true;
    }
    return follows_its_band || mjd_seconds_between(group->end, facts->start) < -slack_s(facts);
}

static void extend(FileGroup *group, const FileGroup *more)
{
    if (mjd_seconds_between(group->end, more->end) > 0)
        group->end = more->end;
    group->low_mhz = fmin(group->low_mhz, more->low_mhz);
    group->high_mhz = fmax(group->high_mhz, more->high_mhz);
    group->longest_s = fmax(group->longest_s, more->longest_s);
}

static void group_by_position(Grouper *grouper)
{
    Header *headers = grouper->headers;
    for (size_t i = 0, first_here = 0; i < grouper->n_headers; i++) {
        const Observation *facts = &headers[i].facts;
        if (i > 0 && compare_places(&headers[i - 1].facts, facts) != 0)
            first_here = grouper->count;
        size_t index = first_here;
        while (index < grouper->count && !fits(grouper, index, i))
            index++;
        const FileGroup alone = {i,
                                 i,
                                 index,
                                 end_of(facts),
                                 headers[i].low_mhz,
                                 headers[i].high_mhz,
                                 .longest_s = observation_duration_s(facts)};
        if (index == grouper->count)
            grouper->groups[grouper->count++] = alone;
        extend(&grouper->groups[index], &alone);
        grouper->groups[index].last = i;
        headers[i].group = index;
    }
}

/* ---- Some telescopes write where they pointed into each piece, so that it drifts. ---- */

typedef struct {
    FileGroup *group;
    const Observation *facts;
} Stretch;

static int by_kind_and_time(const void *left, const void *right)
{
    const Stretch *a = left, *b = right;
    int order = compare_kinds(a->facts, b->facts);
    order = order ? order : COMPARE(0, mjd_seconds_between(a->facts->start, b->facts->start));
    return order ? order : COMPARE(a->group, b->group);
}

static bool are_near(const Stretch *a, const Stretch *b)
{
    return positions_are_alike(a->facts, b->facts) && have_alike_channels(a->facts, b->facts);
}

static bool groups_clash(const FileGroup *a, const FileGroup *b)
{
    return bands_clash(a->low_mhz, a->high_mhz, b->low_mhz, b->high_mhz);
}

/* Negative if the later starts before the earlier ends; infinite if they have nothing in common. */
static double gap_between_s(const Stretch *earlier, const Stretch *later)
{
    return compare_kinds(earlier->facts, later->facts) != 0 || earlier->facts->is_series
               ? INFINITY
               : mjd_seconds_between(earlier->group->end, later->facts->start);
}

/* A neighbour on the sky could be taken for the next piece, so with one the position must hold. */
static void join_drifting(const Stretch *stretches, size_t count)
{
    const Stretch *const end = stretches + count;
    for (const Stretch *a = stretches; a < end; a++)
        for (const Stretch *b = a + 1; b < end && gap_between_s(a, b) < -slack_s(a->facts); b++)
            if (groups_clash(a->group, b->group) && are_near(a, b))
                a->group->has_neighbour = b->group->has_neighbour = true;
    for (const Stretch *a = stretches; a < end; a++) {
        for (const Stretch *b = a + 1;
             !a->group->has_neighbour && b < end && gap_between_s(a, b) <= slack_s(a->facts); b++) {
            if (b->group->has_neighbour || !are_near(a, b))
                continue;
            b->group->joined_to = a->group->joined_to;
            b->group->has_neighbour = true; /* So it is taken only once. */
            extend(a->group, b->group);
        }
    }
}

static Status group_files(Grouper *grouper, Error *err)
{
    group_by_position(grouper);
    Stretch *stretches = allocate(grouper->count, sizeof *stretches, err);
    if (!stretches)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < grouper->count; i++)
        stretches[i] =
            (Stretch){&grouper->groups[i], &grouper->headers[grouper->groups[i].first].facts};
    qsort(stretches, grouper->count, sizeof *stretches, by_kind_and_time);
    join_drifting(stretches, grouper->count);
    free(stretches);
    for (size_t i = 0; i < grouper->n_headers; i++)
        grouper->headers[i].group = grouper->groups[grouper->headers[i].group].joined_to;
    return STATUS_OK;
}

/* ---- The list ---- */

static int by_group_and_time(const void *left, const void *right)
{
    const Header *a = left, *b = right;
    int order = COMPARE(a->group, b->group);
    order = order ? order : COMPARE(0, mjd_seconds_between(a->facts.start, b->facts.start));
    return order ? order : by_place_and_time(a, b);
}

static void name_after_file(BeamFiles *beam)
{
    char file[48], name[BEAM_NAME_BYTES];
    name_from_text(file, sizeof file, path_base_name(beam->paths[0]));
    snprintf(name, sizeof name, "%.70s_%s", beam->damage ? DAMAGED_NAME : beam->name, file);
    name_from_text(beam->name, sizeof beam->name, name);
}

static void add_to_list(BeamList *list, size_t index)
{
    const Header *header = &list->headers[index];
    list->paths[index] = header->path;
    if (!header->is_data) {
        if (list->n_passed_over++ == 0)
            list->passed_over = &list->paths[index];
        return;
    }
    if (index == 0 || header->damage || header[-1].group != header->group) {
        BeamFiles *beam = &list->beams[list->count++];
        *beam = (BeamFiles){.paths = &list->paths[index],
                            .facts = header->facts,
                            .damage = header->damage,
                            .damage_status = header->damage_status};
        name_from_header(beam->name, &header->facts);
        if (header->damage)
            name_after_file(beam);
    }
    BeamFiles *beam = &list->beams[list->count - 1];
    const Observation *facts = &header->facts;
    beam->n_paths++;
    beam->needs_beam_number |= header->holds_two_beams;
    beam->n_bytes += header->n_bytes;
    beam->n_values += facts->is_series ? 0 : facts->n_samples * facts->n_channels;
    beam->n_samples = facts->is_series ? MAX(beam->n_samples, facts->n_samples)
                                       : beam->n_samples + facts->n_samples;
}

/* Some file systems ignore the case. */
static int by_name(const void *left, const void *right)
{
    const BeamFiles *a = left, *b = right;
    const int order = strcasecmp(a->name, b->name);
    return order ? order : compare_paths(a->paths[0], b->paths[0]);
}

/* Where headers do not tell beams apart their first files' names may, and else a count does. */
static void make_names_unique(BeamList *list)
{
    BeamFiles *const end = list->beams + list->count;
    bool has_clash = true;
    for (int round = 0; has_clash; round++) {
        has_clash = false;
        qsort(list->beams, list->count, sizeof(BeamFiles), by_name);
        for (BeamFiles *first = list->beams, *next = first; first < end; first = next) {
            while (next < end && strcasecmp(next->name, first->name) == 0)
                next++;
            for (BeamFiles *beam = first; beam < next && next > first + 1; beam++) {
                const size_t length = MIN(strlen(beam->name), BEAM_NAME_BYTES - 10);
                has_clash = true;
                if (round == 0)
                    name_after_file(beam);
                else
                    snprintf(beam->name + length, BEAM_NAME_BYTES - length, "_%u",
                             (unsigned)(round == 1 ? beam - first : beam - list->beams) %
                                     100000000U +
                                 1);
            }
        }
    }
}

static void log_strays(const BeamList *list, const Caller *caller)
{
    for (size_t i = 0; i < MIN(list->n_passed_over, MAX_NAMED_STRAYS); i++)
        log_line(caller, LOG_WARN, "passing over %s, which is no observation",
                 list->passed_over[i]);
    if (list->n_passed_over > MAX_NAMED_STRAYS)
        log_line(caller, LOG_WARN, "passing over %zu more such files, which --list names",
                 list->n_passed_over - MAX_NAMED_STRAYS);
}

Status beam_list_make(BeamList *list, const char *const *paths, size_t n_paths, const char *output,
                      const ReaderOptions *reading, const Caller *caller, Error *err)
{
    *list = (BeamList){0};
    TRY(headers_read(list, paths, n_paths, output, reading, caller, err));
    if (list->n_headers > 0)
        qsort(list->headers, list->n_headers, sizeof(Header), by_place_and_time);
    Grouper grouper = {list->headers, .groups = allocate(list->n_headers, sizeof(FileGroup), err)};
    while (grouper.n_headers < list->n_headers && rank_of(&list->headers[grouper.n_headers]) == 0)
        grouper.n_headers++;
    const Status status = grouper.groups ? group_files(&grouper, err) : STATUS_NO_MEMORY;
    free(grouper.groups);
    TRY(status);
    if (grouper.n_headers > 0)
        qsort(list->headers, grouper.n_headers, sizeof(Header), by_group_and_time);
    list->paths = allocate(list->n_headers, sizeof(char *), err);
    list->beams =
        allocate(grouper.count + list->n_headers - grouper.n_headers, sizeof(BeamFiles), err);
    if (!list->paths || !list->beams)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < list->n_headers; i++)
        add_to_list(list, i);
    make_names_unique(list);
    log_strays(list, caller);
    return list->count > 0 ? STATUS_OK
                           : fail(err, STATUS_FILE, "%s%s: no observation is there", paths[0],
                                  n_paths > 1 ? " and the other inputs" : "");
}

void beam_list_free(BeamList *list)
{
    for (size_t i = 0; i < list->n_headers; i++) {
        free(list->headers[i].path);
        free(list->headers[i].damage);
    }
    free(list->headers);
    free(list->beams);
    free(list->paths);
    *list = (BeamList){0};
}

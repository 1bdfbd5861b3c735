#include "cli/search/search_input.h"

#include "base/memory.h"
#include "cli/console.h"
#include "formats/workunit.h"
#include "formats/zap_file.h"

#include "search/checkpoint.h"
#include "search/telescope_settings.h"

#ifndef PERIASTRON_SLIM
#include "clean/lines.h"
#include "telescope/interference.h"
#endif

#include <stdlib.h>

/* One input on its way. */
typedef struct {
    const char *path;
    const SearchFlags *flags;
    const Caller *caller;
    Series series;
    SearchSettings settings;
    const ZapList *zaps;
    ZapList own_zaps; /* For a list that depends on the series. */
    ZapDraft lines;   /* Found in its channels. */
    bool is_workunit;
    bool is_as_in_1_0; /* The first release's clock and cleaning. */
} Loading;

static void log_header(const char *path, const WorkunitHeader *header)
{
    log_line(&console, LOG_DEBUG,
             "Header of %s:\nsource %s, file %s, project %s, observers %s\n"
             "%u samples of %.12g us, duration %.12g s, scale %.12g, DM %.12g pc/cm^3\n"
             "start MJD %.15g, AST %.12g, LST %.12g\n"
             "RA %.12g, Dec %.12g, l %.12g, b %.12g, azimuth %.12g, zenith angle %.12g\n"
             "centre %.12g MHz, %u channels of %.12g MHz\n"
             "%u samples a record, %u IFs, lag format %u, sum %u, level %u",
             path, header->source_name, header->original_file, header->project_id,
             header->observers, header->n_samples, header->sample_time_us, header->duration_s,
             header->scale, header->dm_pc_cm3, header->start_mjd, header->ast_s, header->lst_s,
             header->ra_hhmmss, header->dec_ddmmss, header->galactic_l_deg, header->galactic_b_deg,
             header->azimuth_deg, header->zenith_angle_deg, header->centre_frequency_mhz,
             header->n_channels, header->channel_width_mhz, header->samples_per_record,
             header->n_ifs, header->lag_format, header->sum, header->level);
}

static Status read_workunit(Loading *loading, ResultFacts *facts, Error *err)
{
    WorkunitHeader header;
    TRY(workunit_read(&header, &loading->series, loading->path, &console, err));
    log_header(loading->path, &header);
    loading->is_workunit = true;
    *facts = (ResultFacts){.dm_pc_cm3 = header.dm_pc_cm3,
                           .start_mjd = header.start_mjd,
                           .ra_hhmmss = header.ra_hhmmss,
                           .dec_ddmmss = header.dec_ddmmss};
    return STATUS_OK;
}

#ifdef PERIASTRON_SLIM

static Status read_zaps(ZapList *zaps, const SearchFlags *flags, Error *err)
{
    return zap_list_read(zaps, flags->zap_path, &console, err);
}

static Status read_series(Loading *loading, ResultFacts *facts, Error *err)
{
    return read_workunit(loading, facts, err);
}

#else

static bool lists_plain_ranges(const SearchFlags *flags)
{
    ZapFormat format = flags->choice.reading.zap_format;
    if (format == ZAP_BY_EXTENSION)
        format = interference_format_of(flags->zap_path);
    return format == ZAP_BY_EXTENSION || format == ZAP_RANGES;
}

static Status read_zaps(ZapList *zaps, const SearchFlags *flags, Error *err)
{
    return interference_read(zaps, flags->zap_path, flags->choice.reading.zap_format, 0, &console,
                             err);
}

/* The original and the slim build read any list as ranges, and a work unit must give their rows.
 * No list of PRESTO's passes for ranges: each of its widths would have to reach its frequency. */
static bool is_misnamed_list_of_ranges(const SearchFlags *flags, ZapList *ranges)
{
    Error ignored;
    return flags->choice.reading.zap_format == ZAP_BY_EXTENSION &&
           interference_format_of(flags->zap_path) == ZAP_ZAPLIST &&
           zap_list_read(ranges, flags->zap_path, &console, &ignored) == STATUS_OK &&
           ranges->count > 0;
}

static Status read_presto_zaps(Loading *loading, Error *err)
{
    const SearchFlags *flags = loading->flags;
    loading->zaps = &loading->own_zaps;
    if (loading->is_workunit && is_misnamed_list_of_ranges(flags, &loading->own_zaps)) {
        log_line(&console, LOG_WARN,
                 "%s: read as lowest and highest frequencies; if it holds PRESTO's centres and "
                 "widths, give --zap-format zaplist",
                 flags->zap_path);
        return STATUS_OK;
    }
    const double duration_s = loading->series.n_samples * loading->series.sample_time_s;
    return interference_read(&loading->own_zaps, flags->zap_path, flags->choice.reading.zap_format,
                             duration_s, &console, err);
}

static Status zap_lines_too(Loading *loading, Error *err)
{
    log_line(&console, LOG_INFO, "%s: zapping %zu lines of periodic interference", loading->path,
             loading->lines.list.count);
    for (size_t i = 0; i < loading->zaps->count; i++)
        TRY(zap_draft_add(&loading->lines, loading->zaps->ranges[i], err));
    free(loading->own_zaps.ranges);
    loading->own_zaps = loading->lines.list;
    loading->zaps = &loading->own_zaps;
    loading->lines = (ZapDraft){0};
    return STATUS_OK;
}

static Status read_telescope_file(Loading *loading, ResultFacts *facts, Error *err)
{
    Observation seen;
    SeriesChoice choice = loading->flags->choice;
    choice.reading.clock = loading->is_as_in_1_0 ? CLOCK_AS_RECORDED : CLOCK_STEADY;
    choice.cleaning.cleans_as_1_0 = loading->is_as_in_1_0;
    choice.cleaning.mends_series = !loading->is_as_in_1_0 && !choice.cleaning.no_mask &&
                                   workunit_sample_bits(loading->path) == 0;
    /* Whoever searches nearer than any pulsar wants what is undispersed. */
    if (!loading->is_as_in_1_0 && choice.dm >= NEAREST_PULSAR_DM)
        choice.lines = &loading->lines;
    TRY(series_load(&loading->series, &seen, &loading->path, 1, &choice, loading->caller, err));
    loading->is_workunit = seen.format == FORMAT_WORKUNIT;
    *facts = (ResultFacts){.dm_pc_cm3 = seen.dm,
                           .start_mjd = mjd_to_days(seen.start),
                           .ra_hhmmss = sexagesimal_pack(seen.ra_deg / 15),
                           .dec_ddmmss = sexagesimal_pack(seen.dec_deg)};
    result_facts_set_site(facts, seen.telescope, seen.barycentred);
    log_line(&console, LOG_DEBUG,
             "%s: %s, source %s, %u samples of %.12g s, DM %.12g, start MJD %.15g", loading->path,
             data_format_name(seen.format), seen.source, loading->series.n_samples,
             loading->series.sample_time_s, seen.dm, facts->start_mjd);
    return STATUS_OK;
}

static Status read_series(Loading *loading, ResultFacts *facts, Error *err)
{
    const SearchFlags *flags = loading->flags;
    if (workunit_sample_bits(loading->path) != 0 && !flags->choice_flag)
        TRY(read_workunit(loading, facts, err));
    else
        TRY(read_telescope_file(loading, facts, err));
    if (flags->whiten && flags->zap_path && !lists_plain_ranges(flags))
        TRY(read_presto_zaps(loading, err));
    if (loading->lines.list.count > 0)
        TRY(zap_lines_too(loading, err));
    if (loading->is_workunit || flags->in_stages)
        return STATUS_OK;
    SearchSettings *settings = &loading->settings;
    Series *series = &loading->series;
    /* A box counts bins, so padding that was not asked for would change what it means. */
    if (!flags->padding_given && !flags->box_given)
        settings->padding = default_padding(series->n_samples);
    *settings =
        telescope_settings(settings, flags->box_given, series->n_samples, series->sample_time_s);
    if (settings->noise == NOISE_RUNNING_MEDIAN)
        series_fit_for_median(series, settings, &console);
    return STATUS_OK;
}

#endif

Status search_zaps_read(ZapList *zaps, const SearchFlags *flags, Error *err)
{
    *zaps = (ZapList){0};
    if (flags->zap_path && !flags->whiten)
        log_line(&console, LOG_WARN, "%s: not used, since -W is not given", flags->zap_path);
    return flags->zap_path && flags->whiten ? read_zaps(zaps, flags, err) : STATUS_OK;
}

static Status load(SearchInput *input, Loading loading, Error *err)
{
    const SearchFlags *flags = loading.flags;
    const ZapList *zaps = loading.zaps;
    const char *path = loading.path;
    *input = (SearchInput){0};
    loading.settings = flags->settings;
    loading.settings.noise = flags->whiten ? NOISE_RUNNING_MEDIAN : NOISE_UNMEASURED;
    Status status = read_series(&loading, &input->facts, err);
    input->own_zaps = loading.own_zaps;
    input->is_workunit = loading.is_workunit;
    free(loading.lines.list.ranges);
    input->job = (SearchJob){loading.series, .settings = loading.settings,
                             .zaps = loading.zaps == zaps ? zaps : &input->own_zaps};
    TRY(status);
    if (flags->in_stages) {
        SearchSettings asked = DEFAULT_SEARCH_SETTINGS;
        asked.f0_hz = flags->settings.f0_hz;
        asked.padding = 2; /* As in a survey. It only sets the lowest spin and the count of bins. */
        input->job.settings = telescope_settings(&asked, false, loading.series.n_samples,
                                                 loading.series.sample_time_s);
        input->job.stages = &flags->stages;
    }
    if (loading.is_workunit && flags->whiten && !flags->zap_path)
        return fail(err, STATUS_UNKNOWN_INPUT,
                    "%s: -W on a work unit needs a zap list (-l), which may be empty", path);
    status = search_job_check(&input->geometry, &input->job, err);
    return status == STATUS_OK ? status : fail(err, status, "%s: %s", path, err->text);
}

Status search_input_load(SearchInput *input, const char *path, const SearchFlags *flags,
                         const ZapList *zaps, const Caller *caller, Error *err)
{
    return load(input, (Loading){path, flags, caller, .zaps = zaps}, err);
}

static bool has_others_checkpoint(const SearchInput *input, const char *path, const Caller *caller)
{
    CheckpointFacts saved;
    Error ignored;
    if (!path || checkpoint_describe(&saved, path, &ignored) != STATUS_OK)
        return false;
    PreparedSeries own = {.geometry = input->geometry, .settings = input->job.settings};
    prepared_series_identify(&own, input->job.series.samples, 0, input->job.zaps, caller);
    return own.fingerprint != saved.identity.series_fingerprint;
}

Status search_input_fit_checkpoint(SearchInput *input, const char *path, const SearchFlags *flags,
                                   const ZapList *zaps, const Bank *bank, const Caller *caller,
                                   Error *err)
{
    if (input->is_workunit || flags->in_stages ||
        !has_others_checkpoint(input, flags->checkpoint_path, caller))
        return STATUS_OK;
    search_input_free(input);
    TRY(load(input, (Loading){path, flags, caller, .zaps = zaps, .is_as_in_1_0 = true}, err));
    TRY(search_input_prepare(input, path, caller, err));
    const Status status =
        checkpoint_check(flags->checkpoint_path, &input->prepared, bank, caller, err);
    if (status == STATUS_OK)
        log_line(caller, LOG_INFO,
                 "%s: read as when this search began, with the Earth's turning and periodic "
                 "interference left in",
                 path);
    if (status != STATUS_FILE)
        return status;
    search_input_free(input);
    return search_input_load(input, path, flags, zaps, caller, err);
}

Status search_input_prepare(SearchInput *input, const char *path, const Caller *caller, Error *err)
{
    SearchJob *job = &input->job;
    const Status status =
        prepare_series(&input->prepared, &job->series, 0, &job->settings, job->zaps, caller, err);
    return status == STATUS_OK ? status : fail(err, status, "%s: %s", path, err->text);
}

void search_input_free(SearchInput *input)
{
    free_large(input->job.series.samples);
    free(input->own_zaps.ranges);
    prepared_series_free(&input->prepared);
    *input = (SearchInput){0};
}

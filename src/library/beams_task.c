#include "library/merge_task.h"
#include "library/survey_flags.h"
#include "pointing/pointing.h"

#include <math.h>

enum { MAX_LANES = 16 };

typedef struct {
    SurveyOptions survey;
    DeviceChoice devices;
    bool has_devices, lists;
} BeamsOptions;

static const Flag beams_flags[] = {
    {"devices", 0, "LIST",
     "such as 0,1, as `periastron devices` numbers them; all (default): the usable GPUs; none: the "
     "CPU",
     PARSED_AT(BeamsOptions, devices, device_choice_parse), GIVEN_AT(BeamsOptions, has_devices)},
    {"lanes", 0, "N",
     "beams at once on each device, or on the CPU (up to 4, or 2 on the CPU, as memory and threads "
     "allow)",
     COUNT_AT(BeamsOptions, devices.n_lanes, 1, MAX_LANES)},
    {"list", 0, NULL, "only print the beams and their files, as JSON",
     SWITCH_AT(BeamsOptions, lists)},
    {0}};

static const FlagGroup beams_groups[] = {SURVEY_GROUPS, {"Many beams", .flags = beams_flags}, {0}};

const Syntax beams_syntax = {
    .usage = "beams FOLDER|FILE... --dm LOW:HIGH -o DIR [FLAG]...\nbeams FOLDER|FILE... --list",
    .about = "Sorts files into beams by their headers, surveys each into DIR/beams/NAME on all the "
             "GPUs, and merges them into DIR/index.html. Run it again to resume.\n"
             "A beam that fails is named, the rest go on, and the exit code is then 3. Limits on "
             "memory and threads hold for all the beams together.",
    .groups = beams_groups,
    .help_ends_parsing = true,
};

static void put_beam(Table *beams, Table *files, const BeamFiles *beam)
{
    const Observation *facts = &beam->facts;
    const bool has_position = facts->ra_deg != 0 || facts->dec_deg != 0;
    table_put_text(beams, beam->name);
    table_put_text(beams, facts->source);
    table_put(beams, facts->beam >= 0 ? (double)facts->beam : NAN);
    table_put(beams, has_position ? facts->ra_deg : NAN);
    table_put(beams, has_position ? facts->dec_deg : NAN);
    table_put(beams, facts->start.day != 0 ? mjd_to_days(facts->start) : NAN);
    table_put(beams, (double)beam->n_bytes);
    table_put(beams, beam->needs_beam_number);
    table_put_text(beams, beam->damage ? beam->damage : "");
    for (size_t i = 0; i < beam->n_paths; i++) {
        table_put_text(files, beam->name);
        table_put_text(files, beam->paths[i]);
    }
}

static Status tabulate(PeriastronJob *job, const BeamList *list, Error *err)
{
    // clang-format off
    static const Column beam_columns[] = {
        {TEXTS("name")}, {TEXTS("source")}, {DIGITS("beam", 12)}, {DIGITS("ra_deg", 12)},
        {DIGITS("dec_deg", 12)}, {DIGITS("start_mjd", 15)}, {INTEGERS("bytes")},
        {INTEGERS("needs_beam")}, {TEXTS("error")},
    };
    // clang-format on
    static const Column file_columns[] = {{TEXTS("name")}, {TEXTS("path")}};
    Table *beams = job_add_table(job, "list"), *files = job_add_table(job, "files");
    TRY(table_make(beams, beam_columns, COUNT_OF(beam_columns), list->count, err));
    TRY(table_make(files, file_columns, COUNT_OF(file_columns), list->n_headers, err));
    for (size_t i = 0; i < list->count; i++)
        put_beam(beams, files, &list->beams[i]);
    for (size_t i = 0; i < list->n_passed_over; i++) {
        table_put_text(files, "");
        table_put_text(files, list->passed_over[i]);
    }
    TRY(table_finish(beams, err));
    return table_finish(files, err);
}

static Status settle(PeriastronJob *job, Error *err)
{
    BeamsOptions *options = job->options;
    SurveyOptions *survey = &options->survey;
    EngineOptions *engine = &survey->engine;
    if (job->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the beams' files or their folder; see --help");
    if (survey->folder && !*survey->folder)
        survey->folder = NULL;
    if (!survey->folder && !options->lists)
        return fail(err, STATUS_BAD_VALUE, "name the folder to write with -o DIR");
    if (options->has_devices && engine->device_number >= 0)
        return fail(err, STATUS_BAD_VALUE, "give either --device or --devices, not both");
    if (engine->device_number >= MAX_DEVICES)
        return fail(err, STATUS_BAD_VALUE, "--device: there are at most %d", MAX_DEVICES);
    if (options->devices.is_listed &&
        engine->engine == (options->devices.numbers ? ENGINE_CPU : ENGINE_OPENCL))
        return fail(err, STATUS_BAD_VALUE, "--devices and --engine contradict each other");
    if (engine->device_number >= 0)
        options->devices =
            (DeviceChoice){true, (uint64_t)1 << engine->device_number, options->devices.n_lanes};
    survey->paths = job->paths;
    survey->n_paths = job->n_paths;
    engine_options_use_cache(engine, job->cache_folder);
    if (!survey->bank_path && !survey->no_orbits)
        survey_warn_of_bank_flags(survey, &job->caller);
    survey->has_warned = true; /* Or each beam would. */
    return survey_options_settle(survey, err);
}

typedef struct {
    BeamList list;
    MergeFolder folder;
    Merge merge;
} BeamsWork;

static Status survey_and_merge(PeriastronJob *job, BeamsWork *work, Error *err)
{
    TRY(settle(job, err));
    const BeamsOptions *options = job->options;
    const SurveyOptions *survey = &options->survey;
    TRY(beam_list_make(&work->list, survey->paths, survey->n_paths, survey->folder,
                       &survey->reading, &job->caller, err));
    if (options->lists)
        return tabulate(job, &work->list, err);
    TRY(pointing_open(&work->folder, &work->list, survey, err));
    TRY(pointing_run(&work->merge, &work->list, survey, &options->devices, &job->caller, err));
    return job_report_merge(job, &work->merge, survey->folder, err);
}

static Status run(PeriastronJob *job, Error *err)
{
    BeamsWork work = {0};
    const Status status = survey_and_merge(job, &work, err);
    merge_folder_close(&work.folder);
    merge_free(&work.merge);
    beam_list_free(&work.list);
    return status;
}

static void set_defaults(PeriastronJob *job)
{
    ((BeamsOptions *)job->options)->survey = survey_default_options();
}

const Task beams_task = {"beams",      &beams_syntax, sizeof(BeamsOptions),
                         set_defaults, .run = run,    .takes_only_files = true};

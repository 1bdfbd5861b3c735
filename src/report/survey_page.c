#include "fold/ephemeris.h"
#include "model/circular.h"
#include "os/path.h"
#include "report/fold_files.h"
#include "report/markup.h"
#include "report/page.h"
#include "report/survey_report.h"
#include "survey/arcs.h"

#include <inttypes.h>
#include <math.h>

extern const char embedded_marks_js[];

enum { MAX_LISTED_FILES = 20 };

static size_t count_rows(const Survey *survey)
{
    return MIN(survey->sources.count, MAX(MAX_PAGE_ROWS, survey->n_folds));
}

static const char *kind_of(const Source *source)
{
    return source->flags & SOURCE_INTERFERENCE ? "interference"
           : source_is_promising(source)       ? "promising"
                                               : "noise";
}

static void write_verdict(FILE *stream, const Survey *survey)
{
    PageVerdict verdict = {0};
    for (size_t i = 0; i < survey->sources.count; i++) {
        const Source *source = &survey->sources.sources[i];
        verdict.n_promising += source_is_promising(source);
        verdict.n_flagged += source->significance >= SIGNIFICANT && !source_is_promising(source);
    }
    char name[KNOWN_LABEL_BYTES];
    if (verdict.n_promising > 0) {
        const SourceValues best = survey_best_values(survey, 0);
        verdict.frequency_hz = best.frequency_hz;
        verdict.dm_pc_cm3 = best.dm_pc_cm3;
        verdict.known_label = source_known_label(name, survey->sources.sources);
    }
    page_verdict_write(stream, &verdict);
}

static void write_header(FILE *stream, const Survey *survey)
{
    const SurveyPlan *plan = &survey->plan;
    const char *source = plan->observation.source;
    page_begin(stream, *source ? source : path_base_name(plan->options->paths[0]),
               "Periastron survey", "");
    fprintf(stream,
            "<p>%.4g s of %s · %zu DM trial%s · %zu template%s · "
            "<a href='" SURVEY_TABLE "'>" SURVEY_TABLE
            "</a> · <a href='#settings'>settings</a></p>\n",
            observation_duration_s(&plan->observation), data_format_name(plan->observation.format),
            plan->n_trials, plural(plan->n_trials), survey->bank.count, plural(survey->bank.count));
    write_verdict(stream, survey);
}

static void write_titles(FILE *stream)
{
    static const PageColumn columns[] = {
        {"Rank", "Significant sources first, then all others", false},
        {"Frequency (Hz)", "The fundamental", false},
        {"Period (ms)", "Of the spin", false},
        {"DM (pc/cm³)", "Dispersion measure", false},
        {"Significance", "Minus log10 of how often noise gives this in a whole survey", true},
        {"Harmonics", "How many the search added up", true},
        {"S/N", "Of the folded profile", true},
        {"Orbit (min)", "Orbital period", false},
        {"Radius (lt-s)", "Projected radius of the orbit", true},
        {"Trials", "In how many DM trials it was seen", true},
        {"Flags", "Why it may be interference, and other notes", true},
        {"Barycentric (Hz)", "The frequency without the motion of the Earth", false},
        {"Known pulsar", "From the catalogue, with the harmonic if it is not the first", false},
        {"Mark", "Your own", false},
    };
    page_titles_write(stream, columns, COUNT_OF(columns));
}

#define LOOSE_CELL "<td class='loose' title='Not fixed by the data'>"

static void write_row(FILE *stream, const Survey *survey, size_t index)
{
    const Source *source = &survey->sources.sources[index];
    const SourceValues values = survey_best_values(survey, index);
    const FoldJob *fold = survey_fold_of(survey, index);
    char flags[SOURCE_FLAGS_BYTES];
    source_flags_format(flags, source->flags);
    fprintf(stream, "<tr id='row-%zu' class='%s'>", index + 1, kind_of(source));
    if (fold)
        fprintf(stream, "<td><a href='#candidate-%zu'>%zu</a></td>", index + 1, index + 1);
    else
        fprintf(stream, "<td>%zu</td>", index + 1);
    page_field_write(stream, values.frequency_hz, 5, true);
    page_field_write(stream, 1e3 / values.frequency_hz, 5, true);
    page_field_write(stream, values.dm_pc_cm3, 2, true);
    page_field_write(stream, source->significance, 1, true);
    page_field_write(stream, source->n_harmonics, 0, true);
    page_field_write(stream, fold ? fold->fit.signal_to_noise : 0, 1, fold);
    const Circle circle = circle_of(&values.orbit);
    if (survey_orbit_is_loose(survey, index)) {
        fprintf(stream, LOOSE_CELL "%.1f</td>" LOOSE_CELL "%.4f</td>", circle.period_s / 60,
                circle.radius_lt_s);
    } else {
        page_field_write(stream, circle.period_s / 60, 1, orbit_moves(&values.orbit));
        page_field_write(stream, circle.radius_lt_s, 4, orbit_moves(&values.orbit));
    }
    page_field_write(stream, (double)source->n_results, 0, true);
    fprintf(stream, "<td class='text'>%s</td>", flags);
    const double barycentric_hz =
        source_list_barycentre(&survey->sources, source->input, values.frequency_hz);
    page_field_write(stream, barycentric_hz, 5, !isnan(barycentric_hz));
    char name[KNOWN_LABEL_BYTES];
    fprintf(stream, "<td class='text'>%s</td><td class='text'></td></tr>\n",
            source_known_label(name, source));
}

static void write_list(FILE *stream, const Survey *survey)
{
    const size_t n_rows = count_rows(survey);
    fputs("<section>\n<div class='heading'><h2>Candidates</h2>\n" PAGE_FILTERS
          "\n<span class='marks'><span id='tally' role='status'></span> <button "
          "id='save'>Save marks as CSV</button></span></div>\n<div class='scroll'><table "
          "id='candidates'>\n",
          stream);
    write_titles(stream);
    fputs("<tbody>\n", stream);
    for (size_t i = 0; i < n_rows; i++)
        write_row(stream, survey, i);
    fprintf(stream,
            "</tbody></table></div>\n<p class='note'>%zu of %zu candidates. Significance counts "
            "all that was searched: noise alone reaches %g in at most one survey in %g. An orbit "
            "with a ? is not fixed by the data: others may fit them as well or better. Click a "
            "title to "
            "sort, and a linked rank for its plots; <kbd>j</kbd> and <kbd>k</kbd> step through "
            "them. <kbd>p</kbd>, <kbd>i</kbd> and <kbd>n</kbd> mark one as pulsar, interference or "
            "noise and go on, <kbd>u</kbd> unmarks it, and <kbd>s</kbd> saves the "
            "marks.</p>\n</section>\n",
            n_rows, survey->sources.count, SIGNIFICANT, pow(10, SIGNIFICANT));
}

static void write_links(FILE *stream, const Survey *survey, const FoldJob *job, size_t rank)
{
    static const char *const titles[N_FOLD_FILES] = {[FOLD_BARYCENTRIC_EPHEMERIS] =
                                                         "Barycentric ephemeris",
                                                     [FOLD_ARRIVALS] = "Arrival times",
                                                     [FOLD_PFD] = "For PRESTO",
                                                     [FOLD_ARCHIVE] = "For PSRCHIVE"};
    Sightline line;
    const bool has_second_ephemeris =
        !job->observation.barycentred && sightline_make(&line, &job->observation) == 0;
    for (FoldFile kind = 0; kind < N_FOLD_FILES; kind++)
        if (titles[kind] && fold_file_is_wanted(kind, &survey->plan.options->products, false) &&
            (kind != FOLD_BARYCENTRIC_EPHEMERIS || has_second_ephemeris))
            fprintf(stream, " <a href='" SURVEY_CANDIDATE "%s'>%s</a>", rank,
                    fold_file_extension(kind), titles[kind]);
}

static Status write_candidate(FILE *stream, const Survey *survey, size_t index,
                              const FoldFigure *figure, Error *err)
{
    const Source *source = &survey->sources.sources[index];
    const SourceValues values = survey_best_values(survey, index);
    const size_t rank = index + 1;
    char flags[SOURCE_FLAGS_BYTES];
    source_flags_format(flags, source->flags);
    fprintf(stream,
            "<section id='candidate-%zu' class='candidate %s' data-facts='%zu,%.9f,%.4f'>\n<div "
            "class='heading'>"
            "<h2>Candidate %zu</h2> <span class='badge'>%s %s</span> "
            "<span>Significance %.4g</span> <a href='" SURVEY_CANDIDATE ".par'>Ephemeris (%s)</a> "
            "<a href='" SURVEY_CANDIDATE ".svg'>Figure</a> <a href='#row-%zu'>Table</a>",
            rank, kind_of(source), rank, values.frequency_hz, values.dm_pc_cm3, rank,
            source->flags & SOURCE_INTERFERENCE ? "likely interference:"
            : source_is_promising(source)       ? "significant"
                                                : "within the noise",
            flags, source->significance, rank, time_frame_name(&figure->job->observation), rank,
            rank);
    write_links(stream, survey, figure->job, rank);
    char name[KNOWN_LABEL_BYTES];
    if (source->known)
        fprintf(stream, " <strong>PSR %s</strong>", source_known_label(name, source));
    fputs("\n<span class='marks'><button data-mark='pulsar'>Pulsar</button> "
          "<button data-mark='interference'>Interference</button> <button "
          "data-mark='noise'>Noise</button></span></div>\n",
          stream);
    TRY(fold_figure_write(stream, figure, err));
    if (!survey->plan.reader && survey->plan.n_trials > 1) {
        fputs("<p class='note'>Strongest in ", stream);
        markup_write_text(stream, survey->plan.trials[survey_trial_of(survey, source)].path);
        fputs("</p>\n", stream);
    }
    fputs("</section>\n", stream);
    return STATUS_OK;
}

static void write_setting(FILE *stream, const char *name, const char *value)
{
    if (!*value)
        return;
    fprintf(stream, "<dt>%s</dt><dd>", name);
    markup_write_text(stream, value);
    fputs("</dd>\n", stream);
}

static void write_observation(FILE *stream, const SurveyPlan *plan)
{
    const Observation *observation = &plan->observation;
    const SurveyOptions *options = plan->options;
    fputs("<dl>\n<dt>Files</dt>", stream);
    for (size_t i = 0; i < MIN(options->n_paths, MAX_LISTED_FILES); i++) {
        fputs("<dd>", stream);
        markup_write_text(stream, options->paths[i]);
        fputs("</dd>", stream);
    }
    if (options->n_paths > MAX_LISTED_FILES)
        fprintf(stream, "<dd>and %zu more</dd>", options->n_paths - MAX_LISTED_FILES);
    write_setting(stream, "Source", observation->source);
    write_setting(stream, "Telescope", observation->telescope);
    write_setting(stream, "Instrument", observation->instrument);
    char ra[SEXAGESIMAL_SIZE], dec[SEXAGESIMAL_SIZE];
    sexagesimal_format(ra, observation->ra_deg / 15);
    sexagesimal_format(dec, observation->dec_deg);
    if (observation->ra_deg != 0 || observation->dec_deg != 0)
        fprintf(stream, "<dt>Position (J2000)</dt><dd>%s %s</dd>\n", ra, dec);
    if (observation->beam >= 0)
        fprintf(stream, "<dt>Beam</dt><dd>%d</dd>\n", observation->beam);
    if (observation->start.day != 0)
        fprintf(stream, "<dt>Start (MJD)</dt><dd>%.9f</dd>\n", mjd_to_days(observation->start));
    fprintf(stream, "<dt>Times</dt><dd>%s</dd>\n<dt>Samples</dt><dd>%" PRIu64 " of %.7g µs</dd>\n",
            time_frame_name(observation), observation->n_samples, 1e6 * observation->sample_time_s);
    if (plan->reader) {
        const double *mhz = reader_observation(plan->reader)->channel_mhz;
        fprintf(stream, "<dt>Channels</dt><dd>%u, from %.7g to %.7g MHz</dd>\n",
                observation->n_channels, mhz[observation->n_channels - 1], mhz[0]);
    }
    fputs("</dl>\n", stream);
}

static void write_settings(FILE *stream, const SurveyPlan *plan)
{
    const SurveyOptions *options = plan->options;
    fputs("<section id='settings'>\n<div class='heading'><h2>Observation and settings</h2></div>\n"
          "<div class='columns'>\n",
          stream);
    write_observation(stream, plan);
    fputs("<dl>\n", stream);
    for (size_t i = 0; i < plan->n_settings; i++)
        write_setting(stream, plan->settings[i].name, plan->settings[i].value);
    write_setting(stream, "Bank file", options->bank_path ? options->bank_path : "");
    write_setting(stream, "Interference list", options->zap_path ? options->zap_path : "");
    write_setting(stream, "Revision", options->revision);
    fputs("</dl>\n</div>\n</section>\n", stream);
}

Status survey_page_write(FILE *stream, const Survey *survey, const FoldFigure *figures, Error *err)
{
    write_header(stream, survey);
    write_list(stream, survey);
    if (survey->catalogue.count > 0)
        TRY(survey_known_write(stream, survey, err));
    for (size_t i = 0; i < survey->n_folds; i++)
        if (figures[i].job)
            TRY(write_candidate(stream, survey, i, &figures[i], err));
    fputs("<section id='overview'>\n<div class='heading'><h2>Overview</h2></div>\n", stream);
    survey_overview_write(stream, survey, count_rows(survey));
    fputs("</section>\n", stream);
    if (survey->findings) {
        fputs("<section id='interference'>\n<div class='heading'><h2>Interference "
              "removed</h2></div>\n",
              stream);
        TRY(interference_figure_write(stream, survey->findings,
                                      reader_observation(survey->plan.reader), err));
        fputs("</section>\n", stream);
    }
    write_settings(stream, &survey->plan);
    page_end(stream, embedded_marks_js);
    return STATUS_OK;
}

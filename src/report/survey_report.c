#include "report/survey_report.h"

#include "base/memory.h"
#include "model/eccentric.h"
#include "os/file.h"
#include "report/fold_files.h"
#include "survey/arcs.h"

#include <math.h>
#include <stdlib.h>

static void write_values(FILE *stream, const SourceValues *values)
{
    const Circle circle = circle_of(&values->orbit);
    fprintf(stream, "%.9g,%.9g,%.9g", circle.period_s, circle.radius_lt_s, circle.phase_rad);
}

static void write_ellipse(FILE *stream, const SourceValues *values)
{
    const Ellipse ellipse = ellipse_of(&values->orbit);
    fprintf(stream, ",%.9g,%.9g", ellipse.eccentricity, ellipse.periastron_rad);
}

#define ARC_TITLES                                                                                 \
    ",apparent_frequency_hz,apparent_frequency_error_hz,acceleration_m_s2,"                        \
    "acceleration_error_m_s2,jerk_m_s3,jerk_error_m_s3,orbit_is_fixed"

static void write_arc(FILE *stream, ArcFacts arc, bool has_orbit)
{
    fprintf(stream, ",%.12g,%.3g,%.9g,%.3g,%.9g,%.3g,%s", arc.frequency_hz.value,
            arc.frequency_hz.error, arc.acceleration_m_s2.value, arc.acceleration_m_s2.error,
            arc.jerk_m_s3.value, arc.jerk_m_s3.error,
            !has_orbit           ? ""
            : arc.orbit_is_fixed ? "1"
                                 : "0");
}

/* No field needs quotes: a pulsar's name has no marks that matter here. */
static void write_table(FILE *stream, const Survey *survey)
{
    fputs("rank,frequency_hz,dm,significance,harmonics,orbit_period_s,orbit_radius_lt_s,"
          "orbit_phase_rad,flags,period_ms,fold_snr,pulse_width,orbit_gain,ephemeris,"
          "search_frequency_hz,search_dm,search_orbit_period_s,search_orbit_radius_lt_s,"
          "search_orbit_phase_rad,single_trial_significance,trials_seen,result,"
          "orbit_eccentricity,orbit_periastron_rad,search_orbit_eccentricity,"
          "search_orbit_periastron_rad" SOURCE_IDENTITY_TITLES ARC_TITLES ",fast_folding_snr\n",
          stream);
    for (size_t i = 0; i < survey->sources.count; i++) {
        const Source *source = &survey->sources.sources[i];
        const SourceValues best = survey_best_values(survey, i);
        const SourceValues found = source_search_values(source);
        const FoldJob *fold = survey_fold_of(survey, i);
        char flags[SOURCE_FLAGS_BYTES], result[RESULT_NAME_BYTES];
        source_flags_format(flags, source->flags);
        fprintf(stream, "%zu,%.9f,%.4f,%.2f,%u,", i + 1, best.frequency_hz, best.dm_pc_cm3,
                source->significance, source->n_harmonics);
        write_values(stream, &best);
        fprintf(stream, ",%s,%.9f,", flags, 1e3 / best.frequency_hz);
        if (fold)
            fprintf(stream, "%.2f,%.4f,%.2f," SURVEY_CANDIDATE ".par,", fold->fit.signal_to_noise,
                    fold->fit.width_turns, fold->fit.orbit_gain, i + 1);
        else
            fputs(",,,,", stream);
        fprintf(stream, "%.9f,%.4f,", found.frequency_hz, found.dm_pc_cm3);
        write_values(stream, &found);
        fprintf(stream, ",%.2f,%zu,%s", source->single_trial_significance, source->n_results,
                survey_result_name(result, survey, source->input));
        write_ellipse(stream, &best);
        write_ellipse(stream, &found);
        source_csv_write_identity(stream, source, best.frequency_hz, &survey->sources);
        write_arc(stream, survey_arc_of(survey, i), orbit_moves(&best.orbit));
        csv_write_number(stream, source->slow_snr > 0 ? round(100 * source->slow_snr) / 100 : NAN);
        fputc('\n', stream);
    }
}

/* The strongest row of the source in each trial. `points` has room for two numbers a trial. */
static FoldFigure figure_of(const Survey *survey, size_t source, double *points)
{
    const size_t n_trials = survey->plan.n_trials;
    double *dms = points, *powers = points + n_trials;
    FoldFigure figure = {survey_fold_of(survey, source), dms, powers, 0};
    for (size_t trial = 0; trial < n_trials; trial++)
        powers[trial] = -INFINITY;
    for (size_t input = 0; input < survey->n_results; input++) {
        const RowList *rows = &survey->results[input].result.rows;
        double *best = &powers[survey->places[input].trial];
        for (size_t row = 0; row < rows->count; row++)
            if (survey->sources.source_of_row[input * MAX_ROWS + row] == source)
                *best = fmax(*best, rows->rows[row].power);
    }
    for (size_t trial = 0; trial < n_trials; trial++) {
        if (isfinite(powers[trial])) {
            dms[figure.n_trials] = survey->plan.trials[trial].dm;
            powers[figure.n_trials++] = powers[trial];
        }
    }
    return figure;
}

static Status write_candidates(const Survey *survey, const FoldFigure *figures, Error *err)
{
    for (size_t i = 0; i < survey->n_folds; i++) {
        if (!figures[i].job)
            continue;
        TRY(folder_create(survey->folder.candidates, err));
        char *name = format_text(err, "%s/" SURVEY_CANDIDATE, survey->plan.options->folder, i + 1);
        const Status status =
            name ? fold_files_write(name, &figures[i], &survey->plan.options->products, NULL,
                                    survey->plan.caller, err)
                 : STATUS_NO_MEMORY;
        free(name);
        TRY(status);
    }
    return STATUS_OK;
}

static Status write_all(const Survey *survey, const FoldFigure *figures, Error *err)
{
    TRY(survey_folder_remove_report(&survey->folder, err));
    TRY(write_candidates(survey, figures, err));
    AtomicFile file;
    TRY(atomic_file_open(&file, survey->folder.table_path, err));
    write_table(file.stream, survey);
    TRY(atomic_file_commit(&file, err));
    TRY(atomic_file_open(&file, survey->folder.page_path, err));
    return atomic_file_finish(&file, survey_page_write(file.stream, survey, figures, err), err);
}

Status survey_report_write(const Survey *survey, Error *err)
{
    const size_t points_length = 2 * survey->plan.n_trials;
    FoldFigure *figures = allocate(survey->n_folds, sizeof(FoldFigure), err);
    double *points = allocate(survey->n_folds, points_length * sizeof(double), err);
    Status status = STATUS_NO_MEMORY;
    if (figures && points) {
        for (size_t i = 0; i < survey->n_folds; i++)
            figures[i] = figure_of(survey, i, points + i * points_length);
        status = write_all(survey, figures, err);
    }
    free(figures);
    free(points);
    return status;
}

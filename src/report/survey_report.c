#include "report/survey_report.h"

#include "base/memory.h"
#include "os/file.h"
#include "report/fold_files.h"

#include <math.h>
#include <stdlib.h>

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

static Status write_all(const Survey *survey, const Table *candidates, const FoldFigure *figures,
                        Error *err)
{
    TRY(survey_folder_remove_report(&survey->folder, err));
    TRY(write_candidates(survey, figures, err));
    AtomicFile file;
    TRY(atomic_file_open(&file, survey->folder.table_path, err));
    table_write_csv(file.stream, candidates);
    TRY(atomic_file_commit(&file, err));
    TRY(atomic_file_open(&file, survey->folder.page_path, err));
    return atomic_file_finish(&file, survey_page_write(file.stream, survey, figures, err), err);
}

Status survey_report_write(const Survey *survey, const Table *candidates, Error *err)
{
    const size_t points_length = 2 * survey->plan.n_trials;
    FoldFigure *figures = allocate(survey->n_folds, sizeof(FoldFigure), err);
    double *points = allocate(survey->n_folds, points_length * sizeof(double), err);
    Status status = STATUS_NO_MEMORY;
    if (figures && points) {
        for (size_t i = 0; i < survey->n_folds; i++)
            figures[i] = figure_of(survey, i, points + i * points_length);
        status = write_all(survey, candidates, figures, err);
    }
    free(figures);
    free(points);
    return status;
}

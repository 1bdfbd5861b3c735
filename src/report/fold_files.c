#include "report/fold_files.h"

#include "archive/archive.h"
#include "base/memory.h"
#include "fold/ephemeris.h"
#include "os/file.h"

#include <stdlib.h>

typedef struct {
    const FoldFigure *figure;
    ArrivalRequest arrivals;
    BarycentricFrame frame;
    const Caller *caller;
} Writing;

const char *fold_file_extension(FoldFile kind)
{
    /* Not .tim or .fits, which observations have. */
    static const char *const extensions[N_FOLD_FILES] = {".svg",     ".par", ".bary.par", ".toa",
                                                         ".profile", ".pfd", ".ar"};
    return extensions[kind];
}

bool fold_file_is_wanted(FoldFile kind, const FoldProducts *products, bool has_ephemeris)
{
    const bool is_timed = products->n_times > 0;
    return (const bool[N_FOLD_FILES]){true,     !has_ephemeris, !has_ephemeris,   is_timed,
                                      is_timed, products->pfd,  products->archive}[kind];
}

static void write_arrivals(const AtomicFile *file, const Writing *writing)
{
    const FoldJob *job = writing->figure->job;
    const ArrivalRequest *request = &writing->arrivals;
    const uint32_t n_times = MIN(request->n_times, job->parts->n_slices),
                   n_bands = MIN(request->n_bands, job->parts->n_bands);
    if (n_times < request->n_times || n_bands < request->n_bands)
        log_line(writing->caller, LOG_WARN, "%s: the fold allows only %u:%u parts", file->path,
                 n_times, n_bands);
    const size_t n_faint = (size_t)n_times * n_bands - arrivals_write(file->stream, job, request);
    if (n_faint > 0)
        log_line(writing->caller, LOG_WARN,
                 "%s: %zu of %u arrivals are below S/N %g, and are left as comments", file->path,
                 n_faint, n_times * n_bands, LEAST_ARRIVAL_SNR);
}

static Status write_file(const char *path, FoldFile kind, const Writing *writing, Error *err)
{
    const FoldJob *job = writing->figure->job;
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    file.is_expendable = kind == FOLD_BARYCENTRIC_EPHEMERIS;
    Status status = STATUS_OK;
    switch (kind) {
    case FOLD_EPHEMERIS:
        ephemeris_write(file.stream, job, NULL);
        break;
    case FOLD_BARYCENTRIC_EPHEMERIS:
        ephemeris_write(file.stream, job, &writing->frame);
        break;
    case FOLD_ARRIVALS:
        write_arrivals(&file, writing);
        break;
    case FOLD_PROFILE:
        fold_profile_write(file.stream, job);
        break;
    case FOLD_PFD:
        pfd_write(file.stream, job);
        break;
    case FOLD_ARCHIVE:
        status = psrfits_archive_write(file.stream, job, err);
        break;
    default:
        status = fold_figure_write(file.stream, writing->figure, err);
    }
    return atomic_file_finish(&file, status, err);
}

Status fold_files_write(const char *name, const FoldFigure *figure, const FoldProducts *products,
                        const PulseShape *shape, const Caller *caller, Error *err)
{
    Writing writing = {figure, {products->n_times, products->n_bands, shape}, .caller = caller};
    const unsigned lacks = barycentric_frame_make(&writing.frame, &figure->job->observation);
    for (FoldFile kind = 0; kind < N_FOLD_FILES; kind++) {
        if (!fold_file_is_wanted(kind, products, figure->job->predictor))
            continue;
        char *path = format_text(err, "%s%s", name, fold_file_extension(kind));
        const Status status = !path ? STATUS_NO_MEMORY
                              : kind == FOLD_BARYCENTRIC_EPHEMERIS && lacks
                                  ? file_remove(path, err)
                                  : write_file(path, kind, &writing, err);
        free(path);
        TRY(status);
    }
    return STATUS_OK;
}

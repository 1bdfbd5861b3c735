#include "pointing/receipt.h"

#include "base/memory.h"
#include "os/file.h"
#include "survey/folder.h"
#include "telescope/digest.h"
#include "telescope/file_claims.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define RECEIPT_MARK "Periastron beam: "
enum { RECEIPT_BYTES = 64 };

static uint64_t digest_text(uint64_t digest, const char *text)
{
    return digest_bytes(digest, text ? text : "", text ? strlen(text) + 1 : 1);
}

static uint64_t digest_file(uint64_t digest, const char *path)
{
    const uint64_t version = path ? file_version(path) : 0;
    return digest_bytes(digest, &version, sizeof version);
}

static Status digest_visited(void *context, const char *path, Error *err)
{
    (void)err;
    uint64_t *digest = context;
    *digest = digest_file(*digest, path);
    return STATUS_OK;
}

/* All that a survey's report depends on, but for the files that those it names stand for. */
static uint64_t digest_request(const SurveyOptions *options)
{
    const ReaderOptions *reading = &options->reading;
    const OrbitSpace *space = &options->stages.space;
    const FoldProducts *products = &options->products;
    // clang-format off
    const double numbers[] = {
        options->has_dms, options->dms.low, options->dms.high, options->dms.step,
        reading->span.start_s, reading->span.length_s, reading->has_beam, reading->beam,
        reading->flip_band, reading->sign, reading->polarisations, reading->has_channel_dm,
        reading->channel_dm, reading->lag_window, reading->zap_format,
        options->cleaning.downsample, options->cleaning.no_mask,
        options->f0_hz, options->padding, options->no_orbits, options->no_slow_search,
        options->stages.depth, options->stages.is_space_alone, space->min_period_s,
        space->max_period_s, space->pulsar_mass, space->companion_mass, space->alpha,
        space->max_eccentricity,
        options->has_fold_count, options->n_folds, options->known.field_radius_arcmin,
        products->n_times, products->n_bands, products->pfd, products->archive,
    };
    // clang-format on
    uint64_t digest = digest_bytes(0, numbers, sizeof numbers);
    digest = digest_text(digest_text(digest, reading->site), options->cleaning.ignored_mhz);
    const char *const lists[] = {options->bank_path, options->zap_path, options->known.path};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        digest = digest_file(digest, lists[i]);
    for (size_t i = 0; i < options->n_paths; i++)
        digest = digest_file(digest, options->paths[i]);
    return digest;
}

/* It names the page too, which another run may have replaced or removed. */
static void compose(char text[RECEIPT_BYTES], const Receipt *receipt, ReceiptState state)
{
    if (state == RECEIPT_VOID)
        snprintf(text, RECEIPT_BYTES, RECEIPT_MARK "overwrite\n");
    else
        snprintf(text, RECEIPT_BYTES, RECEIPT_MARK "finished %016" PRIx64 "\n",
                 digest_file(receipt->request, receipt->page_path));
}

Status receipt_read(Receipt *receipt, const char *root, const BeamFiles *beam,
                    const SurveyOptions *options, Error *err)
{
    *receipt = (Receipt){
        .folder = format_text(err, "%s/" RECEIPT_FOLDER, root),
        .path = format_text(err, "%s/" RECEIPT_FOLDER "/%s.txt", root, beam->name),
        .page_path = format_text(err, "%s/" SURVEY_PAGE, options->folder),
        .request = digest_request(options),
    };
    if (!receipt->folder || !receipt->path || !receipt->page_path)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < options->n_paths; i++)
        TRY(partners_visit(options->paths[i], digest_visited, &receipt->request, err));
    const Caller quiet = caller_default();
    const char *catalogue = options->known.path;
    if (catalogue && is_folder(catalogue))
        TRY(folder_walk(catalogue, digest_visited, &receipt->request, &quiet, err));
    Bytes found;
    Error ignored;
    if (file_read_all(&found, receipt->path, RECEIPT_BYTES, &ignored) != STATUS_OK)
        return STATUS_OK;
    for (ReceiptState state = RECEIPT_FINISHED; state <= RECEIPT_VOID; state++) {
        char text[RECEIPT_BYTES];
        compose(text, receipt, state);
        if (strcmp((const char *)found.data, text) == 0)
            receipt->state = state;
    }
    free(found.data);
    return STATUS_OK;
}

Status receipt_write(Receipt *receipt, ReceiptState state, Error *err)
{
    char text[RECEIPT_BYTES];
    compose(text, receipt, state);
    receipt->state = state;
    TRY(folder_create(receipt->folder, err));
    return file_write_atomically(receipt->path, text, strlen(text), err);
}

bool is_receipt(const char *path)
{
    Bytes found;
    Error ignored;
    if (file_read_all(&found, path, RECEIPT_BYTES, &ignored) != STATUS_OK)
        return false;
    const bool is = strncmp((const char *)found.data, RECEIPT_MARK, strlen(RECEIPT_MARK)) == 0;
    free(found.data);
    return is;
}

void receipt_free(Receipt *receipt)
{
    free(receipt->folder);
    free(receipt->path);
    free(receipt->page_path);
    *receipt = (Receipt){0};
}

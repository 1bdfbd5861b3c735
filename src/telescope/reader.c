#include "telescope/reader.h"

#include "base/caller.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "telescope/earth/retiming.h"
#include "telescope/layout.h"
#include "telescope/repair.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILES = 1000, MAX_READ_THREADS = 32, CHUNKS_PER_READ_OF_BYTES = 4 };
/* The others rest, and hold no descriptor. */
enum { MAX_AWAKE_FILES = 16 };

typedef struct {
    void *scratch;
    float *spectra;         /* For a chunk whose channels must be moved. */
    uint64_t first_missing; /* A sample of the file, or UINT64_MAX. */
} Worker;

struct Reader {
    DataFile *files;
    size_t n_files;
    DataFile *awake[MAX_AWAKE_FILES]; /* A ring. */
    size_t n_woken;
    bool is_partial; /* A span was chosen. */
    Layout layout;
    Retiming retiming;
    Observation facts; /* The layout's, after retiming. */
    Worker workers[MAX_READ_THREADS];
    Caller caller; /* With a thread for each worker. */
    Repairer repairer;
    bool saw_missing, has_warned, is_peeking;
};

/* What one file adds to a read. */
typedef struct {
    Reader *reader;
    const Tile *tile;
    uint64_t first; /* Within the file. */
    size_t count, chunk_length;
    float *spectra;
    uint8_t *bytes; /* In place of the spectra. */
    DigestedStretch *stretches;
} Share;

static bool channels_rise(const DataFile *file)
{
    return file->channel_mhz[0] < file->channel_mhz[file->facts.n_channels - 1];
}

/* In place of the file that has been awake longest. */
static void count_as_awake(Reader *reader, DataFile *file)
{
    DataFile **place = &reader->awake[reader->n_woken++ % MAX_AWAKE_FILES];
    if (*place)
        data_file_rest(*place);
    *place = file;
}

static Status wake(Reader *reader, DataFile *file, Error *err)
{
    if (file->input.path)
        return STATUS_OK;
    TRY(data_file_wake(file, err));
    count_as_awake(reader, file);
    return STATUS_OK;
}

static void place_channels(float *joined, size_t n_joined, const Tile *tile, const Chunk *chunk)
{
    const size_t n_stored = tile->file->facts.n_channels;
    const bool rising = channels_rise(tile->file);
    for (size_t t = 0; t < chunk->count; t++) {
        float *to = joined + t * n_joined + tile->first_channel;
        const float *from = chunk->spectra + t * n_stored;
        if (!rising) {
            memcpy(to, from + tile->n_skipped, tile->n_channels * sizeof *to);
            continue;
        }
        const float *highest = from + n_stored - 1 - tile->n_skipped;
        for (size_t c = 0; c < tile->n_channels; c++)
            to[c] = *(highest - c);
    }
}

static Status read_chunk(void *context, size_t task, unsigned worker_index, Error *err)
{
    const Share *share = context;
    Worker *worker = &share->reader->workers[worker_index];
    DataFile *file = share->tile->file;
    const size_t n_stored = file->facts.n_channels,
                 n_joined = share->reader->layout.facts.n_channels;
    const size_t length = share->chunk_length, offset = task * length;
    float *joined = share->spectra + offset * n_joined;
    const bool in_place = n_stored == n_joined && !channels_rise(file);
    Chunk chunk = {
        .first = share->first + offset,
        .count = MIN(length, share->count - offset),
        .spectra = in_place ? joined : worker->spectra,
        .scratch = worker->scratch,
    };
    TRY(file->ops->read(file, &chunk, err));
    share->stretches[task] = chunk.stored;
    if (chunk.has_missing) {
        const size_t sample = find_missing(chunk.spectra, chunk.count * n_stored) / n_stored;
        if (sample < chunk.count)
            worker->first_missing = MIN(worker->first_missing, chunk.first + sample);
    }
    if (!in_place)
        place_channels(joined, n_joined, share->tile, &chunk);
    return STATUS_OK;
}

static Status read_chunk_of_bytes(void *context, size_t task, unsigned worker, Error *err)
{
    (void)worker;
    const Share *share = context;
    const DataFile *file = share->tile->file;
    const size_t n_channels = file->facts.n_channels, offset = task * share->chunk_length;
    Chunk chunk = {0};
    TRY(data_file_read(file, &chunk, file->bytes_offset + (share->first + offset) * n_channels,
                       share->bytes + offset * n_channels,
                       MIN(share->chunk_length, share->count - offset) * n_channels, err));
    share->stretches[task] = chunk.stored;
    return STATUS_OK;
}

static Status digest_share(const Share *share, size_t n_chunks, Error *err)
{
    DataFile *file = share->tile->file;
    for (size_t k = 0; k < n_chunks; k++)
        TRY(file_digest_add(&file->digest, &file->input, share->stretches[k], err));
    if (share->stretches->size > 0)
        return STATUS_OK;
    /* A library has read the samples. Keeping in step finds them in the system's cache. */
    const double share_done = (double)(share->first + share->count) / (double)file->facts.n_samples;
    const uint64_t end = (uint64_t)(share_done * (double)file->input.size);
    return file_digest_up_to(&file->digest, &file->input, end, err);
}

static Status read_chunks(Share *share, Error *err)
{
    const DataFile *file = share->tile->file;
    share->chunk_length =
        data_file_chunk_samples(file) * (share->bytes ? CHUNKS_PER_READ_OF_BYTES : 1);
    const size_t n_chunks = (share->count - 1) / share->chunk_length + 1;
    if (!(share->stretches = allocate(n_chunks, sizeof *share->stretches, err)))
        return STATUS_NO_MEMORY;
    Status status = parallel_try(&share->reader->caller, n_chunks,
                                 share->bytes ? read_chunk_of_bytes : read_chunk, share, err);
    if (status == STATUS_OK && file->is_digested && !share->reader->is_peeking)
        status = digest_share(share, n_chunks, err);
    free(share->stretches);
    return status;
}

static void note_missing(Reader *reader, const DataFile *file, uint64_t sample)
{
    const bool is_padded = file->has_padding && file->omits_padding;
    if (!reader->has_warned && !reader->is_peeking)
        log_line(
            file->caller, is_padded ? LOG_INFO : LOG_WARN,
            "%s: sample %" PRIu64 " %s; such values are replaced by their channel's local mean",
            file->path, sample,
            file->facts.format == FORMAT_WAPP ? "has an impossible lag 0 (a dropout or overflow)"
            : is_padded                       ? "is padding, NaN or infinite"
            : file->facts.format == FORMAT_PSRFITS ? "is lost, NaN or infinite"
                                                   : "is NaN or infinite");
    reader->has_warned |= !reader->is_peeking;
    reader->saw_missing = true;
}

static Status read_share(Share *share, Error *err)
{
    Reader *reader = share->reader;
    const DataFile *file = share->tile->file;
    const unsigned n_workers = reader->caller.n_threads;
    for (unsigned w = 0; w < n_workers; w++)
        reader->workers[w].first_missing = UINT64_MAX;
    TRY(wake(reader, share->tile->file, err));
    TRY(read_chunks(share, err));
    uint64_t first_missing = UINT64_MAX;
    for (unsigned w = 0; w < n_workers; w++)
        first_missing = MIN(first_missing, reader->workers[w].first_missing);
    if (first_missing != UINT64_MAX)
        note_missing(reader, file, first_missing);
    return STATUS_OK;
}

/* Marks as missing what a read, counted as the tiles are, has of the gap before a tile. */
static void mark_gap(Reader *reader, const Tile *tile, uint64_t first, size_t count, float *spectra)
{
    const uint64_t end = MIN(first + count, tile->first_sample);
    for (uint64_t t = MAX(first, tile->first_sample - tile->n_missing_before); t < end; t++) {
        float *values = spectra + (t - first) * reader->facts.n_channels + tile->first_channel;
        for (uint32_t c = 0; c < tile->n_channels; c++)
            values[c] = NAN;
        reader->saw_missing = true;
    }
}

/* Into one of the two arrays. */
static Status read_tiles(Reader *reader, uint64_t first, size_t count, float *spectra,
                         uint8_t *bytes, Error *err)
{
    const Layout *layout = &reader->layout;
    first += layout->first_sample;
    for (const Tile *tile = layout->tiles; tile < layout->tiles + layout->n_tiles; tile++) {
        if (spectra)
            mark_gap(reader, tile, first, count, spectra);
        const uint64_t start = MAX(first, tile->first_sample);
        const uint64_t end = MIN(first + count, tile->first_sample + tile->file->facts.n_samples);
        if (start >= end)
            continue;
        const size_t offset = (size_t)(start - first) * layout->facts.n_channels;
        Share share = {reader,
                       tile,
                       start - tile->first_sample,
                       (size_t)(end - start),
                       .spectra = spectra ? spectra + offset : NULL,
                       .bytes = bytes ? bytes + offset : NULL};
        TRY(read_share(&share, err));
    }
    return STATUS_OK;
}

static Status read_unrepaired(void *reader, uint64_t first, size_t count, float *spectra,
                              Error *err)
{
    return read_tiles(reader, first, count, spectra, NULL, err);
}

bool reader_has_bytes(const Reader *reader)
{
    for (const DataFile *file = reader->files; file < reader->files + reader->n_files; file++)
        if (!file->bytes_offset || channels_rise(file) ||
            file->facts.n_channels != reader->layout.facts.n_channels)
            return false;
    return !reader->layout.has_gaps;
}

Status reader_read_bytes(Reader *reader, uint64_t first, size_t count, uint8_t *spectra, Error *err)
{
    for (size_t done = 0, n_now; done < count; done += n_now) {
        uint64_t recorded;
        n_now = retiming_stretch(&reader->retiming, first + done, count - done, &recorded);
        TRY(read_tiles(reader, recorded, n_now, NULL, spectra + done * reader->facts.n_channels,
                       err));
    }
    return STATUS_OK;
}

/* The bytes that hold a chosen span, with room to spare for headers and lost rows. What the header
 * says of the time stands in for the rest of the file. */
static FileDigest digest_of_span(const Layout *layout, const Tile *tile)
{
    enum { SPARE_BYTES = 4 << 20 };
    const DataFile *file = tile->file;
    const double n_samples = (double)file->facts.n_samples, size = (double)file->size;
    const double first = (double)layout->first_sample - (double)tile->first_sample;
    const double end = first + (double)layout->facts.n_samples;
    const double facts[] = {size,
                            n_samples,
                            file->facts.sample_time_s,
                            file->facts.start.day,
                            file->facts.start.fraction,
                            file->channel_mhz[0]};
    FileDigest digest = {.value = digest_bytes(file->header_digest, facts, sizeof facts)};
    if (end > 0 && first < n_samples) {
        digest.n_bytes_done = (uint64_t)fmax(first / n_samples * size - SPARE_BYTES, 0);
        digest.n_bytes_wanted = (uint64_t)fmin(end / n_samples * size + SPARE_BYTES, size);
    }
    return digest;
}

void reader_begin_digest(Reader *reader)
{
    const Layout *layout = &reader->layout;
    for (const Tile *tile = layout->tiles; tile < layout->tiles + layout->n_tiles; tile++) {
        DataFile *file = tile->file;
        file->digest = reader->is_partial
                           ? digest_of_span(layout, tile)
                           : (FileDigest){file->header_digest, .n_bytes_wanted = file->size};
        file->is_digested = true;
    }
}

Status reader_finish_digest(uint64_t *digest, Reader *reader, Error *err)
{
    *digest = 0;
    for (DataFile *file = reader->files; file < reader->files + reader->n_files; file++) {
        TRY(wake(reader, file, err));
        TRY(file_digest_up_to(&file->digest, &file->input, file->size, err));
        *digest += file->digest.value;
    }
    return STATUS_OK;
}

static Status read_recorded(Reader *reader, uint64_t first, size_t count, float *spectra,
                            Error *err)
{
    reader->saw_missing = false;
    TRY(read_unrepaired(reader, first, count, spectra, err));
    return reader->saw_missing ? repair_spectra(&reader->repairer, first, count, spectra, err)
                               : STATUS_OK;
}

Status reader_read(Reader *reader, uint64_t first, size_t count, float *spectra, Error *err)
{
    const uint64_t n_samples = reader->facts.n_samples;
    if (!reader_has_data(reader))
        return fail(err, STATUS_FILE, "%s: is a header without samples", reader->files[0].path);
    if (first > n_samples || count > n_samples - first)
        return fail(err, STATUS_BAD_VALUE, "%s: has only %" PRIu64 " samples",
                    reader->files[0].path, n_samples);
    for (size_t done = 0, n_now; done < count; done += n_now) {
        uint64_t recorded;
        n_now = retiming_stretch(&reader->retiming, first + done, count - done, &recorded);
        TRY(read_recorded(reader, recorded, n_now, spectra + done * reader->facts.n_channels, err));
    }
    return STATUS_OK;
}

Status reader_peek(Reader *reader, uint64_t first, size_t count, float *spectra, Error *err)
{
    reader->is_peeking = true;
    const Status status = reader_read(reader, first, count, spectra, err);
    reader->is_peeking = false;
    return status;
}

Status reader_set_clock(Reader *reader, SampleClock clock, Error *err)
{
    retiming_free(&reader->retiming);
    reader->facts = reader->layout.facts;
    const Status status = retiming_make(&reader->retiming, &reader->facts, clock, err);
    return status == STATUS_BAD_VALUE
               ? fail(err, status, "%s: %s", reader->files[0].path, err->text)
               : status;
}

void reader_replace_padding(Reader *reader)
{
    for (size_t i = 0; i < reader->n_files; i++)
        reader->files[i].omits_padding = true;
}

/* A shell pattern such as name.* gives both files of a PRESTO pair. */
static bool is_inf_of_listed_dat(const char *path, const char *const *paths, size_t n_paths)
{
    if (!path_has_extension(path, ".inf"))
        return false;
    const size_t length = strlen(path);
    for (size_t i = 0; i < n_paths; i++) {
        if (strlen(paths[i]) == length && path_has_extension(paths[i], ".dat") &&
            strncmp(paths[i], path, length - strlen(".inf")) == 0)
            return true;
    }
    return false;
}

static Status make_workers(Reader *reader, Error *err)
{
    size_t scratch_bytes = 1;
    for (size_t i = 0; i < reader->n_files; i++)
        scratch_bytes = MAX(scratch_bytes, reader->files[i].scratch_bytes);
    const DataFile *any = &reader->files[0];
    reader->caller =
        caller_with_at_most(&reader->caller, any->ops->reads_in_parallel ? MAX_READ_THREADS : 1);
    for (unsigned w = 0; w < reader->caller.n_threads; w++) {
        Worker *worker = &reader->workers[w];
        worker->scratch = allocate_large(scratch_bytes, 1, err);
        worker->spectra = allocate_large(MAX_CHUNK_VALUES, sizeof(float), err);
        if (!worker->scratch || !worker->spectra)
            return STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

static Status open_files(Reader *reader, const char *const *paths, size_t n_paths,
                         const ReaderOptions *options, Error *err)
{
    if (n_paths < 1 || n_paths > MAX_FILES)
        return fail(err, STATUS_BAD_VALUE, "an observation takes 1 to %d files, not %zu", MAX_FILES,
                    n_paths);
    reader->files = allocate(n_paths, sizeof *reader->files, err);
    if (!reader->files)
        return STATUS_NO_MEMORY;
    reader->has_warned = options->has_warned;
    ReaderOptions shared = *options;
    for (size_t i = 0; i < n_paths; i++) {
        if (is_inf_of_listed_dat(paths[i], paths, n_paths))
            continue;
        DataFile *file = &reader->files[reader->n_files++];
        TRY(data_file_open(file, paths[i], &shared, &reader->caller, err));
        count_as_awake(reader, file);
        if (file->products.guessed)
            shared.polarisations_if_unstated = file->products.guessed;
    }
    TRY(layout_files(&reader->layout, reader->files, reader->n_files, err));
    TRY(layout_keep_span(&reader->layout, options->span, err));
    reader->is_partial = !time_span_is_all(options->span);
    if (options->site)
        observation_text_set(reader->layout.facts.telescope, options->site, SIZE_MAX);
    TRY(reader_set_clock(reader, options->clock, err));
    reader->repairer = (Repairer){
        .facts = &reader->layout.facts,
        .path = reader->files[0].path,
        .read_unrepaired = read_unrepaired,
        .context = reader,
    };
    return make_workers(reader, err);
}

Status reader_open(Reader **reader, const char *const *paths, size_t n_paths,
                   const ReaderOptions *options, const Caller *caller, Error *err)
{
    static const ReaderOptions defaults = {0};
    *reader = allocate(1, sizeof **reader, err);
    if (!*reader)
        return STATUS_NO_MEMORY;
    (*reader)->caller = *caller;
    const Status status = open_files(*reader, paths, n_paths, options ? options : &defaults, err);
    if (status != STATUS_OK) {
        reader_close(*reader);
        *reader = NULL;
    }
    return status;
}

const Observation *reader_observation(const Reader *reader)
{
    return &reader->facts;
}

const DetailList *reader_details(const Reader *reader)
{
    return &reader->layout.tiles[0].file->details;
}

bool reader_has_data(const Reader *reader)
{
    for (size_t i = 0; i < reader->n_files; i++) {
        if (reader->files[i].lacks_data)
            return false;
    }
    return true;
}

void reader_close(Reader *reader)
{
    if (!reader)
        return;
    for (unsigned w = 0; w < MAX_READ_THREADS; w++) {
        free_large(reader->workers[w].scratch);
        free_large(reader->workers[w].spectra);
    }
    repairer_free(&reader->repairer);
    retiming_free(&reader->retiming);
    layout_free(&reader->layout);
    for (size_t i = 0; i < reader->n_files; i++)
        data_file_close(&reader->files[i]);
    free(reader->files);
    free(reader);
}

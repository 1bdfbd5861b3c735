#include "pointing/headers.h"

#include "base/memory.h"
#include "os/file.h"
#include "os/folder.h"
#include "telescope/data_file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    BeamList *list;
    ReaderOptions reading;
    char *output; /* Resolved, or NULL. */
    const Caller *caller;
    Caller quiet; /* Each beam's survey gives the warnings. */
    double fraction_done;
} Scan;

static Status add_header(Header **added, BeamList *list, const char *path, Error *err)
{
    Header *headers = grow_array(list->headers, &list->headers_capacity, list->n_headers + 1,
                                 sizeof *headers, err);
    if (!headers)
        return STATUS_NO_MEMORY;
    list->headers = headers;
    *added = &headers[list->n_headers++];
    **added = (Header){.path = format_text(err, "%s", path), .facts.beam = -1};
    if (!(*added)->path)
        return STATUS_NO_MEMORY;
    (*added)->identity = path_identity((*added)->path);
    return STATUS_OK;
}

/* A file of such a name that has no header is damaged, compressed or gone, and no stray. */
static bool is_named_as_data(const char *path)
{
    static const char *const extensions[] = {".fil", ".fits", ".sf", ".wapp", ".tim"};
    static const char *const packings[] = {"", ".gz", ".bz2", ".xz", ".zst", ".zip"};
    for (size_t e = 0; e < COUNT_OF(extensions); e++) {
        for (size_t p = 0; p < COUNT_OF(packings); p++) {
            char ending[16];
            const size_t length =
                (size_t)snprintf(ending, sizeof ending, "%s%s", extensions[e], packings[p]);
            if (strlen(path) >= length && strcasecmp(path + strlen(path) - length, ending) == 0)
                return true;
        }
    }
    return false;
}

static bool holds_two_beams(const DataFile *file)
{
    for (size_t i = 0; i < file->details.count; i++)
        if (strcmp(file->details.items[i].key, "beams_in_file") == 0)
            return file->details.items[i].number > 1;
    return false;
}

static void describe(Header *header, const DataFile *file)
{
    const Observation *facts = &file->facts;
    const double first_mhz = file->channel_mhz[0],
                 last_mhz = file->channel_mhz[facts->n_channels - 1];
    const FileIdentity samples = path_identity(file->path);
    header->identity = (FileIdentity){samples.device, samples.inode, ""};
    header->holds_two_beams = holds_two_beams(file);
    header->facts = *facts;
    header->facts.channel_mhz = NULL;
    header->n_bytes = file->size;
    header->low_mhz = fmin(first_mhz, last_mhz) - facts->channel_width_mhz / 2;
    header->high_mhz = fmax(first_mhz, last_mhz) + facts->channel_width_mhz / 2;
}

static Status read_header(Header *header, const ReaderOptions *reading, const Caller *caller,
                          Error *err)
{
    DataFile *file = allocate(1, sizeof *file, err);
    if (!file)
        return STATUS_NO_MEMORY;
    Status status = data_file_open(file, header->path, reading, caller, err);
    if (status == STATUS_OK)
        describe(header, file);
    const bool is_known = status != STATUS_UNKNOWN_INPUT && file_exists(header->path);
    header->is_data = !file->is_folded && (is_known || is_named_as_data(header->path));
    data_file_close(file);
    free(file);
    if (status == STATUS_OK || status == STATUS_NO_MEMORY || !header->is_data)
        return header->is_data ? status : STATUS_OK;
    header->damage_status = status;
    return (header->damage = format_text(err, "%s", err->text)) ? STATUS_OK : STATUS_NO_MEMORY;
}

static void drop_last(BeamList *list)
{
    list->n_headers--;
    free(list->headers[list->n_headers].path);
    free(list->headers[list->n_headers].damage);
}

static bool lies_in(const char *path, const char *resolved_folder)
{
    char *resolved = resolved_folder ? path_resolve(path) : NULL;
    const size_t length = resolved ? strlen(resolved_folder) : 0;
    const bool does =
        resolved && strncmp(resolved, resolved_folder, length) == 0 && resolved[length] == '/';
    free(resolved);
    return does;
}

/* With `beam` below 0, the file is read as its name says. */
static Status add_beam(const Scan *scan, const char *path, int beam, Error *err)
{
    Header *header;
    ReaderOptions reading = scan->reading;
    reading.has_beam = beam >= 0;
    reading.beam = (uint32_t)MAX(beam, 0);
    TRY(add_header(&header, scan->list, path, err));
    TRY(read_header(header, &reading, &scan->quiet, err));
    const bool has_two = header->holds_two_beams && beam < 0;
    const bool is_unwanted = scan->reading.has_beam && header->facts.beam >= 0 &&
                             header->facts.beam != (int)scan->reading.beam;
    const int first = MAX(header->facts.beam, 0);
    if (has_two || is_unwanted || (!header->is_data && lies_in(path, scan->output)))
        drop_last(scan->list);
    if (!has_two)
        return STATUS_OK;
    TRY(add_beam(scan, path, first, err));
    return add_beam(scan, path, first + 1, err);
}

static Status add_file(void *context, const char *path, Error *err)
{
    const Scan *scan = context;
    TRY(report_progress(scan->caller, "Reading the headers", scan->fraction_done, err));
    if (!path_has_extension(path, PARTIAL_EXTENSION))
        return add_beam(scan, path, -1, err);
    Header *unfinished;
    return lies_in(path, scan->output) ? STATUS_OK : add_header(&unfinished, scan->list, path, err);
}

static int compare_files(const Header *a, const Header *b)
{
    int order = COMPARE(a->identity.device, b->identity.device);
    order = order ? order : COMPARE(a->identity.inode, b->identity.inode);
    order = order ? order : strcmp(a->identity.new_name, b->identity.new_name);
    return order ? order : COMPARE(a->facts.beam, b->facts.beam);
}

static int by_file(const void *left, const void *right)
{
    const Header *a = left, *b = right;
    const int order = compare_files(a, b);
    return order ? order : strcmp(a->path, b->path);
}

static void drop_repeats(BeamList *list)
{
    Header *headers = list->headers;
    size_t n_kept = 0;
    if (list->n_headers > 0)
        qsort(headers, list->n_headers, sizeof *headers, by_file);
    for (size_t i = 0; i < list->n_headers; i++) {
        if (n_kept > 0 && compare_files(&headers[n_kept - 1], &headers[i]) == 0) {
            free(headers[i].path);
            free(headers[i].damage);
        } else {
            headers[n_kept++] = headers[i];
        }
    }
    list->n_headers = n_kept;
}

Status headers_read(BeamList *list, const char *const *paths, size_t n_paths, const char *output,
                    const ReaderOptions *reading, const Caller *caller, Error *err)
{
    Scan scan = {list, *reading, output ? path_resolve(output) : NULL, caller,
                 .quiet = caller_default()};
    Status status = STATUS_OK;
    for (size_t i = 0; i < n_paths && status == STATUS_OK; i++) {
        uint64_t size;
        scan.fraction_done = (double)i / (double)n_paths;
        if (is_folder(paths[i]))
            status = folder_walk_with_dead_links(paths[i], add_file, &scan, caller, err);
        else if ((status = file_size(&size, paths[i], err)) == STATUS_OK)
            status = add_file(&scan, paths[i], err);
    }
    free(scan.output);
    drop_repeats(list);
    return status;
}

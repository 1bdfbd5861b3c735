#include "os/folder.h"

#include "base/memory.h"
#include "os/file.h"
#include "os/path.h"
#include "os/system.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef Status (*Visit)(void *context, const char *path, Error *err);

typedef struct {
    char **paths;
    size_t count, capacity;
} Listing;

bool is_folder(const char *path)
{
    FileFacts facts;
    return system_describe(&facts, path) && facts.kind == FILE_FOLDER;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static Status add_entry(Listing *listing, const char *folder, const char *name, Error *err)
{
    char **paths =
        grow_array(listing->paths, &listing->capacity, listing->count + 1, sizeof *paths, err);
    if (!paths)
        return STATUS_NO_MEMORY;
    listing->paths = paths;
    char *path = format_text(err, "%s%s%s", folder, *path_base_name(folder) ? "/" : "", name);
    if (!path)
        return STATUS_NO_MEMORY;
    paths[listing->count++] = path;
    return STATUS_OK;
}

/* The names that match and are not hidden, in order. Needs free_listing() even if it fails. */
static Status list_folder(Listing *listing, const char *path, const char *pattern, Error *err)
{
    *listing = (Listing){0};
    DIR *folder = opendir(path);
    if (!folder)
        return fail(err, STATUS_FILE, "%s: cannot list the folder: %s", path, strerror(errno));
    Status status = STATUS_OK;
    for (const struct dirent *entry; status == STATUS_OK && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && system_name_matches(entry->d_name, pattern))
            status = add_entry(listing, path, entry->d_name, err);
    closedir(folder);
    if (listing->count > 0)
        qsort(listing->paths, listing->count, sizeof *listing->paths, by_name);
    return status;
}

static void free_listing(Listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->paths[i]);
    free(listing->paths);
}

typedef struct {
    Visit visit;
    void *context;
    const Caller *caller;
    bool visits_dead_links;
} Walk;

static Status walk_folder(const Walk *walk, const char *path, Error *err);

static Status visit_entry(const Walk *walk, const char *path, Error *err)
{
    FileFacts facts;
    const bool is_known = system_describe(&facts, path);
    if (is_known && facts.kind == FILE_FOLDER && !facts.is_link)
        /* A data disk has one at its top, which only root may list. */
        return strcmp(path_base_name(path), "lost+found") == 0 ? STATUS_OK
                                                               : walk_folder(walk, path, err);
    if (is_known ? facts.kind == FILE_PLAIN : walk->visits_dead_links)
        return walk->visit(walk->context, path, err);
    log_line(walk->caller, LOG_WARN, "passing over %s, which is not a plain file", path);
    return STATUS_OK;
}

static Status walk_folder(const Walk *walk, const char *path, Error *err)
{
    Listing listing;
    Status status = list_folder(&listing, path, "*", err);
    for (size_t i = 0; i < listing.count && status == STATUS_OK; i++)
        status = visit_entry(walk, listing.paths[i], err);
    free_listing(&listing);
    return status;
}

Status folder_walk(const char *path, Visit visit, void *context, const Caller *caller, Error *err)
{
    return walk_folder(&(Walk){visit, context, caller, .visits_dead_links = false}, path, err);
}

Status folder_walk_with_dead_links(const char *path, Visit visit, void *context,
                                   const Caller *caller, Error *err)
{
    return walk_folder(&(Walk){visit, context, caller, .visits_dead_links = true}, path, err);
}

Status folder_visit_matching(const char *path, const char *pattern, Visit visit, void *context,
                             Error *err)
{
    FileFacts facts;
    if (!system_describe(&facts, path) && errno == ENOENT)
        return STATUS_OK;
    Listing listing;
    Status status = list_folder(&listing, path, pattern, err);
    for (size_t i = 0; i < listing.count && status == STATUS_OK; i++)
        status = visit(context, listing.paths[i], err);
    free_listing(&listing);
    return status;
}

static Status remove_one(void *unused, const char *path, Error *err)
{
    (void)unused;
    return file_remove(path, err);
}

Status folder_remove_matching(const char *path, const char *pattern, Error *err)
{
    return folder_visit_matching(path, pattern, remove_one, NULL, err);
}

void folder_remove_if_empty(const char *path)
{
    rmdir(path);
}

bool folder_passes_over(const char *path, const Caller *caller)
{
    const bool is_partial = path_has_extension(path, PARTIAL_EXTENSION);
    if (is_partial)
        log_line(caller, LOG_WARN, "passing over %s, which a run has not finished writing", path);
    return is_partial;
}

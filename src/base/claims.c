#include "base/claims.h"

#include "base/memory.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/path.h"

#include <stdlib.h>

/* Each takes a descriptor. Outputs in further folders are not reserved. */
enum { MAX_RESERVED_FOLDERS = 64 };

typedef struct Claim {
    const char *role;
    char *path;
    FileIdentity identity;
} Claim;

typedef struct ReservedFolder {
    FileIdentity identity;
    FolderLock lock;
} ReservedFolder;

static const Claim *find(const ClaimList *list, FileIdentity identity)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_same_file(list->items[i].identity, identity))
            return &list->items[i];
    return NULL;
}

/* Takes over `path`, from format_text(). */
static Status add(ClaimList *list, const char *role, char *path, Error *err)
{
    Claim *items =
        path ? grow_array(list->items, &list->capacity, list->count + 1, sizeof *items, err) : NULL;
    if (!items) {
        free(path);
        return STATUS_NO_MEMORY;
    }
    list->items = items;
    items[list->count++] = (Claim){role, path, path_identity(path)};
    return STATUS_OK;
}

static Status refuse(const char *path, const char *role, const char *other_role, Error *err)
{
    return fail(err, STATUS_BAD_VALUE,
                "%s: cannot be %s, since it is also %s and would be overwritten", path, role,
                other_role);
}

Status claim_input(FileClaims *claims, const char *role, const char *path, Error *err)
{
    if (!path)
        return STATUS_OK;
    TRY(add(&claims->read, role, format_text(err, "%s", path), err));
    const Claim *output =
        find(&claims->written, claims->read.items[claims->read.count - 1].identity);
    return output ? refuse(output->path, output->role, role, err) : STATUS_OK;
}

static Status spare_one(const FileClaims *claims, const char *role, const char *path, Error *err)
{
    const FileIdentity identity = path_identity(path);
    const Claim *other = find(&claims->read, identity);
    other = other ? other : find(&claims->written, identity);
    return other ? refuse(path, role, other->role, err) : STATUS_OK;
}

static const char TEMPORARY_ROLE[] = "an output's temporary file";

Status claims_spare(const FileClaims *claims, const char *role, const char *path, Error *err)
{
    TRY(spare_one(claims, role, path, err));
    char *temporary = format_text(err, "%s" PARTIAL_EXTENSION, path);
    const Status status =
        temporary ? spare_one(claims, TEMPORARY_ROLE, temporary, err) : STATUS_NO_MEMORY;
    free(temporary);
    return status;
}

Status claim_output(FileClaims *claims, const char *role, const char *path, Error *err)
{
    if (!path)
        return STATUS_OK;
    TRY(claims_spare(claims, role, path, err));
    TRY(add(&claims->written, role, format_text(err, "%s", path), err));
    TRY(add(&claims->written, TEMPORARY_ROLE, format_text(err, "%s" PARTIAL_EXTENSION, path), err));
    return claims_reserve(claims, path, 0, 0, err);
}

/* FNV-1a, mixed so that similar names lie far apart, below 2^61. */
static uint64_t number_of_name(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * 0x100000001b3;
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 3;
}

static FolderLock *lock_of(FileClaims *claims, const char *folder)
{
    const FileIdentity identity = path_identity(folder);
    for (size_t i = 0; i < claims->n_folders; i++)
        if (is_same_file(claims->folders[i].identity, identity))
            return &claims->folders[i].lock;
    if (claims->n_folders == MAX_RESERVED_FOLDERS || *identity.new_name)
        return NULL;
    claims->folders[claims->n_folders].identity = identity;
    return &claims->folders[claims->n_folders++].lock;
}

Status claims_reserve(FileClaims *claims, const char *pattern, uint64_t first, uint64_t last,
                      Error *err)
{
    if (!claims->folders &&
        !(claims->folders = allocate(MAX_RESERVED_FOLDERS, sizeof *claims->folders, err)))
        return STATUS_NO_MEMORY;
    const char *name = path_base_name(pattern);
    char *folder = format_text(err, "%.*s.", (int)(name - pattern), pattern);
    if (!folder)
        return STATUS_NO_MEMORY;
    FolderLock *lock = lock_of(claims, folder);
    const uint64_t base = number_of_name(name);
    const bool is_ours = !lock || folder_reserve(lock, folder, base + first, base + last);
    free(folder);
    return is_ours ? STATUS_OK : fail(err, STATUS_FILE, "%s: another run is writing this", pattern);
}

static void list_free(ClaimList *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].path);
    free(list->items);
}

void claims_release(FileClaims *claims)
{
    for (size_t i = 0; i < claims->n_folders; i++)
        folder_unlock(&claims->folders[i].lock);
    free(claims->folders);
    list_free(&claims->read);
    list_free(&claims->written);
    *claims = (FileClaims){0};
}

#ifndef PERIASTRON_OS_FOLDER_H
#define PERIASTRON_OS_FOLDER_H

#include "base/caller.h"

bool is_folder(const char *path);

/* Calls `visit` for every plain file in a folder and the folders below it, in the order of their
 * names, and stops at the first failure. Passes over hidden names, lost+found, and links to
 * folders. */
Status folder_walk(const char *path, Status (*visit)(void *context, const char *path, Error *err),
                   void *context, const Caller *caller, Error *err);
/* The same, and for links that lead nowhere too. */
Status folder_walk_with_dead_links(const char *path,
                                   Status (*visit)(void *context, const char *path, Error *err),
                                   void *context, const Caller *caller, Error *err);

/* For a file that was found so: true, with a warning, if a run left it half written. */
bool folder_passes_over(const char *path, const Caller *caller);

/* Keeps other processes that ask for the same lock out of a folder, until it is released or this
 * process ends in any way. A zeroed lock holds nothing. */
typedef struct {
    void *folder;
} FolderLock;

/* STATUS_FILE if another process holds it. A file system without locks grants it. */
Status folder_lock(FolderLock *lock, const char *path, Error *err);
/* In place of that: reserves only the numbers first to last, below 2^62, which stand for names in
 * the folder. One lock takes any number of these. False if another process holds one of them. A
 * folder that cannot be opened or has no locks grants them. Leaves no file behind. */
bool folder_reserve(FolderLock *lock, const char *path, uint64_t first, uint64_t last);
void folder_unlock(FolderLock *lock);

/* Visits, or removes, what a folder holds under names that match a shell pattern. A missing folder
 * holds nothing. */
Status folder_visit_matching(const char *path, const char *pattern,
                             Status (*visit)(void *context, const char *path, Error *err),
                             void *context, Error *err);
Status folder_remove_matching(const char *path, const char *pattern, Error *err);

/* Does nothing unless the folder is there and empty. */
void folder_remove_if_empty(const char *path);

#endif

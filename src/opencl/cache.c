#include "opencl/cache.h"

#include "base/caller.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MAX_ENTRY_BYTES = 64 << 20 };

/* A file holds the value, then the whole key, then a CRC-32 of both. */
typedef struct {
    char key[1024];
    size_t key_size;
    char *path;
} Entry;

static bool entry_locate(Entry *entry, const Session *session, const char *subject)
{
    if (!session->cache_folder)
        return false;
    const Device *device = session->device;
    snprintf(entry->key, sizeof entry->key, "%s|%s|%s|%s|%s", device->vendor, device->name,
             device->version, device->driver, subject);
    entry->key_size = strlen(entry->key);
    Error ignored;
    entry->path = format_text(&ignored, "%s/kernels-%08lx.cache", session->cache_folder,
                              crc32_z(0, (const Bytef *)entry->key, entry->key_size));
    return entry->path != NULL;
}

static bool strip_trailer(Bytes *file, const Entry *entry)
{
    uint32_t checksum;
    if (file->size < entry->key_size + sizeof checksum)
        return false;
    const size_t checked_size = file->size - sizeof checksum;
    memcpy(&checksum, file->data + checked_size, sizeof checksum);
    file->size = checked_size - entry->key_size;
    if (checksum != crc32_z(0, file->data, checked_size) ||
        memcmp(file->data + file->size, entry->key, entry->key_size) != 0)
        return false;
    file->data[file->size] = 0;
    return true;
}

bool cache_load(Bytes *value, const Session *session, const char *subject)
{
    Entry entry;
    Error ignored;
    *value = (Bytes){0};
    if (!entry_locate(&entry, session, subject))
        return false;
    const bool is_sound =
        file_read_all(value, entry.path, MAX_ENTRY_BYTES, &ignored) == STATUS_OK &&
        strip_trailer(value, &entry);
    if (!is_sound) {
        free(value->data);
        *value = (Bytes){0};
    }
    free(entry.path);
    return is_sound;
}

static Status write_entry(const Entry *entry, const void *value, size_t size, Error *err)
{
    const uint32_t checksum =
        (uint32_t)crc32_z(crc32_z(0, value, size), (const Bytef *)entry->key, entry->key_size);
    AtomicFile file;
    TRY(atomic_file_open(&file, entry->path, err));
    fwrite(value, 1, size, file.stream);
    fwrite(entry->key, 1, entry->key_size, file.stream);
    fwrite(&checksum, sizeof checksum, 1, file.stream);
    return atomic_file_commit(&file, err);
}

static void note_failure(const Session *session, const Error *err)
{
    /* A thread that was given up on may have outlived the caller's log. */
    if (!guard_is_lost(session->guard))
        log_line(&session->caller, LOG_DEBUG, "Kernel cache: %s", err->text);
}

void cache_store(const Session *session, const char *subject, const void *value, size_t size)
{
    Entry entry;
    Error err;
    if (!entry_locate(&entry, session, subject))
        return;
    if (folder_create(session->cache_folder, &err) != STATUS_OK ||
        write_entry(&entry, value, size, &err) != STATUS_OK)
        note_failure(session, &err);
    free(entry.path);
}

void cache_remove(const Session *session, const char *subject)
{
    Entry entry;
    Error err;
    if (!entry_locate(&entry, session, subject))
        return;
    if (file_remove(entry.path, &err) != STATUS_OK)
        note_failure(session, &err);
    free(entry.path);
}

#include "telescope/digest.h"

#include <zlib.h>

/* Adler-32 above CRC-32. */
uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
    if (size == 0)
        return digest;
    return (uint64_t)adler32_z((uLong)(digest >> 32), bytes, size) << 32 |
           crc32_z((uLong)(digest & UINT32_MAX), bytes, size);
}

DigestedStretch digest_stretch(uint64_t offset, const void *bytes, size_t size)
{
    /* To be joined on, Adler-32 must start from 1. */
    return (DigestedStretch){offset, size, digest_bytes(UINT64_C(1) << 32, bytes, size)};
}

Status file_digest_up_to(FileDigest *digest, const InputFile *file, uint64_t end, Error *err)
{
    uint8_t block[1 << 16];
    end = MIN(end, MIN(digest->n_bytes_wanted, file->size));
    for (size_t size; digest->n_bytes_done < end; digest->n_bytes_done += size) {
        size = (size_t)MIN(end - digest->n_bytes_done, sizeof block);
        TRY(input_file_read(file, digest->n_bytes_done, block, size, err));
        digest->value = digest_bytes(digest->value, block, size);
    }
    return STATUS_OK;
}

Status file_digest_add(FileDigest *digest, const InputFile *file, DigestedStretch stretch,
                       Error *err)
{
    TRY(file_digest_up_to(digest, file, stretch.offset, err));
    if (stretch.offset != digest->n_bytes_done || stretch.size == 0 ||
        stretch.offset + stretch.size > digest->n_bytes_wanted)
        return STATUS_OK;
    const uint64_t before = digest->value, after = stretch.digest;
    const z_off_t size = (z_off_t)stretch.size;
    digest->value = (uint64_t)adler32_combine((uLong)(before >> 32), (uLong)(after >> 32), size)
                        << 32 |
                    crc32_combine((uLong)(before & UINT32_MAX), (uLong)(after & UINT32_MAX), size);
    digest->n_bytes_done += stretch.size;
    return STATUS_OK;
}

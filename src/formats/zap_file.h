#ifndef PERIASTRON_FORMATS_ZAP_FILE_H
#define PERIASTRON_FORMATS_ZAP_FILE_H

#include "base/caller.h"
#include "model/series.h"

enum { MAX_ZAP_RANGES = 1 << 20 };

/* Reads a text table of frequency ranges: lowest and highest (Hz). It may be empty. A reversed
 * range is STATUS_BAD_VALUE, and a file that cannot be opened STATUS_UNKNOWN_INPUT. Ranges may
 * reach outside any band. On failure *zaps is zeroed. */
Status zap_list_read(ZapList *zaps, const char *path, const Caller *caller, Error *err);

/* Whole or not at all, and as BRP4 reads it. */
Status zap_list_write(const char *path, const ZapList *zaps, Error *err);

/* A list being read, in any format. Start from a zeroed one. */
typedef struct {
    ZapList list;
    size_t capacity;
} ZapDraft;

Status zap_draft_add(ZapDraft *draft, ZapRange range, Error *err);
/* Hands the list over if `status`, which it returns, is STATUS_OK. Otherwise zeroes *zaps. */
Status zap_draft_finish(ZapList *zaps, const ZapDraft *draft, Status status);

#endif

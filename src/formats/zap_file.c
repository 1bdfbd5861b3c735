#include "formats/zap_file.h"

#include "base/memory.h"
#include "formats/text_table.h"
#include "os/file.h"

#include <stdlib.h>

Status zap_draft_add(ZapDraft *draft, ZapRange range, Error *err)
{
    ZapList *list = &draft->list;
    if (list->count == MAX_ZAP_RANGES)
        return fail(err, STATUS_BAD_VALUE, "more than the limit of %d ranges", MAX_ZAP_RANGES);
    ZapRange *grown =
        grow_array(list->ranges, &draft->capacity, list->count + 1, sizeof range, err);
    if (!grown)
        return STATUS_NO_MEMORY;
    list->ranges = grown;
    grown[list->count++] = range;
    return STATUS_OK;
}

Status zap_draft_finish(ZapList *zaps, const ZapDraft *draft, Status status)
{
    *zaps = status == STATUS_OK ? draft->list : (ZapList){0};
    if (status != STATUS_OK)
        free(draft->list.ranges);
    return status;
}

static Status add_range(void *draft, const double *hz, Error *err)
{
    if (hz[0] > hz[1])
        return fail(err, STATUS_BAD_VALUE,
                    "the range is reversed: %.10g Hz is above %.10g Hz (the columns are its two "
                    "ends, not a centre and a width)",
                    hz[0], hz[1]);
    return zap_draft_add(draft, (ZapRange){hz[0], hz[1]}, err);
}

static bool starts_with_row_numbers(const ZapList *zaps)
{
    const ZapRange *ranges = zaps->ranges;
    if (zaps->count < 2 || ranges[0].low_hz > 1 || ranges[0].high_hz <= ranges[1].low_hz)
        return false;
    for (size_t i = 1; i < zaps->count; i++)
        if (ranges[i].low_hz != ranges[i - 1].low_hz + 1)
            return false;
    return true;
}

Status zap_list_read(ZapList *zaps, const char *path, const Caller *caller, Error *err)
{
    static const char *const names[] = {"lowest frequency", "highest frequency"};
    ZapDraft draft = {0};
    const TextTable table = {path, STATUS_UNKNOWN_INPUT, caller, .context = &draft};
    const Status status = text_table_read_rows(&table, names, COUNT_OF(names), add_range, err);
    if (status == STATUS_OK && starts_with_row_numbers(&draft.list))
        log_line(caller, LOG_WARN,
                 "%s: the first column seems to number the rows, but is read as frequencies, so "
                 "%g to %g Hz is zapped; if that is wrong, remove the column",
                 path, draft.list.ranges[0].low_hz, draft.list.ranges[0].high_hz);
    return zap_draft_finish(zaps, &draft, status);
}

Status zap_list_write(const char *path, const ZapList *zaps, Error *err)
{
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    for (size_t i = 0; i < zaps->count; i++)
        fprintf(file.stream, "%.10g %.10g\n", zaps->ranges[i].low_hz, zaps->ranges[i].high_hz);
    return atomic_file_commit(&file, err);
}

#include "formats/zap_file.h"

#include "base/memory.h"
#include "formats/text_table.h"

#include <stdlib.h>

static Status read_ranges(ZapList *zaps, TextTable *table, Error *err)
{
    static const char *const names[] = {"lowest frequency", "highest frequency"};
    size_t capacity = 0;
    for (;;) {
        double hz[COUNT_OF(names)];
        bool found;
        TRY(text_table_next_row(table, hz, names, COUNT_OF(names), &found, err));
        if (!found)
            return STATUS_OK;
        if (hz[0] > hz[1]) {
            error_set(err,
                      "the range is reversed: %.10g Hz is above %.10g Hz (the columns are its two "
                      "ends, not a centre and a width)",
                      hz[0], hz[1]);
            return text_table_blame(table, err);
        }
        if (zaps->count == MAX_ZAP_RANGES) {
            error_set(err, "more than the limit of %d ranges", MAX_ZAP_RANGES);
            return text_table_blame(table, err);
        }
        ZapRange *grown = grow_array(zaps->ranges, &capacity, zaps->count + 1, sizeof *grown, err);
        if (!grown)
            return STATUS_NO_MEMORY;
        zaps->ranges = grown;
        zaps->ranges[zaps->count++] = (ZapRange){hz[0], hz[1]};
    }
}

Status zap_list_read(ZapList *zaps, const char *path, const Caller *caller, Error *err)
{
    *zaps = (ZapList){0};
    TextTable *table;
    Status status = text_table_open(&table, path, caller, err);
    if (status != STATUS_OK)
        return status == STATUS_FILE ? STATUS_UNKNOWN_INPUT : status;
    status = read_ranges(zaps, table, err);
    text_table_close(table);
    if (status != STATUS_OK) {
        free(zaps->ranges);
        *zaps = (ZapList){0};
    }
    return status;
}

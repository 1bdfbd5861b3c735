#include "library/observation_results.h"

#include "clean/beam.h"
#include "telescope/describe.h"

#include <math.h>
#include <string.h>

static ColumnType type_of(const Detail *detail)
{
    static const char *const counts[] = {"samples", "channels", "bits", "beam"};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (strcmp(detail->key, counts[i]) == 0)
            return COLUMN_INTEGER;
    return detail->kind == DETAIL_TEXT   ? COLUMN_TEXT
           : detail->kind == DETAIL_FLAG ? COLUMN_INTEGER
                                         : COLUMN_REAL;
}

Status header_table_make(Table *table, const Reader *reader, Error *err)
{
    DetailList common = {0};
    describe_observation(&common, reader);
    const DetailList *own = reader_details(reader);
    const size_t count = common.count + own->count;
    const Detail *details[2 * MAX_DETAILS];
    Column columns[2 * MAX_DETAILS];
    for (size_t i = 0; i < count; i++) {
        details[i] = i < common.count ? &common.items[i] : &own->items[i - common.count];
        columns[i] = (Column){details[i]->key, .type = type_of(details[i])};
    }
    TRY(table_make(table, columns, count, 1, err));
    for (size_t i = 0; i < count; i++) {
        if (details[i]->kind == DETAIL_TEXT)
            table_put_text(table, details[i]->text);
        else
            table_put(table, details[i]->number);
    }
    return table_finish(table, err);
}

Status check_floats_fit(double n_floats, uint32_t limit_mib, const char *path, const char *remedy,
                        Error *err)
{
    const double needed_mib = ceil(n_floats * sizeof(float) / 0x1p20);
    const double allowed_mib = (double)(beam_host_limit_bytes((uint64_t)limit_mib << 20) >> 20);
    if (needed_mib <= allowed_mib)
        return STATUS_OK;
    return fail(err, STATUS_NO_MEMORY,
                "%s: the result needs %.0f MiB of memory, and the limit is %.0f MiB; %s", path,
                needed_mib, allowed_mib, remedy);
}

#include "search/checkpoint.h"

#include "base/memory.h"
#include "os/file.h"
#include "search/finalists.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* The file is a header, its records and a CRC-32 of both: see docs/reliability.md. */
enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 16 << 20 };
static const char MAGIC[8] = {'P', 'E', 'R', 'I', 'C', 'K', 'P', 'T'};

typedef struct {
    char magic[8];
    uint32_t version, n_contenders;
    uint64_t series_fingerprint;
    uint32_t bank_checksum, n_templates, n_templates_done, reserved;
    double floors[N_LEVELS];
} Header;

typedef struct {
    uint32_t template_number, index, level, reserved;
    double low, high;
} Record;

_Static_assert(sizeof(Header) == 80 && sizeof(Record) == 32, "the format has no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

SearchIdentity search_identity(const PreparedSeries *series, const Bank *bank)
{
    const size_t n_bytes = bank->count * bank_template_bytes(bank);
    return (SearchIdentity){
        .series_fingerprint = series->fingerprint,
        .bank_checksum = (uint32_t)crc32_z(0, (const Bytef *)bank->parameters, n_bytes),
        .n_templates = (uint32_t)bank->count,
        .float32_fingerprint = series->float32_fingerprint,
    };
}

static size_t record_offset(size_t record)
{
    return sizeof(Header) + record * sizeof(Record);
}

Status checkpoint_save(const char *path, const SearchIdentity *identity, const SearchState *state,
                       Error *err)
{
    const Shortlist *list = &state->shortlist;
    const size_t body_size = record_offset(list->count);
    uint8_t *bytes = allocate(body_size + sizeof(uint32_t), 1, err);
    if (!bytes)
        return STATUS_NO_MEMORY;
    Header header = {
        .version = FORMAT_VERSION,
        .n_contenders = (uint32_t)list->count,
        .series_fingerprint = identity->series_fingerprint,
        .bank_checksum = identity->bank_checksum,
        .n_templates = identity->n_templates,
        .n_templates_done = (uint32_t)state->n_templates_done,
    };
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    memcpy(header.floors, list->floors, sizeof header.floors);
    memcpy(bytes, &header, sizeof header);
    for (size_t c = 0; c < list->count; c++) {
        const Contender *from = &list->contenders[c];
        const Record record = {
            from->template_number, from->index, from->level, 0, from->low, from->high};
        memcpy(bytes + record_offset(c), &record, sizeof record);
    }
    const uint32_t checksum = (uint32_t)crc32_z(0, bytes, body_size);
    memcpy(bytes + body_size, &checksum, sizeof checksum);
    const Status status = file_write_atomically(path, bytes, body_size + sizeof checksum, err);
    free(bytes);
    return status;
}

bool checkpoint_recognise(const uint8_t *start, size_t size)
{
    return size >= sizeof MAGIC && memcmp(start, MAGIC, sizeof MAGIC) == 0;
}

static Status decode_header(Header *header, Bytes file, const char *path, Error *err)
{
    uint32_t checksum;
    if (!checkpoint_recognise(file.data, file.size))
        return fail(err, STATUS_FILE, "%s: not a Periastron checkpoint, or a damaged one", path);
    if (file.size < sizeof *header + sizeof checksum)
        return fail(err, STATUS_FILE, "%s: damaged: cut short at byte %zu", path, file.size);
    const size_t body_size = file.size - sizeof checksum;
    memcpy(header, file.data, sizeof *header);
    memcpy(&checksum, file.data + body_size, sizeof checksum);
    if (checksum != crc32_z(0, file.data, body_size))
        return fail(err, STATUS_FILE, "%s: damaged: its checksum is wrong", path);
    if (header->version != FORMAT_VERSION)
        return fail(err, STATUS_FILE, "%s: checkpoint format %u is from a later release", path,
                    header->version);
    if (body_size != record_offset(header->n_contenders) ||
        header->n_templates_done > header->n_templates)
        return fail(err, STATUS_FILE, "%s: damaged: its counts disagree", path);
    return STATUS_OK;
}

static const char *foreign_part(const Header *header, const SearchIdentity *identity)
{
    if (header->series_fingerprint >> 32 != identity->series_fingerprint >> 32)
        return "another input";
    if (header->series_fingerprint != identity->series_fingerprint)
        return "other flags or another zap list";
    if (header->bank_checksum != identity->bank_checksum ||
        header->n_templates != identity->n_templates)
        return "another bank";
    return NULL;
}

/* Release 1.0 dedispersed and whitened a telescope's series in float32, and took the checksum of
 * what came out. So its sums are a little off, and only they can tell whether the input is the
 * same. */
static bool is_from_float32(const Header *header, const SearchIdentity *identity)
{
    return identity->float32_fingerprint != 0 && header->n_contenders > 0 &&
           header->series_fingerprint != identity->series_fingerprint &&
           (uint32_t)header->series_fingerprint == identity->float32_fingerprint;
}

/* Moves a sum by far more than that release's arithmetic can have, and far less than other noise.
 */
static double loosened(double sum, uint32_t level, int direction)
{
    const double root = sqrt(sum) * (1 + 0.002 * direction) + 0.02 * sqrt(1U << level) * direction;
    return root > 0 ? root * root : 0;
}

static Status decode_state(SearchState *state, Bytes file, const char *path,
                           const SearchIdentity *identity, const Geometry *geometry, Error *err)
{
    Header header;
    TRY(decode_header(&header, file, path, err));
    state->needs_proof = is_from_float32(&header, identity);
    if (state->needs_proof)
        header.series_fingerprint = identity->series_fingerprint;
    const char *foreign = foreign_part(&header, identity);
    if (foreign)
        return fail(err, STATUS_FILE, "%s: written for %s", path, foreign);
    for (size_t c = 0; c < header.n_contenders; c++) {
        Record record;
        memcpy(&record, file.data + record_offset(c), sizeof record);
        if (record.template_number >= header.n_templates_done || record.level >= N_LEVELS ||
            !sum_is_searched(geometry, record.index, record.level) ||
            !(record.low >= 0 && record.low <= record.high && isfinite(record.high)))
            return fail(err, STATUS_FILE, "%s: damaged: candidate %zu is out of range", path, c);
        Contender contender = {record.template_number, record.index, record.level, record.low,
                               record.high};
        if (state->needs_proof) {
            contender.low = loosened(record.low, record.level, -1);
            contender.high = loosened(record.high, record.level, 1);
        }
        TRY(shortlist_add(&state->shortlist, contender, err));
    }
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        const double floor = header.floors[level];
        state->shortlist.floors[level] =
            fmax(state->shortlist.floors[level],
                 state->needs_proof ? loosened(floor, level, -1) : floor);
    }
    state->n_templates_done = header.n_templates_done;
    return STATUS_OK;
}

Status checkpoint_load(SearchState *state, const char *path, const SearchIdentity *identity,
                       const Geometry *geometry, Error *err)
{
    Bytes file;
    TRY(file_read_all(&file, path, MAX_FILE_BYTES, err));
    const Status status = decode_state(state, file, path, identity, geometry, err);
    free(file.data);
    return status;
}

Status checkpoint_prove(SearchState *state, const char *path, const PreparedSeries *series,
                        const Caller *caller, Error *err)
{
    FinalistRound round = {.n_templates = 1, .screen_was_wrong = state->shortlist.count == 0};
    while (round.n_templates > 0 && !round.screen_was_wrong)
        TRY(finalists_refine(&round, &state->shortlist, series, caller, err));
    return round.screen_was_wrong ? fail(err, STATUS_FILE, "%s: written for another input", path)
                                  : STATUS_OK;
}

Status checkpoint_check(const char *path, const PreparedSeries *series, const Bank *bank,
                        const Caller *caller, Error *err)
{
    const SearchIdentity identity = search_identity(series, bank);
    SearchState state = {
        .shortlist = shortlist_make(bank, series->settings.false_alarm, series->geometry.n_bins)};
    Status status = checkpoint_load(&state, path, &identity, &series->geometry, err);
    if (status == STATUS_OK && state.needs_proof)
        status = checkpoint_prove(&state, path, series, caller, err);
    shortlist_free(&state.shortlist);
    return status;
}

Status checkpoint_describe(CheckpointFacts *facts, const char *path, Error *err)
{
    Bytes file;
    Header header;
    TRY(file_read_all(&file, path, MAX_FILE_BYTES, err));
    const Status status = decode_header(&header, file, path, err);
    free(file.data);
    TRY(status);
    *facts = (CheckpointFacts){
        .version = header.version,
        .identity = {header.series_fingerprint, header.bank_checksum, header.n_templates, 0},
        .n_templates_done = header.n_templates_done,
        .n_contenders = header.n_contenders,
    };
    return STATUS_OK;
}

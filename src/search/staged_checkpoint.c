#include "search/staged_checkpoint.h"

#include "base/memory.h"
#include "os/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    FORMAT_VERSION = 1,
    HEADER_BYTES = offsetof(StagedState, finalists),
    MAX_FILE_BYTES = 16 << 20
};
static const char MAGIC[8] = {'P', 'E', 'R', 'I', 'S', 'T', 'A', 'G'};

_Static_assert(HEADER_BYTES == 40 && sizeof(Finalist) == 56, "the format has no padding");

static uint32_t checksum_of(uint32_t before, const void *data, size_t size)
{
    return (uint32_t)crc32_z(before, data, size);
}

uint32_t staged_request_checksum(const StagedRequest *request)
{
    const OrbitSpace *space = &request->space;
    const double values[] = {space->min_period_s,     space->max_period_s, space->pulsar_mass,
                             space->companion_mass,   space->alpha,        space->max_eccentricity,
                             request->is_space_alone, request->depth};
    return checksum_of(0, values, sizeof values);
}

void staged_state_begin(StagedState *state, uint64_t series_fingerprint, const StagedPlan *plan)
{
    memcpy(state->magic, MAGIC, sizeof MAGIC);
    state->series_fingerprint = series_fingerprint;
    state->version = FORMAT_VERSION;
    /* With the stretches, so that a release which plans otherwise starts again. */
    state->plan_checksum = staged_request_checksum(&plan->request);
    for (const Stretch *at = plan->stretches; at < plan->stretches + plan->n_stretches; at++) {
        const uint32_t shape[] = {at->sweep, at->n_tiles, at->n_templates, at->n_seeds};
        state->plan_checksum = checksum_of(state->plan_checksum, shape, sizeof shape);
    }
    state->n_points = plan->channels.n_points;
    state->n_stretches = (uint32_t)plan->n_stretches;
    state->n_done = state->n_finalists = 0;
}

static int best_first(const void *left, const void *right)
{
    const Finalist *a = left, *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score)
                                : memcmp(a, b, offsetof(Finalist, score));
}

void staged_state_add(StagedState *state, const Finalist *finalists, size_t count)
{
    memcpy(state->finalists + state->n_finalists, finalists, count * sizeof *finalists);
    qsort(state->finalists, state->n_finalists + count, sizeof *finalists, best_first);
    state->n_finalists = (uint32_t)MIN(state->n_finalists + count, MOST_FINALISTS);
    state->n_done++;
}

Status staged_checkpoint_save(const char *path, const StagedState *state, Error *err)
{
    const size_t size = HEADER_BYTES + state->n_finalists * sizeof(Finalist);
    const uint32_t checksum = checksum_of(0, state, size);
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    fwrite(state, 1, size, file.stream);
    fwrite(&checksum, sizeof checksum, 1, file.stream);
    return atomic_file_commit(&file, err);
}

bool staged_checkpoint_recognise(const uint8_t *start, size_t size)
{
    return size >= sizeof MAGIC && memcmp(start, MAGIC, sizeof MAGIC) == 0;
}

static bool is_in_range(const Finalist *finalist, uint32_t n_points)
{
    return isfinite(finalist->score) && finalist->survivor.bin >= 0 &&
           finalist->n_points >= SEED_POINTS && finalist->n_points <= n_points &&
           n_points % finalist->n_points == 0 &&
           finalist->survivor.first_point <= n_points - finalist->n_points;
}

/* Returns the file's fault, or NULL. */
static const char *decode(StagedState *state, Bytes file)
{
    uint32_t checksum;
    if (file.size < HEADER_BYTES + sizeof checksum ||
        !staged_checkpoint_recognise(file.data, file.size))
        return "not one of a search in stages, or a damaged one";
    const size_t size = file.size - sizeof checksum;
    memcpy(&checksum, file.data + size, sizeof checksum);
    if (checksum != checksum_of(0, file.data, size))
        return "damaged: its checksum is wrong";
    memcpy(state, file.data, MIN(size, sizeof *state));
    if (state->version != FORMAT_VERSION)
        return "its format is from a later release";
    if (state->n_done > state->n_stretches || state->n_finalists > MOST_FINALISTS ||
        size != HEADER_BYTES + state->n_finalists * sizeof(Finalist))
        return "damaged: its counts disagree";
    for (size_t i = 0; i < state->n_finalists; i++)
        if (!is_in_range(&state->finalists[i], state->n_points))
            return "damaged: a candidate is out of range";
    return NULL;
}

Status staged_checkpoint_read(StagedState **state, const char *path, Error *err)
{
    Bytes file;
    *state = NULL;
    TRY(file_read_all(&file, path, MAX_FILE_BYTES, err));
    StagedState *found = allocate(1, sizeof *found, err);
    const char *fault = found ? decode(found, file) : NULL;
    free(file.data);
    if (fault) {
        free(found);
        return fail(err, STATUS_FILE, "%s: %s", path, fault);
    }
    *state = found;
    return found ? STATUS_OK : STATUS_NO_MEMORY;
}

Status staged_checkpoint_load(StagedState *state, const char *path, Error *err)
{
    StagedState *found;
    TRY(staged_checkpoint_read(&found, path, err));
    const bool is_own = memcmp(found, state, offsetof(StagedState, n_done)) == 0;
    if (is_own)
        *state = *found;
    free(found);
    return is_own ? STATUS_OK
                  : fail(err, STATUS_FILE,
                         "%s: written for another input, other flags or another release", path);
}

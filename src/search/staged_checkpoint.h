#ifndef PERIASTRON_SEARCH_STAGED_CHECKPOINT_H
#define PERIASTRON_SEARCH_STAGED_CHECKPOINT_H

#include "staged/climb.h"

enum { MOST_FINALISTS = 2048 };

/* How far a search in stages has come. Its checkpoint is these bytes, up to the last finalist, and
 * their CRC-32. */
typedef struct {
    char magic[8];
    uint64_t series_fingerprint;
    uint32_t version, plan_checksum, n_points, n_stretches, n_done, n_finalists;
    Finalist finalists[MOST_FINALISTS + STRETCH_FINALISTS]; /* Best first. */
} StagedState;

uint32_t staged_request_checksum(const StagedRequest *request);

void staged_state_begin(StagedState *state, uint64_t series_fingerprint, const StagedPlan *plan);
/* Counts a stretch as done, with these finalists. */
void staged_state_add(StagedState *state, const Finalist *finalists, size_t count);

Status staged_checkpoint_save(const char *path, const StagedState *state, Error *err);
/* For a state that has just begun. A damaged or foreign checkpoint is STATUS_FILE, and leaves the
 * state as it was. */
Status staged_checkpoint_load(StagedState *state, const char *path, Error *err);

/* Whether a file that starts with these bytes means to be such a checkpoint. */
bool staged_checkpoint_recognise(const uint8_t *start, size_t size);
/* Checks one without the search it belongs to. The state is for free(). */
Status staged_checkpoint_read(StagedState **state, const char *path, Error *err);

#endif

#ifndef PERIASTRON_SEARCH_CHECKPOINT_H
#define PERIASTRON_SEARCH_CHECKPOINT_H

#include "model/shortlist.h"
#include "search/prepared.h"

/* How far a search has come. No engine's state is in it, so any engine can go on from it. */
typedef struct {
    Shortlist shortlist;
    size_t n_templates_done;
    bool needs_proof; /* It may be another input's, unless its contenders bear recomputing. */
} SearchState;

/* What a checkpoint is tied to. */
typedef struct {
    uint64_t series_fingerprint;
    uint32_t bank_checksum, n_templates;
    uint32_t float32_fingerprint; /* Not stored. */
} SearchIdentity;

SearchIdentity search_identity(const PreparedSeries *series, const Bank *bank);

Status checkpoint_save(const char *path, const SearchIdentity *identity, const SearchState *state,
                       Error *err);

/* Fills a fresh state from the file. A damaged or foreign checkpoint is STATUS_FILE, and after any
 * failure the state must be made afresh. */
Status checkpoint_load(SearchState *state, const char *path, const SearchIdentity *identity,
                       const Geometry *geometry, Error *err);

/* Recomputes the contenders of a state that needs proof. STATUS_FILE if they are another input's.
 */
Status checkpoint_prove(SearchState *state, const char *path, const PreparedSeries *series,
                        const Caller *caller, Error *err);

/* STATUS_FILE unless a search of this series, which is on the host, would resume from the file. */
Status checkpoint_check(const char *path, const PreparedSeries *series, const Bank *bank,
                        const Caller *caller, Error *err);

typedef struct {
    uint32_t version;
    SearchIdentity identity;
    uint32_t n_templates_done, n_contenders;
} CheckpointFacts;

/* Whether a file that starts with these bytes means to be a checkpoint. */
bool checkpoint_recognise(const uint8_t *start, size_t size);

/* Checks a checkpoint without the search it belongs to. */
Status checkpoint_describe(CheckpointFacts *facts, const char *path, Error *err);

#endif

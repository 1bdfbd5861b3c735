#include "scratch_file.h"
#include "search/checkpoint.h"

#include <string.h>
#include <zlib.h>

enum { BANK_SIZE = 64 };

/* Whatever is accepted must be safe to go on from. */
static void resume_from(const char *path, const SearchIdentity *identity)
{
    static float zeros[BANK_SIZE * MAX_ORBIT_PARAMETERS];
    static const Bank bank = {.parameters = zeros, .count = BANK_SIZE};
    static const Geometry geometry = {.n_bins = 1 << 20, .edge = 10, .top = 60000, .end = 960000};
    SearchState state = {.shortlist = shortlist_make(&bank, 0.04, geometry.n_bins)};
    Error err;
    if (checkpoint_load(&state, path, identity, &geometry, &err) == STATUS_OK) {
        REQUIRE(state.n_templates_done <= identity->n_templates);
        shortlist_prune(&state.shortlist);
        for (size_t c = 0; c < state.shortlist.count; c++)
            REQUIRE(state.shortlist.contenders[c].index < geometry.end);
        RowList rows;
        shortlist_rows(&rows, &state.shortlist, 100);
    }
    shortlist_free(&state.shortlist);
}

/* The checksum is put right, or nothing behind it would ever be reached. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *mended = malloc(size + 1);
    REQUIRE(mended);
    memcpy(mended, data, size);
    if (size >= sizeof(uint32_t)) {
        const uint32_t checksum = (uint32_t)crc32_z(0, data, size - sizeof checksum);
        memcpy(mended + size - sizeof checksum, &checksum, sizeof checksum);
    }
    const char *path = scratch_file(".checkpoint", mended, size);
    CheckpointFacts facts;
    Error err;
    if (checkpoint_describe(&facts, path, &err) == STATUS_OK) {
        facts.identity.n_templates = MIN(facts.identity.n_templates, BANK_SIZE);
        resume_from(path, &facts.identity);
    }
    remove(path);
    free(mended);
    return 0;
}

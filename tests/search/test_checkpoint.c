#include "check.h"
#include "os/file.h"
#include "os/process.h"
#include "search/checkpoint.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { N_TEMPLATES = 9, N_DONE = 7 };

static const SearchIdentity identity = {0x1122334455667788, 0xABCD, N_TEMPLATES, 0};
static float zeros[N_TEMPLATES * MAX_ORBIT_PARAMETERS];
static const Bank bank = {.parameters = zeros, .count = N_TEMPLATES};
static const Geometry geometry = {.n_bins = 8193, .edge = 10, .top = 500, .end = 8000};

static SearchState fresh_state(void)
{
    return (SearchState){.shortlist = shortlist_make(&bank, 0.04, geometry.n_bins)};
}

static SearchState made_up_state(size_t n_contenders)
{
    SearchState state = fresh_state();
    state.n_templates_done = N_DONE;
    state.shortlist.floors[1] = 40;
    while (state.shortlist.count < n_contenders) {
        const uint32_t level = test_random() % N_LEVELS, spin = 20 + test_random() % 400;
        const double low = test_uniform(100, 200);
        const Contender contender = {test_random() % N_DONE, spin << level, level, low, low + 0.5};
        CHECK_OK(shortlist_add(&state.shortlist, contender, &test_error));
    }
    return state;
}

static Bytes saved_bytes(const SearchState *state)
{
    char path[64];
    Bytes file;
    snprintf(path, sizeof path, "%s/periastron-checkpoint-%ld", P_tmpdir, process_id());
    CHECK_OK(checkpoint_save(path, &identity, state, &test_error));
    CHECK_OK(file_read_all(&file, path, 1 << 20, &test_error));
    CHECK_OK(file_remove(path, &test_error));
    return file;
}

/* Through a file in memory, since there are many. */
static Status load_bytes(SearchState *state, const uint8_t *data, size_t size,
                         const SearchIdentity *expected)
{
    const int file = memfd_create("checkpoint", 0);
    CHECK(file >= 0 && write(file, data, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    *state = fresh_state();
    const Status status = checkpoint_load(state, path, expected, &geometry, &test_error);
    close(file);
    return status;
}

static void check_refused(const uint8_t *data, size_t size, const SearchIdentity *expected,
                          const char *words)
{
    SearchState state;
    CHECK(load_bytes(&state, data, size, expected) == STATUS_FILE);
    CHECK_THAT(strstr(test_error.text, words), "%s", test_error.text);
    shortlist_free(&state.shortlist);
}

TEST(checkpoint_comes_back_whole_and_only_to_its_own_search)
{
    SearchState state = made_up_state(50), loaded;
    const Bytes file = saved_bytes(&state);
    CHECK_OK(load_bytes(&loaded, file.data, file.size, &identity));
    const Bytes again = saved_bytes(&loaded);
    CHECK(loaded.n_templates_done == N_DONE && loaded.shortlist.count == 50);
    CHECK(again.size == file.size && memcmp(again.data, file.data, file.size) == 0);

    SearchIdentity others[] = {identity, identity, identity, identity};
    others[0].series_fingerprint ^= 1ULL << 40;
    others[1].series_fingerprint ^= 1;
    others[2].bank_checksum++;
    others[3].n_templates++;
    const char *const words[] = {"another input", "other flags", "another bank", "another bank"};
    for (size_t o = 0; o < COUNT_OF(others); o++)
        check_refused(file.data, file.size, &others[o], words[o]);
    free(file.data);
    free(again.data);
    shortlist_free(&state.shortlist);
    shortlist_free(&loaded.shortlist);
}

static void damage_everywhere(size_t n_contenders)
{
    SearchState state = made_up_state(n_contenders);
    const Bytes file = saved_bytes(&state);
    for (size_t offset = 0; offset < file.size; offset++) {
        check_refused(file.data, offset, &identity, "damaged");
        for (unsigned bit = 0; bit < 8; bit++) {
            file.data[offset] ^= (uint8_t)(1U << bit);
            check_refused(file.data, file.size, &identity, "damaged");
            file.data[offset] ^= (uint8_t)(1U << bit);
        }
    }
    check_refused(file.data, file.size + 1, &identity, "damaged");
    free(file.data);
    shortlist_free(&state.shortlist);
}

TEST(checkpoint_cut_or_flipped_anywhere_is_refused)
{
    damage_everywhere(4);
}

TEST(long_checkpoint_of_a_full_list_cut_or_flipped_anywhere_is_refused)
{
    damage_everywhere(200);
}

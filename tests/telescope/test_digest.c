#include "check.h"
#include "telescope/digest.h"

static size_t random_size(size_t most)
{
    const size_t size = test_random() % 4 == 0 ? test_random() % 3 : test_random() % 70000;
    return MIN(size, most);
}

TEST(digest_of_any_pieces_is_that_of_the_whole)
{
    enum { SIZE = 300007 };
    uint8_t *bytes = test_memory(SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (uint8_t)test_random();
    const uint64_t whole = digest_bytes(0, bytes, SIZE);
    for (int round = 0; round < 20; round++) {
        uint64_t digest = 0;
        for (size_t at = 0, size; at < SIZE; at += size)
            digest = digest_bytes(digest, bytes + at, size = random_size(SIZE - at));
        CHECK(digest == whole);
    }
    bytes[SIZE / 2] ^= 1;
    const uint64_t change = digest_bytes(0, bytes, SIZE) ^ whole;
    CHECK(change >> 32 != 0 && (change & UINT32_MAX) != 0);
}

TEST(digest_of_a_file_is_the_same_whatever_stretches_were_read)
{
    InputFile file;
    CHECK_OK(input_file_open(&file, "testdata/wapp/sim_3lev.wapp", &test_error));
    const size_t n_bytes = (size_t)MIN(file.size, 400000);
    uint8_t *bytes = test_memory(n_bytes, 1);
    CHECK_OK(input_file_read(&file, 0, bytes, n_bytes, &test_error));
    for (int round = 0; round < 40; round++) {
        FileDigest digest = {.n_bytes_wanted = n_bytes};
        /* In the odd rounds the stretches also overlap, leave gaps and go back. */
        for (size_t at = 0, size, n_left = 12; n_left > 0; n_left--, at += size) {
            if (round % 2 && test_random() % 2)
                at = test_random() % n_bytes;
            size = random_size(n_bytes - at);
            CHECK_OK(
                file_digest_add(&digest, &file, digest_stretch(at, bytes + at, size), &test_error));
            CHECK(digest.value == digest_bytes(0, bytes, (size_t)digest.n_bytes_done));
        }
        CHECK_OK(file_digest_up_to(&digest, &file, n_bytes, &test_error));
        CHECK(digest.n_bytes_done == n_bytes && digest.value == digest_bytes(0, bytes, n_bytes));
    }
    input_file_close(&file);
}

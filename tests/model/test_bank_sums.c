#include "check.h"
#include "model/bank.h"
#include "search/checkpoint.h"
#include "telescope/digest.h"

/* The values are those that release 1.0 writes into checkpoints and survey folders. */
TEST(bank_sums_of_circular_templates_are_those_of_release_1_0)
{
    const double rows[][3] = {{1000, 0, 0},      {400, 0.2, 0.7}, {400, 0.2, 0.7},
                              {410, -0.21, 3.9}, {50, 0, 1},      {700, 0.1, -2}};
    Bank bank = {0};
    for (size_t r = 0; r < COUNT_OF(rows); r++) {
        const Template orbit = template_make(DELAY_CIRCULAR, rows[r]);
        CHECK_OK(bank_add(&bank, &orbit, &test_error));
    }
    CHECK(bank_template_bytes(&bank) == 12);
    CHECK(search_identity(&(PreparedSeries){0}, &bank).bank_checksum == 0x4cfcaaf7);
    CHECK(digest_bytes(0, bank.parameters, bank.count * bank_template_bytes(&bank)) ==
          0x68d012404cfcaaf7);
    bank_free(&bank);
}

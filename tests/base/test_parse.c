#include "base/parse.h"
#include "check.h"

#include <string.h>

TEST(parse_colon_list_needs_each_number)
{
    double values[3];
    const char *rest = parse_colon_list(values, COUNT_OF(values), "1.5:-2e3:7,8");
    CHECK(rest && strcmp(rest, ",8") == 0);
    CHECK(values[0] == 1.5 && values[1] == -2000 && values[2] == 7);
    static const char *const malformed[] = {"", "1:2", "1:2:", "1::3", ":2:3", "1,5:2:3", "1:x:3"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        CHECK_THAT(!parse_colon_list(values, COUNT_OF(values), malformed[i]), "took '%s'",
                   malformed[i]);
}

#include "check.h"
#include "cli/console.h"

#include <string.h>

TEST(log_replaces_control_characters_and_nothing_else)
{
    static const char *const cases[][2] = {
        {"a\033[2J\r\177z", "a?[2J??z"},
        {"two\nlines", "two\n------> lines"},
        {"\u00A0\xC2\x80\xC2\x85\xC2\x9B\xC2\x9F.", "\u00A0????."},
        {"\u00B5s \u00DF \u0100 \u20AC \U0001F52D", "\u00B5s \u00DF \u0100 \u20AC \U0001F52D"},
        {"cut short \xC2", "cut short ?"},
        {"raw \x9B, overlong \xC0\x8A, \u2028", "raw ?, overlong ?"
                                                "?, ?"},
    };
    char entry[64];
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        console_tidy(entry, sizeof entry, cases[c][0]);
        CHECK_THAT(strcmp(entry, cases[c][1]) == 0, "case %zu gave '%s'", c, entry);
    }
}

#include "base/log.h"
#include "check.h"

#include <stdio.h>
#include <string.h>

enum { ENTRY_BYTES = 64 };

static void keep_entry(void *entry, LogLevel level, const char *text)
{
    CHECK(level == LOG_WARN);
    snprintf(entry, ENTRY_BYTES, "%s", text);
}

TEST(log_replaces_control_characters_and_nothing_else)
{
    static const char *const cases[][2] = {
        {"a\033[2J\r\177z", "a?[2J??z"},
        {"two\nlines", "two\n------> lines"},
        {"\u00A0\xC2\x80\xC2\x85\xC2\x9B\xC2\x9F.", "\u00A0????."},
        {"\u00B5s \u00DF \u0100 \u20AC \U0001F52D", "\u00B5s \u00DF \u0100 \u20AC \U0001F52D"},
        {"cut short \xC2", "cut short \xC2"},
    };
    char entry[ENTRY_BYTES];
    log_divert(keep_entry, entry);
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        log_line(LOG_WARN, "%s", cases[c][0]);
        CHECK_THAT(strcmp(entry, cases[c][1]) == 0, "case %zu gave '%s'", c, entry);
    }
    log_divert(NULL, NULL);
}

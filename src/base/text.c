#include "base/text.h"

#include "base/memory.h"

#include <string.h>
#include <unicode/utf8.h> /* Only macros, so ICU is not linked. */

uint32_t text_take_character(const char **text)
{
    enum { ENDS_AT_NUL = -1 };
    int32_t n_bytes = 0;
    UChar32 character;
    U8_NEXT_OR_FFFD((const uint8_t *)*text, n_bytes, ENDS_AT_NUL, character);
    *text += n_bytes;
    return (uint32_t)character;
}

bool character_is_printable(uint32_t character)
{
    const bool is_control = character < 0x20 || (character >= 0x7F && character < 0xA0);
    const bool changes_layout = (character >= 0x2028 && character <= 0x202E) ||
                                (character >= 0x2066 && character <= 0x2069);
    return !is_control && !changes_layout && character != REPLACEMENT_CHARACTER;
}

char *text_repair(const char *text, Error *err)
{
    uint8_t *copy = allocate(strlen(text) + 1, U8_LENGTH(REPLACEMENT_CHARACTER), err);
    for (size_t n_bytes = 0; copy && *text;) {
        const uint32_t character = text_take_character(&text);
        U8_APPEND_UNSAFE(copy, n_bytes, character);
    }
    return (char *)copy;
}

char *text_skip_order_mark(char *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

char *text_take_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\r\n");
    *text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return line;
}

char *text_trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    text[length] = '\0';
    return text;
}

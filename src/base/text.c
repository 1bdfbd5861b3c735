#include "base/text.h"

#include <unicode/utf8.h> /* Only a macro, so ICU is not linked. */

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

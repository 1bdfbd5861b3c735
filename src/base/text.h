#ifndef PERIASTRON_BASE_TEXT_H
#define PERIASTRON_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>

/* Text is meant to be UTF-8, but a file's name or header may hold any bytes. */

enum { REPLACEMENT_CHARACTER = 0xFFFD };

/* Moves *text, which must not be at its NUL, past one character. Bytes that are no character give
 * REPLACEMENT_CHARACTER. */
uint32_t text_take_character(const char **text);

/* False for what could steer a terminal, break a line or turn the direction of writing, and for
 * REPLACEMENT_CHARACTER. */
bool character_is_printable(uint32_t character);

#endif

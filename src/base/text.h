#ifndef PERIASTRON_BASE_TEXT_H
#define PERIASTRON_BASE_TEXT_H

#include "base/status.h"

/* Text is meant to be UTF-8, but a file's name or header may hold any bytes. */

enum { REPLACEMENT_CHARACTER = 0xFFFD };

/* Moves *text, which must not be at its NUL, past one character. Bytes that are no character give
 * REPLACEMENT_CHARACTER. */
uint32_t text_take_character(const char **text);

/* False for what could steer a terminal, break a line or turn the direction of writing, and for
 * REPLACEMENT_CHARACTER. */
bool character_is_printable(uint32_t character);

/* A copy that is valid UTF-8, released with free(). NULL if memory runs out. */
char *text_repair(const char *text, Error *err);

/* Returns the text after the byte order mark with which some editors start a file. */
char *text_skip_order_mark(char *text);

/* Cuts off the first line, and moves *text past its LF, CR LF or CR, if it has one. */
char *text_take_line(char **text);

/* Cuts off the blanks and tabs at both ends. */
char *text_trim(char *text);

#endif

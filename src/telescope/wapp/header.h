#ifndef PERIASTRON_TELESCOPE_WAPP_HEADER_H
#define PERIASTRON_TELESCOPE_WAPP_HEADER_H

#include "telescope/data_file.h"

/* A WAPP file starts with the C declaration of its binary header, a NUL, and that header. Fields
 * move between versions, so they are found by name. */

#define WAPP_STRUCT_NAME "struct WAPP_HEADER"

typedef struct WappField WappField;

typedef struct {
    char *text; /* The start of the file; the fields' names point into it. */
    const uint8_t *record;
    size_t record_bytes, data_offset;
    WappField *fields;
    size_t n_fields, field_capacity;
} WappHeader;

/* Free the header whether or not this succeeds. */
Status wapp_header_read(WappHeader *header, const InputFile *input, Error *err);
void wapp_header_free(WappHeader *header);

bool wapp_header_has(const WappHeader *header, const char *name);

/* Element `index` of a field of any type; 0 if there is none. */
double wapp_header_element(const WappHeader *header, const char *name, size_t index);
double wapp_header_number(const WappHeader *header, const char *name);

/* Empty if there is no such field. */
void wapp_header_text(char text[OBSERVATION_TEXT_SIZE], const WappHeader *header, const char *name);

#endif

#include "telescope/wapp/header.h"

#include "base/memory.h"
#include "telescope/samples.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER_BYTES = 1 << 18 }; /* Text and record; real ones take 12 kB at most. */

static const char BLANKS[] = " \t\r\n\f\v";

typedef enum { SIGNED_FIELD, UNSIGNED_FIELD, REAL_FIELD } FieldKind;

struct WappField {
    const char *name;
    FieldKind kind;
    size_t offset, element_bytes, count;
};

/* As on the i386 machines that wrote the files. */
static const struct {
    const char *name;
    size_t bytes;
} types[] = {
    {"char", 1},     {"short", 2},     {"short int", 2},     {"int", 4},   {"long", 4},
    {"long int", 4}, {"long long", 8}, {"long long int", 8}, {"float", 4}, {"double", 8},
};

/* Blanks out comments and preprocessor lines. */
static void strip_text(char *text)
{
    for (char *c = text; *c;) {
        size_t length = 0;
        if (c[0] == '/' && c[1] == '*') {
            const char *end = strstr(c + 2, "*/");
            length = end ? (size_t)(end + 2 - c) : strlen(c);
        } else if (c[0] == '/' && c[1] == '/') {
            length = strcspn(c, "\r\n");
        }
        memset(c, ' ', length);
        c += MAX(length, 1);
    }
    for (char *c = text; (c = strchr(c, '#')) != NULL;)
        memset(c, ' ', strcspn(c, "\r\n"));
}

/* Leaves single blanks between the words, and none around them. */
static void squeeze(char *text)
{
    char *out = text;
    for (const char *in = text + strspn(text, BLANKS); *in; in += strspn(in, BLANKS)) {
        const size_t length = strcspn(in, BLANKS);
        if (out != text)
            *out++ = ' ';
        memmove(out, in, length);
        out += length;
        in += length;
    }
    *out = '\0';
}

/* Takes `[count]` off the end of a statement. Returns 0 if it is malformed. */
static size_t cut_count(char *statement)
{
    char *bracket = strchr(statement, '['), *end;
    if (!bracket)
        return 1;
    const long count = strtol(bracket + 1, &end, 10);
    if (count < 1 || count > MAX_HEADER_BYTES || strcmp(end + (*end == ' '), "]") != 0)
        return 0;
    *bracket = '\0';
    squeeze(statement);
    return (size_t)count;
}

/* Reads `type name` or `type name[count]`. */
static bool parse_field(WappField *field, char *statement)
{
    static const char prefix[] = "unsigned ";
    field->count = cut_count(statement);
    const bool is_unsigned = strncmp(statement, prefix, strlen(prefix)) == 0;
    const char *type = statement + (is_unsigned ? strlen(prefix) : 0), *blank = strrchr(type, ' ');
    if (field->count == 0 || !blank || strpbrk(blank, ",*:"))
        return false;
    field->name = blank + 1;
    field->kind = *type == 'f' || *type == 'd' ? REAL_FIELD
                  : is_unsigned                ? UNSIGNED_FIELD
                                               : SIGNED_FIELD;
    const size_t length = (size_t)(blank - type);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strlen(types[i].name) == length && strncmp(types[i].name, type, length) == 0) {
            field->element_bytes = types[i].bytes;
            return true;
        }
    }
    return false;
}

static Status parse_declaration(WappHeader *header, const char *path, Error *err)
{
    strip_text(header->text);
    squeeze(header->text);
    char *name = strstr(header->text, WAPP_STRUCT_NAME);
    char *body = name ? strchr(name, '{') : NULL, *end = body ? strchr(body, '}') : NULL;
    if (!end)
        return fail(err, STATUS_FILE, "%s: the header's text has no whole " WAPP_STRUCT_NAME, path);
    *end = '\0';
    char *rest;
    for (char *statement = strtok_r(body + 1, ";", &rest); statement;
         statement = strtok_r(NULL, ";", &rest)) {
        squeeze(statement);
        if (*statement == '\0')
            continue;
        WappField field = {.offset = header->record_bytes};
        if (!parse_field(&field, statement))
            return fail(err, STATUS_FILE, "%s: the header declares '%.80s', whose size is unknown",
                        path, statement);
        WappField *grown = grow_array(header->fields, &header->field_capacity, header->n_fields + 1,
                                      sizeof field, err);
        if (!grown)
            return STATUS_NO_MEMORY;
        header->fields = grown;
        grown[header->n_fields++] = field;
        header->record_bytes += field.count * field.element_bytes;
    }
    return STATUS_OK;
}

Status wapp_header_read(WappHeader *header, const InputFile *input, Error *err)
{
    const size_t size = (size_t)MIN(input->size, MAX_HEADER_BYTES);
    *header = (WappHeader){.text = allocate(size + 1, 1, err)};
    if (!header->text)
        return STATUS_NO_MEMORY;
    TRY(input_file_read(input, 0, header->text, size, err));
    const size_t text_bytes = strlen(header->text) + 1;
    if (text_bytes > size)
        return fail(err, STATUS_FILE, "%s: the header is cut: its text does not end in %zu bytes",
                    input->path, size);
    TRY(parse_declaration(header, input->path, err));
    header->record = (const uint8_t *)header->text + text_bytes;
    header->data_offset = text_bytes + header->record_bytes;
    if (header->data_offset > size)
        return fail(err, STATUS_FILE, "%s: the header is cut: it needs %zu bytes, and has %zu",
                    input->path, header->data_offset, size);
    return STATUS_OK;
}

void wapp_header_free(WappHeader *header)
{
    free(header->text);
    free(header->fields);
    *header = (WappHeader){0};
}

static const WappField *find(const WappHeader *header, const char *name)
{
    for (size_t i = 0; i < header->n_fields; i++) {
        if (strcmp(header->fields[i].name, name) == 0)
            return &header->fields[i];
    }
    return NULL;
}

bool wapp_header_has(const WappHeader *header, const char *name)
{
    return find(header, name) != NULL;
}

double wapp_header_element(const WappHeader *header, const char *name, size_t index)
{
    const WappField *field = find(header, name);
    if (!field || index >= field->count)
        return 0;
    const uint8_t *bytes = header->record + field->offset + index * field->element_bytes;
    if (field->kind == REAL_FIELD)
        return bytes_to_real(bytes, field->element_bytes, false);
    if (field->kind == UNSIGNED_FIELD)
        return (double)bytes_to_unsigned(bytes, field->element_bytes, false);
    return (double)bytes_to_signed(bytes, field->element_bytes, false);
}

double wapp_header_number(const WappHeader *header, const char *name)
{
    return wapp_header_element(header, name, 0);
}

void wapp_header_text(char text[OBSERVATION_TEXT_SIZE], const WappHeader *header, const char *name)
{
    const WappField *field = find(header, name);
    text[0] = '\0';
    if (field)
        observation_text_set(text, (const char *)header->record + field->offset, field->count);
}

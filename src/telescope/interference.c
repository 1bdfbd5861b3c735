#include "telescope/interference.h"

#include "base/parse.h"
#include "formats/text_table.h"
#include "formats/zap_file.h"
#include "os/path.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MAX_WORDS = 5, MAX_TITLE_ROWS = 3 };
static const double MAX_HZ = 1e12;
static const char SEPARATORS[] = " \t,;\"";

const char *const zap_format_names[N_ZAP_FORMATS] = {[ZAP_RANGES] = "zap",
                                                     [ZAP_ZAPLIST] = "zaplist",
                                                     [ZAP_BIRDS] = "birds",
                                                     [ZAP_PEASOUP] = "peasoup"};

/* A line of interference and its harmonics. */
typedef struct {
    double frequency_hz, width_hz;
    uint32_t n_harmonics, width_grows;
} Bird;

typedef struct {
    ZapFormat format;
    double min_width_hz;
    ZapDraft zaps;
    unsigned n_titles, n_pulsars;
} ListReader;

ZapFormat interference_format_of(const char *path)
{
    if (path_has_extension(path, ".zaplist"))
        return ZAP_ZAPLIST;
    if (path_has_extension(path, ".birds"))
        return ZAP_BIRDS;
    return path_has_extension(path, ".zap") ? ZAP_RANGES : ZAP_BY_EXTENSION;
}

/* As in "60,5 0,1": commas within some numbers, and something else between them. */
static bool has_decimal_comma(const char *line)
{
    bool comma_within = false, other_between = false;
    for (const char *c = line; *c; c++) {
        const size_t length = strspn(c + 1, SEPARATORS);
        if (!isdigit((unsigned char)*c) || length == 0 || !isdigit((unsigned char)c[1 + length]))
            continue;
        if (length == 1 && c[1] == ',')
            comma_within = true;
        else
            other_between = true;
    }
    return comma_within && other_between;
}

static size_t split(char *words[MAX_WORDS], char *line)
{
    size_t count = 0;
    char *rest;
    for (char *word = strtok_r(line, SEPARATORS, &rest); word && count < MAX_WORDS;
         word = strtok_r(NULL, SEPARATORS, &rest))
        words[count++] = word;
    return count;
}

static bool is_word(const char *text)
{
    const char *end;
    (void)parse_leading_real(text, &end);
    return *end != '\0' && isalpha((unsigned char)*text);
}

static Status parse_bird(Bird *bird, char **words, size_t n_words, ZapFormat format, Error *err)
{
    *bird = (Bird){.n_harmonics = 1};
    if (n_words < 2)
        return fail(err, STATUS_BAD_VALUE, "a frequency and a width are needed");
    TRY(parse_real(&bird->frequency_hz, words[0], "frequency", 0, MAX_HZ, err));
    TRY(parse_real(&bird->width_hz, words[1], "width", 0, MAX_HZ, err));
    if (format == ZAP_PEASOUP)
        bird->width_hz *= 2;
    if (format == ZAP_BIRDS && n_words > 2)
        TRY(parse_count(&bird->n_harmonics, words[2], "harmonics", 1, MAX_ZAP_RANGES, err));
    if (format == ZAP_BIRDS && n_words > 3)
        TRY(parse_count(&bird->width_grows, words[3], "grow", 0, 1, err));
    return STATUS_OK;
}

static Status add_bird(ListReader *reader, const Bird *bird, Error *err)
{
    for (uint32_t k = 1; k <= bird->n_harmonics; k++) {
        const double centre_hz = k * bird->frequency_hz;
        const double width_hz =
            fmax(bird->width_hz * (bird->width_grows ? k : 1), reader->min_width_hz);
        const ZapRange range = {centre_hz - width_hz / 2, centre_hz + width_hz / 2};
        TRY(zap_draft_add(&reader->zaps, range, err));
    }
    return STATUS_OK;
}

static Status read_line(void *context, char *line, size_t line_number, Error *err)
{
    (void)line_number;
    ListReader *reader = context;
    line[strcspn(line, "#")] = '\0';
    line += strspn(line, SEPARATORS);
    /* The marks of a barycentric frequency, and of a pulsar from PRESTO's catalogue. */
    const bool has_mark = line[0] != '\0' && !isalpha((unsigned char)line[1]);
    if (has_mark && line[0] == 'B' && reader->format == ZAP_ZAPLIST)
        line++;
    if (has_mark && line[0] == 'P' && reader->format == ZAP_BIRDS) {
        reader->n_pulsars++;
        return STATUS_OK;
    }
    if (has_decimal_comma(line))
        return fail(err, STATUS_BAD_VALUE, "'%.40s' seems to have a decimal comma; write 1234.5",
                    line);
    char *words[MAX_WORDS];
    const size_t n_words = split(words, line);
    if (reader->zaps.list.count == 0 && reader->n_titles < MAX_TITLE_ROWS && n_words > 0 &&
        is_word(words[0]) && (n_words == 1 || !isdigit((unsigned char)words[1][0]))) {
        reader->n_titles++;
        return STATUS_OK;
    }
    Bird bird;
    TRY(parse_bird(&bird, words, n_words, reader->format, err));
    return add_bird(reader, &bird, err);
}

static Status read_lines(ListReader *reader, const char *path, const Caller *caller, Error *err)
{
    const TextTable table = {path, STATUS_UNKNOWN_INPUT, caller, reader, .least_columns = 2};
    TRY(text_table_read_lines(&table, read_line, err));
    if (reader->n_pulsars > 0)
        log_line(caller, LOG_WARN,
                 "%s: left out, for want of a pulsar catalogue: %u of its lines, marked P", path,
                 reader->n_pulsars);
    else if (reader->n_titles > 0 && reader->zaps.list.count == 0)
        return fail(err, STATUS_BAD_VALUE, "%s: holds words, but no row of numbers", path);
    return STATUS_OK;
}

Status interference_read(ZapList *zaps, const char *path, ZapFormat format, double duration_s,
                         const Caller *caller, Error *err)
{
    if (format == ZAP_BY_EXTENSION)
        format = interference_format_of(path);
    if (format == ZAP_BY_EXTENSION || format == ZAP_RANGES)
        return zap_list_read(zaps, path, caller, err);

    ListReader reader = {.format = format};
    if (format != ZAP_PEASOUP && duration_s > 0)
        reader.min_width_hz = 1 / duration_s;
    return zap_draft_finish(zaps, &reader.zaps, read_lines(&reader, path, caller, err));
}

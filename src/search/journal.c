#include "search/journal.h"

#include "base/caller.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_JOURNAL_BYTES = 256, MAX_COUNT = 1000 };

/* The file is this line, and then the three counts. */
static size_t write_heading(char text[MAX_JOURNAL_BYTES], const EngineOptions *options)
{
    return (size_t)snprintf(text, MAX_JOURNAL_BYTES, "periastron device journal 1: %.64s %d\n",
                            options->device_vendor ? options->device_vendor : "any",
                            options->device_number);
}

Journal journal_load(const EngineOptions *options)
{
    Journal journal = {0};
    Bytes file;
    Error ignored;
    if (!options->journal_path ||
        file_read_all(&file, options->journal_path, MAX_JOURNAL_BYTES, &ignored) != STATUS_OK)
        return journal;
    char heading[MAX_JOURNAL_BYTES];
    const size_t length = write_heading(heading, options);
    if (strncmp((const char *)file.data, heading, length) == 0) {
        char *end;
        const unsigned long n_starts = strtoul((const char *)file.data + length, &end, 10);
        const unsigned long n_shortages = strtoul(end, &end, 10);
        const unsigned long n_wrong = strtoul(end, &end, 10);
        if (strcmp(end, "\n") == 0 && MAX(n_starts, MAX(n_shortages, n_wrong)) < MAX_COUNT)
            journal = (Journal){(unsigned)n_starts, (unsigned)n_shortages, (unsigned)n_wrong};
    }
    free(file.data);
    return journal;
}

void journal_save(const EngineOptions *options, const Caller *caller, Journal journal)
{
    if (!options->journal_path)
        return;
    char text[MAX_JOURNAL_BYTES];
    size_t length = write_heading(text, options);
    length +=
        (size_t)snprintf(text + length, sizeof text - length, "%u %u %u\n",
                         journal.n_fruitless_starts, journal.n_shortages, journal.n_wrong_answers);
    Error err;
    const Status status =
        journal.n_fruitless_starts + journal.n_shortages + journal.n_wrong_answers == 0
            ? file_remove(options->journal_path, &err)
            : file_write_atomically(options->journal_path, text, length, &err);
    if (status != STATUS_OK)
        log_line(caller, LOG_DEBUG, "Device journal: %s", err.text);
}

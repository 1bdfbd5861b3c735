#include "cli/console.h"

#include "base/text.h"
#include "flags/engine_flags.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/thread.h"

#include <fenv.h>
#include <gsl/gsl_errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BAR_WIDTH = 30 };
static const double REDRAW_PERIOD_S = 0.1, LOGGED_PROGRESS_PERIOD_S = 30;

static Mutex lock = MUTEX_INITIALIZER; /* For stderr and bar_is_shown. */
static bool bar_is_shown, logs_progress;
static _Atomic LogLevel least_urgent = LOG_INFO;

typedef struct {
    const char *stage;
    double first_fraction, first_time_s, shown_s;
} Bar;
static Bar bar;

/* Replaces the bar, if there is one, by `text`. */
static void put(const char *text, bool is_bar)
{
    mutex_lock(&lock);
    fprintf(stderr, "%s%s", bar_is_shown ? "\r\033[K" : "", text);
    fflush(stderr);
    bar_is_shown = is_bar;
    mutex_unlock(&lock);
}

void console_tidy(char *entry, size_t size, const char *text)
{
    static const char continuation[] = "\n------> ";
    size_t length = 0;
    for (const char *c = text; *c && length + sizeof continuation < size;) {
        const char *start = c;
        const uint32_t character = text_take_character(&c);
        if (character_is_printable(character))
            length +=
                (size_t)snprintf(entry + length, size - length, "%.*s", (int)(c - start), start);
        else
            length += (size_t)snprintf(entry + length, size - length, "%s",
                                       character == '\n' ? continuation : "?");
    }
    entry[length] = '\0';
}

static void write_entry(void *context, LogLevel level, const char *text)
{
    (void)context;
    static const char *const names[] = {"ERROR", "WARN ", "INFO ", "DEBUG"};
    if (level > least_urgent)
        return;
    char entry[4096], line[sizeof entry + 80];
    console_tidy(entry, sizeof entry, text);
    const struct tm now = clock_calendar(time(NULL), true);
    snprintf(line, sizeof line, "[%02d:%02d:%02d][%ld][%s] %s\n", now.tm_hour, now.tm_min,
             now.tm_sec, process_id(), names[level], entry);
    put(line, false);
}

static void draw_bar(double fraction)
{
    char filled[BAR_WIDTH + 1] = "", left[32] = "", line[160];
    for (int i = 0; i < BAR_WIDTH; i++)
        filled[i] = i < (int)(fraction * BAR_WIDTH) ? '#' : '.';
    if (fraction > bar.first_fraction) {
        const double rate = (fraction - bar.first_fraction) / (bar.shown_s - bar.first_time_s);
        const long left_s = lround(fmin((1 - fraction) / rate, 1e9));
        snprintf(left, sizeof left, "%ld:%02ld:%02ld left", left_s / 3600, left_s / 60 % 60,
                 left_s % 60);
    }
    snprintf(line, sizeof line, "%s [%s] %3.0f%%  %s", bar.stage, filled, 100 * fraction, left);
    put(line, true);
}

static bool show_progress(void *context, const char *stage, double fraction)
{
    (void)context;
    const double now_s = clock_monotonic_s();
    const bool is_new = !bar.stage || strcmp(bar.stage, stage) != 0;
    /* The rate counts from the last moment before anything moved, so set-up does not skew it. */
    if (is_new || fraction <= bar.first_fraction)
        bar = (Bar){stage, fraction, now_s, bar.shown_s};
    const bool has_terminal = stream_is_terminal(stderr);
    const double period_s = has_terminal ? REDRAW_PERIOD_S : LOGGED_PROGRESS_PERIOD_S;
    if (is_new || now_s >= bar.shown_s + period_s) {
        bar.shown_s = now_s;
        if (has_terminal)
            draw_bar(fraction);
        else if (logs_progress)
            log_line(&console, LOG_INFO, "%s: %.0f%%", stage, 100 * fraction);
    }
    return !process_was_interrupted();
}

Caller console = {.n_threads = 1, .log = {write_entry, NULL}, .progress = {show_progress, NULL}};

Status console_open(Error *err)
{
    /* Loading Debian's libboinc turns on flush-to-zero, which results must not depend on. */
    fesetenv(FE_DFL_ENV);
    gsl_set_error_handler_off();
    process_set_up();
    heap_return_big_blocks();
    /* clFFT takes no build options, and PoCL would count its kernels' warnings on stderr. */
    environment_suggest("POCL_EXTRA_BUILD_FLAGS", "-w");
    return caller_take_machine(&console, err);
}

void console_set_level(LogLevel level)
{
    least_urgent = level;
}

void console_log_progress(void)
{
    logs_progress = true;
}

void console_clear_bar(void)
{
    bar = (Bar){0};
    put("", false);
}

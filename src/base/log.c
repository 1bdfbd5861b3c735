#include "base/log.h"

#include "base/status.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdarg.h>
#include <stdio.h>

static Mutex lock = MUTEX_INITIALIZER;
static LogLevel least_urgent = LOG_INFO;
static bool status_is_shown;
static LogListener listener;
static void *listener_context;

static void erase_status(void)
{
    if (status_is_shown)
        fputs("\r\033[K", stderr);
    status_is_shown = false;
}

/* The bytes of the control character at `text`, or 0. U+0080 to U+009F take two in UTF-8. */
static size_t control_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] == 0xC2 && bytes[1] >= 0x80 && bytes[1] <= 0x9F)
        return 2;
    return bytes[0] < ' ' || bytes[0] == 127;
}

static void write_entry(LogLevel level, const char *entry)
{
    static const char *const names[] = {"ERROR", "WARN ", "INFO ", "DEBUG"};
    const struct tm now = clock_local_time();
    erase_status();
    fprintf(stderr, "[%02d:%02d:%02d][%ld][%s] %s\n", now.tm_hour, now.tm_min, now.tm_sec,
            process_id(), names[level], entry);
    fflush(stderr);
}

void log_line(LogLevel level, const char *format, ...)
{
    static const char continuation[] = "\n------> ";
    if (level > least_urgent)
        return;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char entry[2 * sizeof text];
    size_t length = 0;
    for (const char *c = text; *c && length + sizeof continuation < sizeof entry;) {
        const size_t n_control_bytes = control_length(c);
        if (*c == '\n')
            length += (size_t)snprintf(entry + length, sizeof continuation, "%s", continuation);
        else
            entry[length++] = (char)(n_control_bytes > 0 ? '?' : *c);
        c += MAX(n_control_bytes, 1);
    }
    entry[length] = '\0';
    mutex_lock(&lock);
    if (listener)
        listener(listener_context, level, entry);
    else
        write_entry(level, entry);
    mutex_unlock(&lock);
}

void log_divert(LogListener new_listener, void *context)
{
    mutex_lock(&lock);
    listener = new_listener;
    listener_context = context;
    mutex_unlock(&lock);
}

void log_set_level(LogLevel level)
{
    least_urgent = level;
}

void log_status(const char *text)
{
    if (!stream_is_terminal(stderr))
        return;
    mutex_lock(&lock);
    erase_status();
    fputs(text, stderr);
    fflush(stderr);
    status_is_shown = text[0] != '\0';
    mutex_unlock(&lock);
}

#include "base/log.h"

#include "os/clock.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdarg.h>
#include <stdio.h>

static Mutex lock = MUTEX_INITIALIZER;
static LogLevel least_urgent = LOG_INFO;
static bool status_is_shown;

static void erase_status(void)
{
    if (status_is_shown)
        fputs("\r\033[K", stderr);
    status_is_shown = false;
}

void log_line(LogLevel level, const char *format, ...)
{
    static const char *const names[] = {"ERROR", "WARN ", "INFO ", "DEBUG"};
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
    for (const char *c = text; *c && length + sizeof continuation < sizeof entry; c++) {
        if (*c == '\n')
            length += (size_t)snprintf(entry + length, sizeof continuation, "%s", continuation);
        else
            entry[length++] = (char)((unsigned char)*c < ' ' || *c == 127 ? '?' : *c);
    }
    const struct tm now = clock_local_time();
    mutex_lock(&lock);
    erase_status();
    fprintf(stderr, "[%02d:%02d:%02d][%ld][%s] %.*s\n", now.tm_hour, now.tm_min, now.tm_sec,
            process_id(), names[level], (int)length, entry);
    fflush(stderr);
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

#include "os/process.h"

#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <windows.h>

/* Asks the C library to expand * and ? in the arguments, as no shell does here. */
int _dowildcard = -1; // NOLINT(bugprone-reserved-identifier)

static atomic_bool catches_interrupts, interrupted;
static UINT console_code_page; /* As we found it; 0 without a console. */

long process_id(void)
{
    return (long)GetCurrentProcessId();
}

bool stream_is_terminal(FILE *stream)
{
    HANDLE console = (HANDLE)_get_osfhandle(fileno(stream)); // NOLINT(performance-no-int-to-ptr)
    DWORD mode;
    return GetConsoleMode(console, &mode) &&
           SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

/* The code page is the console's, and would outlast us. */
static void restore_console(void)
{
    if (console_code_page)
        SetConsoleOutputCP(console_code_page);
}

static BOOL WINAPI note_interrupt(DWORD event)
{
    const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    if (is_key && catches_interrupts && !atomic_exchange(&interrupted, true))
        return TRUE;
    restore_console();
    return FALSE;
}

void process_catch_interrupts(void)
{
    catches_interrupts = true;
}

bool process_was_interrupted(void)
{
    return interrupted;
}

void process_set_up(void)
{
    /* Every file and stream holds the same bytes as on Linux. */
    _fmode = _O_BINARY;
    for (int descriptor = 0; descriptor < 3; descriptor++)
        _setmode(descriptor, _O_BINARY);
    console_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(GetACP());
    SetConsoleCtrlHandler(note_interrupt, TRUE);
    /* Nobody may be there to close a dialog about a broken driver or an empty drive. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX);
}

void process_exit_now(int exit_code)
{
    fflush(stdout);
    fflush(stderr);
    restore_console();
    TerminateProcess(GetCurrentProcess(), (UINT)exit_code); /* _exit() would call every DLL. */
    _exit(exit_code);
}

void environment_suggest(const char *name, const char *value)
{
    if (!getenv(name))
        (void)_putenv_s(name, value);
}

/* Windows' heap has no such settings. It always gives big blocks back. */
void heap_keep_freed(void)
{
}

void heap_return_big_blocks(void)
{
}

#include "os/process.h"

#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool interrupted;

long process_id(void)
{
    return (long)getpid();
}

bool stream_is_terminal(FILE *stream)
{
    return isatty(fileno(stream)) == 1;
}

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

void process_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    action.sa_flags |= (int)SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

bool process_was_interrupted(void)
{
    return interrupted;
}

void process_set_up(void)
{
    signal(SIGXFSZ, SIG_IGN);
}

void process_exit_now(int exit_code)
{
    fflush(stdout);
    fflush(stderr);
    _exit(exit_code);
}

void environment_suggest(const char *name, const char *value)
{
    (void)setenv(name, value, 0);
}

void heap_keep_freed(void)
{
#ifdef M_TOP_PAD
    /* Only advice. The first is the most that glibc takes, and the last a thread's whole heap. */
    (void)mallopt(M_MMAP_THRESHOLD, 32 << 20);
    (void)mallopt(M_TRIM_THRESHOLD, 1 << 30);
    (void)mallopt(M_TOP_PAD, 64 << 20);
#endif
}

void heap_return_big_blocks(void)
{
#ifdef M_MMAP_THRESHOLD
    /* Left alone, glibc raises this threshold as big blocks are freed, and then keeps them. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
#endif
}

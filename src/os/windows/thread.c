#include "os/thread.h"

#include <math.h>
#include <process.h>
#include <windows.h>

static unsigned __stdcall trampoline(void *argument)
{
    const Thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

bool thread_start(Thread *thread, void (*run)(void *argument), void *argument)
{
    thread->run = run;
    thread->argument = argument;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    thread->handle = (HANDLE)_beginthreadex(NULL, 0, trampoline, thread, 0, NULL);
    return thread->handle != NULL;
}

void thread_join(Thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

void thread_abandon(Thread *thread)
{
    CloseHandle(thread->handle);
}

void mutex_lock(Mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void mutex_unlock(Mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void condition_wait(Condition *condition, Mutex *mutex, double timeout_s)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                              (DWORD)ceil(1000 * timeout_s), 0);
}

void condition_wake_all(Condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

/* msvcrt.dll has no locale for a thread. The program sets none for the process, and drivers bring
 * C libraries of their own. */
PlainLocale plain_locale_begin(void)
{
    return (PlainLocale){0};
}

void plain_locale_end(PlainLocale *locale)
{
    (void)locale;
}

unsigned thread_count_available(void)
{
    DWORD_PTR ours = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &ours, &all);
    return ours ? (unsigned)__builtin_popcountll(ours) : 1;
}

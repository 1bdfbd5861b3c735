#include "os/thread.h"

#include "os/clock.h"

#include <locale.h>
#include <sched.h>
#include <signal.h>

static void *trampoline(void *argument)
{
    const Thread *thread = argument;
    PlainLocale locale = plain_locale_begin();
    thread->run(thread->argument);
    plain_locale_end(&locale);
    return NULL;
}

bool thread_start(Thread *thread, void (*run)(void *argument), void *argument)
{
    thread->run = run;
    thread->argument = argument;
    sigset_t blocked, previous;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGALRM);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    const bool started = pthread_create(&thread->handle, NULL, trampoline, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

void thread_join(Thread *thread)
{
    pthread_join(thread->handle, NULL);
}

void thread_abandon(Thread *thread)
{
    pthread_detach(thread->handle);
}

void mutex_lock(Mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

void mutex_unlock(Mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void condition_wait(Condition *condition, Mutex *mutex, double timeout_s)
{
    /* The wait on the monotonic clock needs glibc 2.30. */
    const double until_s = clock_unix_s() + timeout_s;
    struct timespec until = {.tv_sec = (time_t)until_s};
    until.tv_nsec = (long)((until_s - (double)until.tv_sec) * 1e9);
    pthread_cond_timedwait(condition, mutex, &until);
}

void condition_wake_all(Condition *condition)
{
    pthread_cond_broadcast(condition);
}

PlainLocale plain_locale_begin(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* Built in: no allocation. */
    return (PlainLocale){plain, uselocale(plain)};
}

void plain_locale_end(PlainLocale *locale)
{
    if (locale->plain) {
        uselocale(locale->previous);
        freelocale(locale->plain);
    }
    *locale = (PlainLocale){0};
}

unsigned thread_count_available(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

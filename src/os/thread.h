#ifndef PERIASTRON_OS_THREAD_H
#define PERIASTRON_OS_THREAD_H

#include <stdbool.h>

#ifdef _WIN32
/* Each is one pointer, which spares every file the names in windows.h. */
typedef void *ThreadHandle, *Mutex, *Condition;
#define MUTEX_INITIALIZER 0
#define CONDITION_INITIALIZER 0
#else
#include <pthread.h>
typedef pthread_t ThreadHandle;
typedef pthread_mutex_t Mutex;
typedef pthread_cond_t Condition;
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define CONDITION_INITIALIZER PTHREAD_COND_INITIALIZER
#endif

typedef struct {
    ThreadHandle handle;
    void (*run)(void *argument);
    void *argument;
} Thread;

/* Returns false if no thread can be made. *thread must stay in place until it is joined.
 * The new thread, and any it makes, leaves timer and terminal signals to the main thread. It has
 * the plain locale. */
bool thread_start(Thread *thread, void (*run)(void *argument), void *argument);
void thread_join(Thread *thread);
/* For a thread that will never be joined. */
void thread_abandon(Thread *thread);

void mutex_lock(Mutex *mutex);
void mutex_unlock(Mutex *mutex);

/* The mutex must be held. Returns when woken, after timeout_s, or for no reason. */
void condition_wait(Condition *condition, Mutex *mutex, double timeout_s);
void condition_wake_all(Condition *condition);

/* Between these two, the calling thread reads and writes numbers with a decimal point, whatever
 * locale the program has chosen. Pairs may nest. */
typedef struct {
    void *plain, *previous;
} PlainLocale;

PlainLocale plain_locale_begin(void);
void plain_locale_end(PlainLocale *locale); /* Accepts one that is zeroed or has ended. */

/* How many cores this process may run on; at least 1. */
unsigned thread_count_available(void);

#endif

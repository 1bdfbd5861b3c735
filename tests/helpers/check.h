#ifndef PERIASTRON_TESTS_CHECK_H
#define PERIASTRON_TESTS_CHECK_H

#include "base/caller.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* Every TEST in every file under tests goes into one program, build/unit_tests, which runs
 * the tests whose names start with its argument. A failed check ends the program. Tests whose
 * names start with long_ are left to `make test-long`. */
#define TEST(name)                                                                                 \
    static void test_##name(void);                                                                 \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(#name, test_##name);                                                         \
    }                                                                                              \
    static void test_##name(void)

#define CHECK_THAT(condition, ...)                                                                 \
    ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_CLOSE(value, expected, tolerance)                                                    \
    test_check_close(value, expected, tolerance, #value, __FILE__, __LINE__)

/* Pass &test_error to the call. */
#define CHECK_OK(call) CHECK_THAT((call) == STATUS_OK, "%s: %s", #call, test_error.text)
extern Error test_error;
/* Each test starts with caller_default(). */
extern Caller test_caller;
/* Gives test_caller this many threads, and returns it. */
const Caller *test_threads(unsigned n_threads);

void test_register(const char *name, void (*run)(void));
_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void test_skip(const char *reason);
void test_check_close(double value, double expected, double tolerance, const char *what,
                      const char *file, int line);

/* Zeroed memory that is released when the test ends. */
void *test_memory(size_t count, size_t size);

/* Seeded afresh, and alike, for every test. */
uint32_t test_random(void);
double test_uniform(double low, double high);
double test_gaussian(void);

#endif

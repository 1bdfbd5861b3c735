#include "check.h"

#include "base/memory.h"

#include <gsl/gsl_randist.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TESTS = 1024, MAX_BLOCKS = 1 << 16, EXIT_SKIPPED = 77, SEED = 20120704 };

Error test_error;
Caller test_caller;

static struct {
    const char *name;
    void (*run)(void);
} tests[MAX_TESTS];
static size_t n_tests, n_blocks;
static void *blocks[MAX_BLOCKS];
static gsl_rng *generator;

const Caller *test_threads(unsigned n_threads)
{
    test_caller.n_threads = n_threads;
    return &test_caller;
}

void test_register(const char *name, void (*run)(void))
{
    CHECK(n_tests < MAX_TESTS);
    tests[n_tests].name = name;
    tests[n_tests++].run = run;
}

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: failed: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

void test_skip(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    _Exit(EXIT_SKIPPED);
}

void test_check_close(double value, double expected, double tolerance, const char *what,
                      const char *file, int line)
{
    if (!(fabs(value - expected) <= tolerance))
        test_fail(file, line, "%s is %.17g, not %.17g within %g", what, value, expected, tolerance);
}

void *test_memory(size_t count, size_t size)
{
    void *block = allocate_large(count, size, &test_error);
    CHECK(block && n_blocks < MAX_BLOCKS);
    blocks[n_blocks++] = block;
    return memset(block, 0, count * size);
}

uint32_t test_random(void)
{
    return (uint32_t)gsl_rng_get(generator);
}

double test_uniform(double low, double high)
{
    return gsl_ran_flat(generator, low, high);
}

double test_gaussian(void)
{
    return gsl_ran_gaussian_ziggurat(generator, 1);
}

static void run_test(size_t t)
{
    gsl_rng_set(generator, SEED);
    test_caller = caller_default();
    tests[t].run();
    while (n_blocks > 0)
        free_large(blocks[--n_blocks]);
    printf("ok %s\n", tests[t].name);
}

/* unit_tests [--list | --exactly NAME | PREFIX] */
int main(int argc, char **argv)
{
    generator = gsl_rng_alloc(gsl_rng_mt19937);
    CHECK(generator);
    const char *wanted = argc > 1 ? argv[argc - 1] : "";
    const size_t compared = strlen(wanted) + (argc > 2);
    size_t n_matched = 0;
    for (size_t t = 0; t < n_tests; t++) {
        if (strcmp(wanted, "--list") == 0)
            puts(tests[t].name);
        else if (strncmp(tests[t].name, wanted, compared) == 0)
            run_test(t);
        else
            continue;
        n_matched++;
    }
    gsl_rng_free(generator);
    return n_matched > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

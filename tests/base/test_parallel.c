#include "base/parallel.h"
#include "check.h"

#include <stdatomic.h>
#include <string.h>

enum { N_TASKS = 100000, FIRST_FAILING = 40 };

static Status fail_from_the_fortieth(void *n_started, size_t task, unsigned worker, Error *err)
{
    CHECK(worker < test_caller.n_threads);
    ++*(atomic_size_t *)n_started;
    if (task < FIRST_FAILING)
        return STATUS_OK;
    return fail(err, task == FIRST_FAILING ? STATUS_FILE : STATUS_OTHER, "task %zu", task);
}

TEST(parallel_loop_returns_its_first_error_and_stops)
{
    for (test_caller.n_threads = 1; test_caller.n_threads < 9; test_caller.n_threads++) {
        atomic_size_t n_started = 0;
        CHECK(parallel_try(&test_caller, N_TASKS, fail_from_the_fortieth, &n_started,
                           &test_error) == STATUS_FILE);
        CHECK(strcmp(test_error.text, "task 40") == 0);
        CHECK(n_started > FIRST_FAILING && n_started <= FIRST_FAILING + test_caller.n_threads);
        CHECK_OK(parallel_try(&test_caller, FIRST_FAILING, fail_from_the_fortieth, &n_started,
                              &test_error));
    }
}

#ifndef PERIASTRON_TESTS_TEST_DEVICE_H
#define PERIASTRON_TESTS_TEST_DEVICE_H

#include "opencl/kit.h"

/* The best device there is, so on a machine with a GPU the tests run on that. Skips the test if
 * there is none. */
Session *test_session(void);

/* A kit whose only buffer holds a copy of the values, as another stage would leave them. Close it
 * after a failure too, which test_error tells. */
Status test_kit_holding(Kit **kit, cl_mem *buffer, Session *session, const float *values,
                        size_t count);

#endif

#include "library/other_libraries.h"

#include "os/thread.h"

#include <erfa.h>
#include <fftw3.h>
#include <fitsio.h>
#include <gsl/gsl_errno.h>
#include <libxml/parser.h>

static void prepare(void)
{
    /* GSL has one handler for the whole process, and without any it aborts. */
    gsl_error_handler_t *callers_own = gsl_set_error_handler_off();
    if (callers_own)
        gsl_set_error_handler(callers_own);
    fftw_make_planner_thread_safe();
    fftwf_make_planner_thread_safe();
    fits_init_cfitsio();
    xmlInitParser();
    double leap_seconds;
    eraDat(2000, 1, 1, 0, &leap_seconds);
}

void other_libraries_prepare(void)
{
    static Mutex lock = MUTEX_INITIALIZER;
    static bool is_done;
    mutex_lock(&lock);
    if (!is_done)
        prepare();
    is_done = true;
    mutex_unlock(&lock);
}

/* Takes the place of this folder's other files where BOINC's libraries are not at hand. */
#include "cli/command.h"
#include "cli/search/hosts.h"

#include <stdlib.h>

const char *const boinc_version = NULL;

/* A client would start a task again and again that ends well but never calls boinc_finish(). */
void run_under_boinc(SearchFlags *flags, ResultOrigin origin, Status parsed, Error *err)
{
    (void)origin, (void)parsed;
    free(flags->pairs);
    command_exit(command_finish(
        fail(err, STATUS_OTHER,
             "init_data.xml: this folder is a BOINC task's, but the program was built without "
             "BOINC, for use by hand"),
        err));
}

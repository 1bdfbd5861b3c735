#include "os/environment.h"

#include <stdlib.h>

void environment_suggest(const char *name, const char *value)
{
    (void)setenv(name, value, 0);
}

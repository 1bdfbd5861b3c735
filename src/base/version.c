#include "base/version.h"

const char program_version[] = PERIASTRON_VERSION;
const char program_revision[] = PERIASTRON_REVISION;

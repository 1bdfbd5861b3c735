#include "opencl/process_wide.h"

Mutex device_listing_lock = MUTEX_INITIALIZER, clfft_lock = MUTEX_INITIALIZER;
unsigned n_clfft_users;

Mutex offered_contexts_lock = MUTEX_INITIALIZER;
SharedContext *offered_contexts[MAX_DEVICES];

#ifndef PERIASTRON_CLI_BOINC_BOINC_SHIM_H
#define PERIASTRON_CLI_BOINC_BOINC_SHIM_H

#include <stddef.h>

/* The parts of the BOINC API that are C++ only. */

#ifdef __cplusplus
extern "C" {
#endif

/* From init_data.xml. The strings last as long as the process, and may be empty. */
typedef struct {
    int user_id, host_id, slot;
    const char *user_name, *host_cross_project_id;
    const char *project_folder;
    const char *gpu_type;
    int gpu_number; /* Among that type's OpenCL devices, or negative. */
    double n_cpus;
    double earlier_cpu_s; /* Used by earlier starts of this task. */
} ClientFacts;

/* Starts the API so that it only notes what the client asks for. Returns BOINC's error number. */
int boinc_shim_start(ClientFacts *facts);

/* Memory that a screensaver can find by this name. NULL on failure. */
void *boinc_shim_shared_memory(const char *name, size_t size);

/* Returns only if the client cannot be told. */
void boinc_shim_temporary_exit(int delay_s, const char *reason);

#ifdef __cplusplus
}
#endif

#endif

#ifndef PERIASTRON_CLI_BOINC_BOINC_SHIM_H
#define PERIASTRON_CLI_BOINC_BOINC_SHIM_H

#include <stddef.h>

/* All that we use of the BOINC API. Part of it is C++ only, and on Windows its headers bring in
 * windows.h, whose names clash with ours. */

#ifdef __cplusplus
extern "C" {
#endif

/* From init_data.xml. The strings last as long as the process, and may be empty. */
typedef struct {
    int is_standalone; /* No client could be reached. */
    int user_id, host_id, slot;
    const char *user_name, *host_cross_project_id;
    const char *project_folder;
    const char *gpu_type;
    int gpu_number; /* Among that type's OpenCL devices, or negative. */
    double n_cpus;
    double earlier_cpu_s; /* Used by earlier starts of this task. */
} ClientFacts;

/* What the client last asked for and measured. */
typedef struct {
    int no_heartbeat, suspended, quit_request, reread_init_data_file, abort_request;
    double working_set_size, max_working_set_size;
} ClientStatus;

/* Starts the API so that it only notes what the client asks for. Returns BOINC's error number. */
int boinc_shim_start(ClientFacts *facts);

ClientStatus boinc_shim_status(void);
void boinc_shim_fraction_done(double fraction);
int boinc_shim_time_to_checkpoint(void);
void boinc_shim_checkpoint_completed(void);

/* Returns BOINC's error number. */
int boinc_shim_resolve(const char *logical_name, char *path, int size);

/* Memory that a screensaver can find by this name. NULL on failure. */
void *boinc_shim_shared_memory(const char *name, size_t size);

/* The client restarts a task that exits with 0 and has not finished. */
int boinc_shim_exit_code_for_stop(void);
void boinc_shim_finish(int exit_code);

/* Returns only if the client cannot be told. */
void boinc_shim_temporary_exit(int delay_s, const char *reason);

#ifdef __cplusplus
}
#endif

#endif

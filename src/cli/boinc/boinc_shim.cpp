#include "cli/boinc/boinc_shim.h"

#include <boinc/boinc_api.h>
#include <boinc/error_numbers.h>
#include <boinc/graphics2.h>

int boinc_shim_start(ClientFacts *facts)
{
    BOINC_OPTIONS options;
    boinc_options_defaults(options);
    /* Otherwise the library sleeps and exits inside a signal handler, which can hang a driver. */
    options.direct_process_action = 0;
    /* On Windows it would put the main thread behind our others, which wait for it. The client
     * lowers the whole process. */
    options.normal_thread_priority = 1;
    const int error = boinc_init_options(&options);
    if (error != 0)
        return error;

    static APP_INIT_DATA data;
    boinc_get_init_data(data);
    facts->is_standalone = boinc_is_standalone();
    facts->user_id = data.userid;
    facts->host_id = data.hostid;
    facts->slot = data.slot;
    facts->user_name = data.user_name;
    facts->host_cross_project_id = data.host_info.host_cpid;
    facts->project_folder = data.project_dir;
    facts->gpu_type = data.gpu_type;
    facts->gpu_number =
        data.gpu_opencl_dev_index >= 0 ? data.gpu_opencl_dev_index : data.gpu_device_num;
    facts->n_cpus = data.ncpus;
    facts->earlier_cpu_s = data.wu_cpu_time;
    return 0;
}

ClientStatus boinc_shim_status(void)
{
    BOINC_STATUS status = {};
    boinc_get_status(&status);
    return {status.no_heartbeat,          status.suspended,     status.quit_request,
            status.reread_init_data_file, status.abort_request, status.working_set_size,
            status.max_working_set_size};
}

void boinc_shim_fraction_done(double fraction)
{
    boinc_fraction_done(fraction);
}

int boinc_shim_time_to_checkpoint(void)
{
    return boinc_time_to_checkpoint();
}

void boinc_shim_checkpoint_completed(void)
{
    boinc_checkpoint_completed();
}

int boinc_shim_resolve(const char *logical_name, char *path, int size)
{
    return boinc_resolve_filename(logical_name, path, size);
}

int boinc_shim_exit_code_for_stop(void)
{
    return boinc_shim_status().abort_request ? EXIT_ABORTED_BY_CLIENT : 0;
}

void boinc_shim_finish(int exit_code)
{
    boinc_finish(exit_code);
}

void *boinc_shim_shared_memory(const char *name, size_t size)
{
    return boinc_graphics_make_shmem(name, static_cast<int>(size));
}

void boinc_shim_temporary_exit(int delay_s, const char *reason)
{
    boinc_temporary_exit(delay_s, reason);
}

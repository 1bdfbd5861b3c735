#include "cli/boinc/boinc_shim.h"

#include <boinc/boinc_api.h>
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

void *boinc_shim_shared_memory(const char *name, size_t size)
{
    return boinc_graphics_make_shmem(name, static_cast<int>(size));
}

void boinc_shim_temporary_exit(int delay_s, const char *reason)
{
    boinc_temporary_exit(delay_s, reason);
}

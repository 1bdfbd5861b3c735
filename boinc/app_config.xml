<app_config>
    <!-- Two threads for each CPU task. Keep the two numbers equal. -->
    <app_version>
        <app_name>$app</app_name>
        <plan_class>periastron_cpu</plan_class>
        <avg_ncpus>2</avg_ncpus>
        <cmdline>--nthreads 2</cmdline>
    </app_version>
    <!-- Two tasks on each GPU, with at most 256 MiB of its memory each. -->
    <app_version>
        <app_name>$app</app_name>
        <plan_class>periastron_opencl_nvidia</plan_class>
        <avg_ncpus>0.5</avg_ncpus>
        <ngpus>0.5</ngpus>
        <cmdline>--device-memory-limit 256</cmdline>
    </app_version>
</app_config>

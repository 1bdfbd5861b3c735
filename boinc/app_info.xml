<app_info>
    <app>
        <name>$app</name>
    </app>
$file_infos
    <app_version>
        <app_name>$app</app_name>
        <version_num>$version_number</version_num>
        <api_version>$api_version</api_version>
        <plan_class>periastron_cpu</plan_class>
        <avg_ncpus>1</avg_ncpus>
$file_refs
    </app_version>
    <!-- For another GPU, the type is ATI or intel_gpu, and the plan class ends in amd or intel_gpu.
         Without a GPU, remove this version. -->
    <app_version>
        <app_name>$app</app_name>
        <version_num>$version_number</version_num>
        <api_version>$api_version</api_version>
        <plan_class>periastron_opencl_nvidia</plan_class>
        <avg_ncpus>0.5</avg_ncpus>
        <coproc>
            <type>NVIDIA</type>
            <count>1</count>
        </coproc>
$file_refs
    </app_version>
</app_info>

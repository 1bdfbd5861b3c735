executor: slurm
jobs: 200
# For a shared file system to show what another node has written.
latency-wait: 60
# On sbatch's command line, a shell would expand a $ in the working folder's name.
slurm-pass-command-as-script: true
# If your cluster keeps no accounts, so that sacct lists no jobs:
# slurm-status-command: squeue
# If it needs them:
# default-resources:
#   slurm_partition: "compute"
#   slurm_account: "pulsars"

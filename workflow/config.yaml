# An example for `snakemake --configfile`. Only `inputs` is needed; but for it and `flags`, these
# are the defaults. Relative names start from the working folder, which gets report/ and jobs/.

# Folders or files, as for `periastron beams`.
inputs:
  - "beams"
# Those of `periastron survey`, quoted as in a shell. The workflow sets -o, --engine and --nthreads.
flags: "--dm 0:300"
# As every node finds it.
program: "periastron"

# For each job.
threads: 4
gpu: false

# A beam whose search is estimated at more than this is split into ranges of DM.
share_minutes: 60
# A job asks for this many times its estimated time. Raise it for slow nodes or GPUs.
time_factor: 3
# Each resumes, with 1.5 times the memory and twice the time.
retries: 2
# No job asks for more. Set them to what your partition allows.
most_minutes: 1440
most_memory_mib: 65536

# Snakemake applies these to every run of this workflow.
keep-going: true
rerun-incomplete: true
# A finished beam is surveyed again only if its files or flags have changed.
rerun-triggers: [mtime, params]

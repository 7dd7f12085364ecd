# Snakemake itself stays on the login node and only waits. All work goes to Dask workers in Slurm jobs,
# which the `cluster` section of the config describes.
cores: 1
resources:
  dask_on_slurm: 1
# Workers write the files that Snakemake waits for, on a shared file system.
latency-wait: 120

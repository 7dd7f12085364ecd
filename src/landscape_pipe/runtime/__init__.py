"""Runs any analysis: in threads, on a Dask client or under Slurm. It also keeps checkpoints and stores.

A stage of an analysis hands its work to a `runner.Runner`. That packs it into `tasks`, which one of the
`executors` runs. `in_memory` does all this for the Python API, and `landscape_pipe.workflow` for Snakemake.
"""
